"""Options and wiring that several commands share. Importing this stays cheap."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli import completion
from mirrorbot.errors import UsageError
from mirrorbot.home import Home
from mirrorbot.settings.files import find_config

if TYPE_CHECKING:
    from mirrorbot.settings.model import Config
    from mirrorbot.sync.context import SyncContext

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The config file.  [default: mirrorbot.yml]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
upstream_option = click.option(
    "--upstream",
    metavar="REPO",
    shell_complete=completion.folders,
    help="Where changes come from.  [default: the fork's parent]",
)
branch_option = click.option(
    "--branch", metavar="NAME", help="The fork's branch.  [default: its default branch]"
)
upstream_branch_option = click.option(
    "--upstream-branch", metavar="NAME", help="Upstream's branch.  [default: its default branch]"
)
to_option = click.option(
    "--to",
    metavar="REV",
    multiple=True,
    help="Stop at a commit, tag or date, at `last-clean`, or at the newest tag that matches a "
    "glob. Repeat it for more globs; !GLOB excludes.",
)
method_option = click.option(
    "--method",
    type=click.Choice(
        ["auto", "none", "merge", "squash", "rebase", "replay", "hardreset"], case_sensitive=False
    ),
    metavar="METHOD",
    help="auto, none, merge, squash, rebase, replay or hardreset.  [default: auto]",
)
keep_option = click.option(
    "--keep", metavar="GLOB", multiple=True, help="Keep the fork's version of these paths."
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Say what would happen; write nothing to the fork."
)
json_logs_option = click.option(
    "--json-logs", is_flag=True, envvar="MIRRORBOT_JSON_LOGS", help="Log JSON lines."
)
verbose_logs_option = click.option(
    "--verbose", is_flag=True, help="Also log the runs that find nothing new."
)


def absolute_if_local(repository: str) -> str:
    """Make a local path absolute. Runs are recorded by name, which must not vary by folder."""
    path = os.path.expanduser(repository)
    return os.path.abspath(path) if os.path.exists(path) else repository


def read_config(path: Path | None, *, required: bool = False) -> "Config":
    from mirrorbot.settings.load import load_config
    from mirrorbot.settings.model import Config

    if found := find_config(path):
        return load_config(found)
    if required:
        raise UsageError(
            "There is no mirrorbot.yml here. Write one with `mirrorbot init`, or use --config."
        )
    return Config()


def new_context(config: "Config", *typed: str) -> "SyncContext":
    """Make the context in which a command reaches repositories.

    `typed` are repositories from the command line, which the operator thereby vouches for.
    """
    from mirrorbot.forges.access import access_for
    from mirrorbot.sync.context import SyncContext

    return SyncContext(config, access_for(config, typed=typed), Home.from_environment())
