"""`mirrorbot resolve`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.conflict_reports import conflict_report, summary_of
from mirrorbot.cli.output import plain, showing_progress
from mirrorbot.errors import UsageError
from mirrorbot.home import Home

_DURING_A_REBASE = [
    "If the rebase stops at a later patch, run `mirrorbot resolve --here` there, fix what is",
    "left, and run those git commands again. None of your work is pushed until the rebase ends.",
    "If the push is refused, the proposal has moved: run `resolve` again, into a new folder.",
]
_HOW_IT_LANDS = {
    "merge": "Then merge the proposal yourself, or sync again:\n"
    "every method but auto and none lands it, as in `--method merge`.",
    "replay": "Then sync again with `--method replay`.",
    "release": "Then sync again, to have the branch created.",
    "backport": "Then merge the proposal yourself.",
}


@click.command(
    short_help="Lay out a conflicted merge in a folder, to fix and push.",
    epilog="""\b
Examples:
  mirrorbot resolve acme/jax
  mirrorbot resolve ../jax.git --branch vendor --into /tmp/jax-merge
  git merge upstream/main || mirrorbot resolve --here""",
)
@click.argument("fork", required=False, shell_complete=completion.forks)
@click.option(
    "--here", is_flag=True, help="Resolve the merge, rebase or cherry-pick in this checkout."
)
@click.option("--backport", metavar="COMMIT", help="Lay out the backport of this commit.")
@click.option("--full", is_flag=True, help="Show every commit and every diff.")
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
def command(
    fork: str | None,
    here: bool,
    backport: str | None,
    full: bool,
    folder: Path | None,
    config_path: Path | None,
    **flags: Any,
) -> None:
    """Lay out a conflicted merge in a local folder, ready to fix and push.

    The files that mirrorbot can resolve are done, and its suggestions lie beside the others.
    It merges the standing proposal. With --to or --upstream-branch, or when there is no
    proposal yet, it merges upstream itself.

    With --here it works in your own checkout instead, and leaves alone any file that you have
    edited. The exit status is then 3 if a file is left for you.
    """
    if here and (folder or backport or any(flags.values())):
        raise UsageError("--here works on what is in progress, and takes only FORK and --config.")
    if here:
        _resolve_here(fork, config_path, full=full)
        return
    if not fork:
        raise UsageError("Name the FORK, or use --here in a checkout.")
    from mirrorbot.cli.choosing import choose_one
    from mirrorbot.sync.operations.resolve import lay_out_conflict

    mirror, context = choose_one(config_path, fork, **flags)
    name = re.split("[/:]", (mirror.fork or fork).rstrip("/"))[-1].removesuffix(".git")
    folder = (folder or Path(f"{name}-resolve")).absolute()
    aimed = bool(flags["to"] or flags["upstream_branch"])
    with showing_progress() as context.progress:
        layout = lay_out_conflict(
            mirror, context, folder, from_proposal=not aimed, backport=backport
        )
    if layout is None:
        click.echo("There is no conflict to resolve.")
        return
    proposal = shlex.quote(layout.proposal_branch)
    report = [*conflict_report(layout.conflicts, layout.suggested, full=full), ""]
    if not layout.commands:
        ending = (
            f"No file is left to resolve. To change one, push to {plain(proposal)} after a sync."
        )
        click.echo("\n".join([*report, ending]))
        return
    is_done = all(conflict.is_resolved for conflict in layout.conflicts)
    if_moved = f"If a sync has moved the proposal, `git pull --no-rebase origin {proposal}` first."
    lines = [
        *report,
        f"{'Look over' if is_done else 'Fix'} those files in the folder, then finish:",
        "",
        f"  cd {shlex.quote(str(folder))}",
        *(f"  {plain(shlex.join(words))}" for words in layout.commands),
        "",
        *([if_moved] if layout.purpose == "merge" else _DURING_A_REBASE),
        f"The bot never overwrites what you push there. {_HOW_IT_LANDS[layout.purpose]}",
    ]
    click.echo("\n".join(lines))


def _resolve_here(fork: str | None, config_path: Path | None, *, full: bool) -> None:
    from mirrorbot.cli.local_rules import configured_by
    from mirrorbot.git.stopped import StoppedCheckout
    from mirrorbot.sync.operations.resolve_here import resolve_here

    checkout, home = StoppedCheckout(Path.cwd()), Home.from_environment()
    # A config in the checkout may be upstream's, so it takes --config to trust one.
    configure = configured_by(config_path, checkout.root, fork, home)
    applied = resolve_here(checkout, home, configure)
    finish = (
        "`git commit`" if applied.operation == "merge" else f"`git {applied.operation} --continue`"
    )
    if not applied.conflicts:
        click.echo(f"No file is unmerged; go on with {finish}.")
        return
    is_done = all(conflict.is_resolved for conflict in applied.conflicts)
    whose = "upstream's" if applied.owner == "upstream" else "the fork's"
    lines = [
        *conflict_report(applied.conflicts, applied.suggested, full=full),
        "",
        f"Taking {applied.commit[:10]} as {whose}. {summary_of(applied.conflicts)}",
        f"Look over what is staged, then run {finish}."
        if is_done
        else f"Fix the files under Conflicts and `git add` them, then run {finish}.",
    ]
    click.echo("\n".join(lines))
    if not is_done:
        click.get_current_context().exit(3)
