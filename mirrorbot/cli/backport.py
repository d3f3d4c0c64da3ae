"""`mirrorbot backport`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.output import exit_status, plain, print_json, showing_progress, warn
from mirrorbot.cli.reports import print_results
from mirrorbot.results import SyncResult

if TYPE_CHECKING:
    from mirrorbot.settings.model import Mirror
    from mirrorbot.sync.context import SyncContext

_MOST_ROUNDS = 20


@click.command(
    short_help="Propose one upstream change, with the commits it needs.",
    epilog="""\b
Examples:
  mirrorbot backport 183420038 acme/tensorflow --branch r2.16
  mirrorbot backport '#16400' acme/jax --dry-run""",
)
@click.argument("change", metavar="ID")
@click.argument("fork", shell_complete=completion.forks)
@options.upstream_option
@options.branch_option
@options.upstream_branch_option
@click.option(
    "--limit",
    type=click.IntRange(0, 200),
    default=10,
    show_default=True,
    help="The most earlier commits to bring along.",
)
@click.option("--no-pull-request", is_flag=True, help="Use git alone, as on a plain remote.")
@click.option("--redo", is_flag=True, help="Propose it again after it was closed unmerged.")
@options.config_option
@options.dry_run_option
@options.json_option
def command(
    change: str,
    fork: str,
    limit: int,
    no_pull_request: bool,
    redo: bool,
    config_path: Path | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Propose one upstream change, with the earlier commits that it needs.

    ID is a changelist number or other origin id, a commit, or upstream's pull request as #123.
    The copies go to a branch and a pull request of their own, for a person to merge.
    """
    from mirrorbot.cli.choosing import choose_one, with_recorded_upstream
    from mirrorbot.sync.context import Consent

    flags["pull_request"] = False if no_pull_request else None
    mirror, context = choose_one(config_path, fork, **flags)
    mirror = with_recorded_upstream(mirror, context)
    context.consent = Consent(redo=redo)
    with showing_progress() as context.progress:
        result = _with_commands(mirror, context, change, limit, dry_run=dry_run)
    if as_json:
        print_json(results=[result.to_json()])
    else:
        for each in result.backported:
            reason = f" ({each.reason})" if each.reason else ""
            click.echo(plain(f"{each.commit[:10]} {each.title[:100]}{reason}"))
        print_results([result])
    sys.exit(exit_status([result]))


def _with_commands(
    mirror: "Mirror", context: "SyncContext", change: str, limit: int, *, dry_run: bool
) -> SyncResult:
    """Backport, and again after running each command that the proposal waits for."""
    from mirrorbot.jobs.command_job import make_verdict
    from mirrorbot.sync.operations.backport import backport

    actions: tuple[str, ...] = ()
    for _ in range(_MOST_ROUNDS):
        result = backport(mirror, context, change, limit=limit, dry_run=dry_run)
        actions += result.actions
        requests = context.commands.wanted.pop(mirror.name, ())
        if dry_run or not requests:
            break
        for warning in filter(None, [make_verdict(mirror, context, each) for each in requests]):
            warn(warning)
    return replace(result, actions=actions)
