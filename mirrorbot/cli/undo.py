"""`mirrorbot undo`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.output import exit_status, plain, print_json, showing_progress, warn
from mirrorbot.cli.reports import dropped_lines
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.results import Outcome


@click.command(
    epilog="""\b
Examples:
  mirrorbot undo acme/tensorflow
  mirrorbot undo ../jax.git --branch vendor --dry-run"""
)
@click.argument("fork", shell_complete=completion.forks)
@options.branch_option
@options.upstream_option
@options.config_option
@options.dry_run_option
@options.json_option
def command(
    fork: str,
    branch: str | None,
    upstream: str | None,
    config_path: Path | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Put a branch back where it was before the last sync.

    It saves a backup first, and refuses with status 3 if later work would be lost. Syncs then
    hold until one is run with --redo.
    """
    from mirrorbot.cli.choosing import choose_one
    from mirrorbot.jobs.sync_job import record
    from mirrorbot.sync.operations.undo import not_undone, undo_last_sync

    mirror, context = choose_one(config_path, fork, branch=branch, upstream=upstream)
    try:
        with showing_progress() as context.progress:
            result = undo_last_sync(mirror, context, mirror.branch, dry_run=dry_run)
    except (MirrorbotError, OSError) as error:
        if as_json and not isinstance(error, UsageError):
            print_json(results=[not_undone(mirror, error, dry_run=dry_run).to_json()])
        raise
    # From now on the mirror is held, and `status` should say so.
    held = replace(result, outcome=Outcome.HELD)
    if result.after != result.before and (store_error := record([held], context)):
        warn(store_error)
    if as_json:
        print_json(results=[result.to_json()])
    else:
        click.echo("\n".join([*dropped_lines(result), plain(result.reason)]))
    sys.exit(exit_status([result]))
