"""`mirrorbot patches`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.output import plain, print_json, print_table, showing_progress, warn
from mirrorbot.errors import MirrorbotError
from mirrorbot.results import SyncResult
from mirrorbot.wording import counted, listed, span

if TYPE_CHECKING:
    from mirrorbot.settings.model import Mirror
    from mirrorbot.sync.context import SyncContext
    from mirrorbot.sync.operations.patches import Patch, PatchList

_HEADERS = ("Commit", "Status", "Title", "Author", "Age", "Files", "Conflicts")


@click.command(
    epilog="""\b
Examples:
  mirrorbot patches acme/jax
  mirrorbot patches ../jax.git --upstream jax-ml/jax --branch vendor/v0.8 --json"""
)
@click.argument("fork", shell_complete=completion.forks)
@options.upstream_option
@options.branch_option
@options.upstream_branch_option
@options.config_option
@options.json_option
def command(fork: str, config_path: Path | None, as_json: bool, **flags: Any) -> None:
    """List the patches that a fork carries.

    Each is `carried`, `taken` by upstream, or `differs` from the version that upstream took, and
    is shown with the files in which it would conflict with upstream's tip.
    """
    from mirrorbot.cli.choosing import choose_one, with_recorded_upstream
    from mirrorbot.sync.operations.patches import list_patches

    mirror, context = choose_one(config_path, fork, **flags)
    mirror = with_recorded_upstream(mirror, context)
    with showing_progress() as context.progress:
        found = list_patches(mirror, context, _past_results(mirror, context))
    if as_json:
        print_json(**asdict(found))
    else:
        _print(found, context.clock())


def _past_results(mirror: "Mirror", context: "SyncContext") -> list[SyncResult]:
    from mirrorbot.store import Store
    from mirrorbot.sync.operations.patches import RUNS_READ

    try:
        with Store.open(context.config, context.home, create=False) as store:
            return [run.result for run in store.mirrors.runs(mirror.name, RUNS_READ)]
    except MirrorbotError as error:
        warn(f"The conflicts of past runs are not counted. {error}")
        return []


def _print(found: "PatchList", now: float) -> None:
    if found.patches:
        print_table(_HEADERS, [_row(patch, now) for patch in found.patches])
    counts = Counter(patch.status for patch in found.patches)
    stopping = sum(bool(patch.conflicts) for patch in found.patches)
    summary = f"{found.branch} has {counted(len(found.patches), 'patch', 'patches')}"
    if found.patches:
        summary += (
            f": {listed([f'{count:,} {status}' for status, count in sorted(counts.items())])}. "
            f"{stopping:,} would conflict with upstream's {found.upstream_commit[:10]}"
        )
    click.echo(plain(f"{summary}."))
    if found.costly_files:
        click.echo("\nThe files that cost the most conflicts in past syncs:")
    for file in found.costly_files:
        patches = listed([commit[:10] for commit in file.patches], 5)
        changed_by = f"; changed by {patches}" if patches else ""
        click.echo("  " + plain(f"{file.path} ({counted(file.conflicts, 'sync')}{changed_by})"))


def _row(patch: "Patch", now: float) -> tuple[str, ...]:
    status = f"{patch.status} ({patch.upstream_commit[:10]})" if patch.upstream_commit else None
    return (
        patch.commit[:10],
        status or patch.status,
        patch.title,
        patch.author,
        span(now - patch.authored_at),
        listed(patch.files, 3) or "-",
        listed(patch.conflicts, 3) or "-",
    )
