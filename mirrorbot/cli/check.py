"""`mirrorbot check`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli.options import new_context
from mirrorbot.cli.output import plain, print_table, warn
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.settings.files import CONFIG_PATHS, find_config, is_fork_config, read_bytes
from mirrorbot.wording import counted

if TYPE_CHECKING:
    from mirrorbot.settings.model import Config, Mirror
    from mirrorbot.sync.context import SyncContext

# No rule of a pull.yml can name an owner that starts with an underscore.
_UNKNOWN_FORK = "_OWNER/NAME"


@click.command(
    "check",
    epilog="""\b
Examples:
  mirrorbot check
  mirrorbot check --online fleet.yml
  mirrorbot check .github/pull.yml --fork acme/tensorflow""",
)
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--config", "option", type=click.Path(path_type=Path), hidden=True)
@click.option("--online", is_flag=True, help="Also try servers, credentials, permissions and refs.")
@click.option(
    "--fork",
    metavar="REPO",
    help="The fork that a fork's own config is for.  [default: the remote `origin`]",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="HOST",
    multiple=True,
    help="A host that the operator lets a fork's own config name. Repeatable.",
)
def command(
    file: Path | None,
    option: Path | None,
    online: bool,
    fork: str | None,
    allowed_hosts: tuple[str, ...],
) -> None:
    """Validate a config file, and show how it was understood.

    FILE is mirrorbot.yml by default. A pull.yml or pull.yaml is read as pull[bot]'s format.
    That and .github/mirrorbot.yml are a fork's own config, which may set less.
    """
    path = find_config(file or option) or _fork_config_here()
    if is_fork_config(path):
        config = _as_a_forks_config(path, fork, allowed_hosts, online=online)
    elif fork or allowed_hosts:
        raise UsageError("--fork and --allow-host are only for pull.yml and .github/mirrorbot.yml.")
    else:
        config = _as_the_operators_config(path)
    _describe(config)
    if online and (problems := _online_problems(config)):
        raise MirrorbotError("\n".join([f"{path} is valid, but cannot run as it is:", *problems]))
    click.echo(f"{path} is valid{', and its mirrors can be reached' if online else ''}.")


def _fork_config_here() -> Path:
    for path in map(Path, CONFIG_PATHS):
        if path.exists():
            return path
    raise UsageError("There is no mirrorbot.yml here. Name a file, or run `mirrorbot init`.")


def _as_the_operators_config(path: Path) -> Config:
    from mirrorbot.settings.load import load_with_warnings

    config, warnings = load_with_warnings(path)
    for warning in warnings:
        warn(f"warning: {warning}")
    if not config.mirrors and not config.app:
        warn(f"warning: {path} lists no mirrors")
    return config


def _as_a_forks_config(
    path: Path, name: str | None, allowed_hosts: Sequence[str], *, online: bool
) -> Config:
    from mirrorbot.git.checkout import remotes_of
    from mirrorbot.settings.forks import Fork, read_rules
    from mirrorbot.settings.model import Config
    from mirrorbot.settings.repositories import shortened

    unread: list[str] = []

    def leave_unread(repository: str, file: str) -> bytes:
        unread.append(_shown(f"{file} in {repository}"))
        return b"rules: []"

    content = read_bytes(path)
    if not name and path.absolute().parent.name == ".github":
        name = shortened(remotes_of(path.absolute().parent).get("origin", ""))
    fork = Fork(
        name or _UNKNOWN_FORK,
        allowed_hosts=allowed_hosts,
        fetch=leave_unread,
        strict=True,
        on_skipped_rule=lambda problem: warn(f"warning: {problem}"),
    )
    rules = read_rules(content, str(path), fork)
    if online:
        if not name:
            raise UsageError(f"Say which fork {path} is for, with --fork.")
        from mirrorbot.cli.fork_config import read_fork_config

        rules = read_fork_config(path, name, new_context(Config()), allowed_hosts)
    if unread and not online:
        warn(f"warning: {path} extends {unread[0]}, which only --online reads")
    elif not rules:
        warn(f"warning: no rule in {path} applies to this fork")
    return Config(mirrors=rules)


def _shown(text: str) -> str:
    return re.sub(r"(?<!\S)_OWNER/", "OWNER/", text)


def _describe(config: Config) -> None:
    from mirrorbot.settings.describing import described_settings

    if config.mirrors:
        headers = ["Mirror", "Branch", "Upstream", "Upstream branch", "Method"]
        print_table(headers, [list(map(_shown, _row(mirror))) for mirror in config.mirrors])
    for mirror in config.mirrors:
        if lines := list(described_settings(mirror)):
            click.echo("\n  ".join([f"{plain(_shown(mirror.name))}:", *map(plain, lines)]))
    for digest in config.digests:
        click.echo(f"Digest: {plain(digest.name)}")


def _row(mirror: Mirror) -> list[str]:
    from mirrorbot.settings.repositories import without_credentials

    mappings = [mapping.split(":") for mapping in mirror.branches]
    return [
        mirror.name,
        ", ".join(ends[-1] for ends in mappings if ends[0][0] != "!")
        or mirror.branch
        or "(default)",
        without_credentials(mirror.upstream or "(parent)"),
        ", ".join(mapping[0] for mapping in mappings) or mirror.upstream_branch or "(default)",
        mirror.method.value if mirror.fork else "(watch only)",
    ]


def _online_problems(config: Config) -> list[str]:
    from mirrorbot.commands.sandbox import Confinement, has_commands
    from mirrorbot.sync.operations.preflight import check_online

    mirrors: Sequence[Mirror] = config.mirrors
    context = new_context(config)
    problems = [
        f"{entry.name}: {error}" for entry in config.digests if (error := entry.missing_variables())
    ]
    if config.app and (error := config.app.missing_variables()):
        problems.append(f"app: {error}")
    if config.database_url or config.broker_url:
        from mirrorbot.service.cluster import try_servers

        problems += try_servers(config, context.home)
    if config.app:
        from mirrorbot.fleet.discovery import Fleet

        fleet = Fleet(context)
        mirrors, unreadable = fleet.discover()
        problems += unreadable + fleet.missing_permissions()
        click.echo(f"The App has {counted(len(mirrors), 'mirror')} to try.", err=True)
    for mirror in mirrors:
        error = mirror.missing_variables()
        found = [str(error)] if error else check_online(mirror, context)
        problems += [f"{mirror.name}: {problem}" for problem in found]
        problems += mirror.warnings
        if has_commands(mirror):
            try:
                Confinement.of(mirror, config, context.home).require_working()
            except MirrorbotError as refusal:
                problems.append(f"{mirror.name}: {refusal}")
    problems += _digest_problems(mirrors, context)
    return [plain(problem) for problem in dict.fromkeys(problems)]


def _digest_problems(mirrors: Sequence[Mirror], context: SyncContext) -> list[str]:
    """Warn of `areas` that match nothing, and try the repositories that digests write to."""
    config = context.config
    if not (config.digests or config.state_repository):
        return []
    from mirrorbot.delivery.area_names import check_areas
    from mirrorbot.delivery.repositories import unreachable_repositories

    for warning in check_areas(mirrors, context):
        warn(f"warning: {warning}")
    return list(unreachable_repositories(context))
