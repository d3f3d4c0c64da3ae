"""`mirrorbot changelog`. A local repository with no config loads only what the format needs."""

import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.changelog import Changelog, ChangelogOptions, read_changelog
from mirrorbot.changelog.configured import options_from
from mirrorbot.cli import completion
from mirrorbot.cli.moments import parse_since
from mirrorbot.cli.options import config_option, read_config
from mirrorbot.errors import UsageError
from mirrorbot.git.history import History
from mirrorbot.home import Home
from mirrorbot.render.changelogs import FORMATS, prepare, render_changelog
from mirrorbot.render.escaping import plain
from mirrorbot.settings.files import find_config
from mirrorbot.wording import listed

if TYPE_CHECKING:
    from mirrorbot.settings.model import Config

_HOSTED = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<web_host>[\w.\-]+(?::\d+)?)/"
    r"|(?:ssh://)?[\w.\-]+@(?P<ssh_host>[\w\-]+(?:\.[\w\-]+)+)(?::\d+/|[:/]))"
    r"(?P<path>[\w.\-]+(?:/[\w.\-]+)+)/?"
)


@click.command(
    "changelog",
    short_help="Print the changelog of a git range.",
    epilog="""\b
Examples:
  mirrorbot changelog
  mirrorbot changelog v1.7.0..v1.8.0 --repo tensorflow/tensorflow
  mirrorbot changelog --since 7d --format slack
  mirrorbot changelog --path 'src/compiler/' --path '*.proto'
  mirrorbot changelog main..upstream/main --fork main --full""",
)
@click.argument("revisions", metavar="[RANGE]", nargs=-1)
@click.option(
    "--repo",
    default=".",
    metavar="REPO",
    shell_complete=completion.folders,
    help="A folder, a bundle, a git URL or owner/name.  [default: here]",
)
@click.option("--since", metavar="WHEN", help="Only what came after 7d, '2 weeks ago' or a date.")
@click.option("--fork", metavar="REV", help="Mark what touches this revision's own changes.")
@click.option(
    "--path", "paths", metavar="GLOB", multiple=True, help="Only changes that touch these paths."
)
@click.option("--area", "areas", metavar="NAME", multiple=True, help="Only changes in these areas.")
@click.option("--full", is_flag=True, help="List every change.")
@click.option("--format", type=click.Choice(FORMATS), default="markdown", show_default=True)
@config_option
@click.option(
    "--templates",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Templates that replace the built-in ones of the same name.",
)
def command(
    revisions: tuple[str, ...],
    repo: str,
    since: str | None,
    fork: str | None,
    paths: tuple[str, ...],
    areas: tuple[str, ...],
    full: bool,
    format: str,
    config_path: Path | None,
    templates: Path | None,
) -> None:
    """Print the changelog of a git range, with no set-up and no token.

    RANGE means what it does to `git log`, so one revision is its whole history. With no range
    and no --since, it is the last tag to HEAD.
    """
    moment = None if since is None else parse_since(since)
    config = read_config(config_path) if find_config(config_path) else None
    options = options_from(config.changelog) if config else ChangelogOptions()
    if "" in map(str.strip, (*paths, *areas)):
        raise UsageError("--path and --area need a value that is not empty.")
    options = replace(options, paths=paths or options.paths)
    templates = templates or (config.templates if config else None)
    with _open(repo, config) as (path, web_url), _without_garbage_collection():
        revisions = revisions or ("HEAD" if moment else _since_last_tag(path),)
        changelog = read_changelog(
            path,
            revisions,
            since=moment,
            fork=fork,
            options=options,
            meanwhile=lambda: prepare(format, templates),
        )
        title = f"Changes in {' '.join(revisions)}"
        if areas:
            title += f" to {listed(areas)}"
            changelog = _within(areas, changelog, options, against_fork=fork is not None)
        if moment:
            title += f" since {moment.astimezone():%Y-%m-%d %H:%M}"
        text = render_changelog(
            changelog, format, title=title, web_url=web_url, full=full, templates=templates
        )
    click.echo(text.encode(errors="replace"), nl=False)
    if revisions[0].endswith("^!") and [group.reason for group in changelog.folded] == ["merge"]:
        click.echo(f"That is a merge alone. {revisions[0][:-1]}- adds what it brought.", err=True)


def _within(
    names: tuple[str, ...], whole: Changelog, options: ChangelogOptions, *, against_fork: bool
) -> Changelog:
    """The changelog of these areas. Names the range's own areas if one matches nothing."""
    from mirrorbot.changelog.areas import only_areas
    from mirrorbot.changelog.selection import within_areas

    for name in names:
        if whole.areas and not only_areas(whole.areas, [name]):
            known = plain(listed([area.name for area in whole.areas]))
            click.echo(f"No change of this range is in {name!r}. Its areas are {known}.", err=True)
    return within_areas(whole, names, options=options, against_fork=against_fork)


@contextmanager
def _open(repo: str, config: "Config | None") -> Iterator[tuple[Path, str | None]]:
    """A folder that git can read, and the repository's web page if it has one."""
    path = Path(os.path.expanduser(repo))
    if os.path.isdir(path):
        yield path, _web_url(History(path).origin_url() or "")
        return
    from mirrorbot.settings.addresses import is_short_name

    is_bundle = os.path.isfile(path)
    if not (is_bundle or is_short_name(repo) or ":" in repo):
        raise UsageError(f"There is no folder or bundle {repo}, nor is it a URL or owner/name.")

    from mirrorbot.forges.access import TokenAccess
    from mirrorbot.git.cache import cached_copy
    from mirrorbot.settings.model import Config

    address = str(path.absolute()) if is_bundle else repo
    endpoint = TokenAccess(config or Config()).locate(address)
    with cached_copy(endpoint.remote, Home.from_environment()) as copy:
        yield copy, endpoint.web_url or _web_url(endpoint.remote.url)


def _web_url(remote_url: str) -> str | None:
    if not (found := _HOSTED.fullmatch(remote_url)):
        return None
    host = found["web_host"] or found["ssh_host"]
    return f"{found['scheme'] or 'https'}://{host}/{found['path'].removesuffix('.git')}"


def _since_last_tag(path: Path) -> str:
    tag = History(path).last_tag()
    return f"{tag}..HEAD" if tag else "HEAD"


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector, since nearly all that is made here lives to the end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
