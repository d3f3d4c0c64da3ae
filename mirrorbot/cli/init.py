"""`mirrorbot init`."""

import os
import shlex
from pathlib import Path

import click

from mirrorbot.errors import UsageError
from mirrorbot.settings.files import find_config, is_fork_config


@click.command(
    "init",
    epilog="""\b
Examples:
  mirrorbot init
  mirrorbot init acme/tensorflow --method merge
  mirrorbot init git@git.example.com:acme/jax.git --upstream jax-ml/jax""",
)
@click.argument("fork", required=False)
@click.option("--upstream", metavar="REPO", help="Where commits come from.")
@click.option("--branch", metavar="NAME", help="The fork's branch.")
@click.option("--method", metavar="METHOD", help="What becomes of a proposal.  [default: auto]")
@click.option(
    "--config",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: mirrorbot.yml]",
)
def command(
    fork: str | None,
    upstream: str | None,
    branch: str | None,
    method: str | None,
    path: Path | None,
) -> None:
    """Write a first config file.

    Without FORK, it is made from this checkout's remotes `origin` and `upstream`.
    An existing file is never overwritten.
    """
    from mirrorbot.git.checkout import remotes_of
    from mirrorbot.settings.load import make_mirror
    from mirrorbot.settings.model import Config
    from mirrorbot.settings.starter import starter_config

    option = f" {shlex.quote(str(path))}" if path else ""
    path = find_config(path) or Path("mirrorbot.yml")
    if is_fork_config(path):
        raise UsageError(f"{path} is the place for a fork's own config. Choose another path.")
    if not fork:
        remotes = remotes_of(Path.cwd())
        fork = remotes.get("fork") or remotes.get("origin")
        upstream = upstream or remotes.get("upstream")
        # Someone who cloned upstream and then added their fork has upstream as `origin`.
        upstream = upstream or (remotes.get("origin") if "fork" in remotes else None)
    mirror = make_mirror(
        Config(),
        fork=_for_file(fork, path) if fork else "your-name/your-fork",
        upstream=upstream and _for_file(upstream, path),
        branch=branch,
        method=method,
    )
    _create(path, starter_config(mirror))
    if fork:
        click.echo(f"Wrote {path} for {mirror.name}. Next: mirrorbot check --online{option}")
    else:
        click.echo(f"Wrote {path}. Put your fork in it, then run: mirrorbot check --online{option}")


def _for_file(repository: str, path: Path) -> str:
    """Spell a repository for the config: short, with no password, and valid from its folder."""
    from mirrorbot.settings.addresses import is_short_name
    from mirrorbot.settings.repositories import relative_to, shortened, without_credentials

    public = without_credentials(repository)
    if public != repository:
        click.echo("Left a password out of the file; see `fork_token` in the docs.", err=True)
    if is_short_name(public) and os.path.exists(public):
        # In the file, `a/b` would mean GitHub.
        public = f"./{public}"
    if path.absolute().parent != Path.cwd():
        public = relative_to(Path.cwd(), public)
    return shortened(public)


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(
            f"{path} already exists. Edit it, or name another with --config."
        ) from None
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
