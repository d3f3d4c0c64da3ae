"""Prints the results of syncs for people."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli.conflict_reports import conflict_report, named
from mirrorbot.cli.output import plain, print_table
from mirrorbot.results import (
    NameAtRisk,
    Outcome,
    PatchAccount,
    SyncResult,
)
from mirrorbot.wording import listed

if TYPE_CHECKING:
    from mirrorbot.settings.model import Mirror

_LINES_PER_LIST = 50
_ROWS_AT_A_GLANCE = 10


def print_results(results: Sequence[SyncResult], *, full: bool = False) -> None:
    """Print each result's details, then the outcomes: last, so that they stay on the screen."""
    for result in results:
        if lines := list(_details(result, full=full)):
            if len(results) > 1:
                click.echo(plain(f"{result.fork or result.mirror} {result.branch or ''}") + ":")
            click.echo("\n".join(lines) + "\n")
    rows = [(_subject(r), r.branch or "-", r.outcome, r.reason) for r in results]
    print_table(("Fork", "Branch", "Outcome", "Reason"), rows)
    if len(results) > _ROWS_AT_A_GLANCE:
        counts = Counter(result.outcome for result in results)
        click.echo(", ".join(f"{counts[o]:,} {o}" for o in Outcome if o in counts), err=True)


def _subject(result: SyncResult) -> str:
    """Name a result's row: by its fork, or by its rule if no branch tells the rules apart."""
    is_one_of_several = not result.branch and result.mirror.startswith(f"{result.fork}:")
    return result.mirror if is_one_of_several or not result.fork else result.fork


def print_next_step(mirror: "Mirror", result: SyncResult, config_path: Path | None) -> None:
    from mirrorbot.sync.hints import resolve_command, unpushed_options
    from mirrorbot.sync.stored.markers import proposal_branch

    if not (result.fork and result.branch):
        return
    # After a dry run, a new branch has nothing that `resolve` could go by.
    if result.outcome is Outcome.CONFLICT and (result.before or not result.dry_run):
        words = resolve_command(result.fork, result.branch, mirror.method)
        words += unpushed_options(mirror, result)
        words += ("--config", str(config_path)) if config_path else ()
        click.echo(plain(f"To resolve it: {shlex.join(words)}"), err=True)
    elif result.outcome is Outcome.PROPOSED and not (result.pull_request or result.dry_run):
        merging = f"merge {proposal_branch(result.branch)} into {result.branch}"
        # No method lands resolutions that wait for a person.
        other_way = "" if result.conflicts else ", or sync with --method merge"
        click.echo(plain(f"To land it, {merging}{other_way}."), err=True)


def at_risk_lines(at_risk: Sequence[NameAtRisk], *, full: bool = False) -> Iterator[str]:
    """A heading, then each use as `path:line`, which editors and terminals can open."""

    def line(risk: NameAtRisk) -> str:
        origin = f" from {risk.removed_from}" if risk.removed_from else ""
        fate = risk.fate + (f" to {risk.successor}" if risk.successor else origin)
        return "  " + plain(
            f"{risk.path}:{risk.line}: {risk.name} is {fate} by {risk.upstream_commit[:10]}"
        )

    heading = "Names at risk (the fork uses them, and this sync takes them away):"
    return _section(heading, [*map(line, at_risk)], full=full)


def dropped_lines(result: SyncResult, *, full: bool = False) -> Iterator[str]:
    commits = [f"  {named(commit)}" for commit in result.dropped]
    is_new = result.before is None
    where = (
        "Left out, and kept on the old branch"
        if is_new
        else "Taken off the branch, and kept in the backup"
    )
    return _section(f"{where}:", commits, full=full)


def _details(result: SyncResult, *, full: bool) -> Iterator[str]:
    yield from conflict_report(result.conflicts, full=full)
    if result.last_clean_commit:
        yield f"Last clean upstream commit: {result.last_clean_commit[:10]} (--to last-clean)"
    yield from at_risk_lines(result.at_risk, full=full)
    yield from _patch_lines(result.patches, full=full)
    yield from dropped_lines(result, full=full)
    taken = [f"  {named(patch)} (by {patch.matched_by})" for patch in result.taken]
    yield from _section("The fork's patches that upstream has taken:", taken, full=full)
    kept = [f"  {plain(path)}" for path in result.kept_paths]
    yield from _section("Upstream's changes to kept paths, skipped:", kept, full=full)
    printed = [f"  {plain(line)}" for line in result.output.splitlines()]
    yield from _section("The end of what `verify` printed:", printed, full=full)
    if result.dry_run and result.actions:
        yield "A real run would:"
        yield from (f"  {plain(action)}" for action in result.actions)
    if result.pull_request_url:
        yield f"Pull request: {plain(result.pull_request_url)}"
    yield from (f"Warning: {plain(warning)}" for warning in result.warnings)


def _patch_lines(patches: Sequence[PatchAccount], *, full: bool) -> Iterator[str]:
    """List the patches, those that need attention first. Unchanged ones are only counted."""
    lines = []
    for status in ("left", "skipped", "adjusted", "taken", *["unchanged"] * full):
        for patch in (patch for patch in patches if patch.status == status):
            paths = f" ({plain(listed(patch.conflicts, 3))})" if patch.conflicts else ""
            lines.append(f"  {status:9} {named(patch)}{paths}")
    if patches:
        counts = Counter(patch.status for patch in patches)
        heading = f"Patches: {listed([f'{count:,} {status}' for status, count in counts.items()])}"
        yield from _section(heading, lines, full=full) if lines else [heading]


def _section(heading: str, lines: Sequence[str], *, full: bool) -> Iterator[str]:
    shown = lines if full else lines[:_LINES_PER_LIST]
    if shown:
        yield heading
        yield from shown
    if len(lines) > len(shown):
        yield f"  and {len(lines) - len(shown):,} more (all are in --json)"
