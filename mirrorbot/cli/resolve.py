"""`mirrorbot resolve`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.output import plain, showing_progress
from mirrorbot.cli.reports import conflict_lines


@click.command(
    epilog="""\b
Examples:
  mirrorbot resolve acme/jax
  mirrorbot resolve ../jax.git --branch vendor --into /tmp/jax-merge"""
)
@click.argument("fork", shell_complete=completion.forks)
@click.option(
    "--into",
    "folder",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="A new or empty folder.  [default: NAME-resolve]",
)
@options.upstream_option
@options.branch_option
@options.upstream_branch_option
@options.to_option
@options.method_option
@options.keep_option
@options.config_option
def command(fork: str, folder: Path | None, config_path: Path | None, **flags: Any) -> None:
    """Lay out a conflicted merge in a local folder, ready to fix and push.

    It merges the standing proposal. With --to or --upstream-branch, or when there is no
    proposal yet, it merges upstream itself.
    """
    from mirrorbot.cli.choosing import choose_one
    from mirrorbot.sync.operations.resolve import lay_out_conflict

    mirror, context = choose_one(config_path, fork, **flags)
    name = re.split("[/:]", (mirror.fork or fork).rstrip("/"))[-1].removesuffix(".git")
    folder = (folder or Path(f"{name}-resolve")).absolute()
    aimed = bool(flags["to"] or flags["upstream_branch"])
    with showing_progress() as context.progress:
        layout = lay_out_conflict(mirror, context, folder, from_proposal=not aimed)
    if layout is None:
        click.echo("There is no conflict to resolve.")
        return
    proposal = shlex.quote(layout.proposal_branch)
    lines = [
        "Conflicts:",
        *conflict_lines(layout.conflicts),
        "",
        "Fix those files in the folder, then finish:",
        "",
        f"  cd {shlex.quote(str(folder))}",
        *(f"  {plain(shlex.join(words))}" for words in layout.commands),
        "",
        f"If a sync has moved the proposal, `git pull --no-rebase origin {proposal}` first.",
        "The bot never overwrites what you push there. Then merge the proposal yourself, or sync",
        "again: every method but auto and none lands it, as in `--method merge`.",
    ]
    click.echo("\n".join(lines))
