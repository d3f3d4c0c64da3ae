"""Prints the results of syncs for people."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli.output import plain, print_table
from mirrorbot.results import (
    CommitTitle,
    Conflict,
    NameAtRisk,
    Outcome,
    PatchAccount,
    SyncResult,
    TakenPatch,
)
from mirrorbot.wording import listed

if TYPE_CHECKING:
    from mirrorbot.settings.model import Mirror

_COMMITS_PER_SIDE = 5
_LINES_PER_LIST = 50
_ROWS_AT_A_GLANCE = 10


def print_results(results: Sequence[SyncResult], *, full: bool = False) -> None:
    """The outcomes come last, where a long report cannot push them off the screen."""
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
    """With no branch to show, only their names tell a fork's rules apart."""
    is_one_of_several = not result.branch and result.mirror.startswith(f"{result.fork}:")
    return result.mirror if is_one_of_several or not result.fork else result.fork


def print_next_step(mirror: "Mirror", result: SyncResult, config_path: Path | None) -> None:
    from mirrorbot.sync.hints import resolve_command, unpushed_options
    from mirrorbot.sync.stored.markers import proposal_branch

    if not (result.fork and result.branch):
        return
    if result.outcome is Outcome.CONFLICT:
        words = resolve_command(result.fork, result.branch, mirror.method)
        words += unpushed_options(mirror, result)
        words += ("--config", str(config_path)) if config_path else ()
        click.echo(plain(f"To resolve it: {shlex.join(words)}"), err=True)
    elif result.outcome is Outcome.PROPOSED and not (result.pull_request or result.dry_run):
        merging = f"merge {proposal_branch(result.branch)} into {result.branch}"
        click.echo(plain(f"To land it, {merging}, or sync with --method merge."), err=True)


def conflict_lines(conflicts: Sequence[Conflict], *, full: bool = False) -> list[str]:
    """Every file, with as many of the commits that touched it as fit on a screen."""

    def showing(most: int | None) -> list[str]:
        return [line for conflict in conflicts for line in _conflict_lines(conflict, most)]

    if full:
        return showing(None)
    choices = map(showing, range(_COMMITS_PER_SIDE, 0, -1))
    return next((lines for lines in choices if len(lines) <= _LINES_PER_LIST), showing(0))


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
    commits = [f"  {_named(commit)}" for commit in result.dropped]
    return _section("Taken off the branch, and kept in the backup:", commits, full=full)


def _details(result: SyncResult, *, full: bool) -> Iterator[str]:
    if conflicts := conflict_lines(result.conflicts, full=full):
        is_whole = conflicts == conflict_lines(result.conflicts, full=True)
        yield "Conflicts:" if is_whole else "Conflicts (`--full` lists every commit):"
        yield from conflicts
    if result.last_clean_commit:
        yield f"Last clean upstream commit: {result.last_clean_commit[:10]} (--to last-clean)"
    yield from at_risk_lines(result.at_risk, full=full)
    yield from _patch_lines(result.patches, full=full)
    yield from dropped_lines(result, full=full)
    taken = [f"  {_named(patch)} (by {patch.matched_by})" for patch in result.taken]
    yield from _section("The fork's patches that upstream has taken:", taken, full=full)
    kept = [f"  {plain(path)}" for path in result.kept_paths]
    yield from _section("Upstream's changes to kept paths, skipped:", kept, full=full)
    if result.dry_run and result.actions:
        yield "A real run would:"
        yield from (f"  {plain(action)}" for action in result.actions)
    if result.pull_request_url:
        yield f"Pull request: {plain(result.pull_request_url)}"
    yield from (f"Warning: {plain(warning)}" for warning in result.warnings)


def _patch_lines(patches: Sequence[PatchAccount], *, full: bool) -> Iterator[str]:
    """The patches that need attention come first, and the unchanged ones are only counted."""
    lines = []
    for status in ("left", "adjusted", "taken", *["unchanged"] * full):
        for patch in (patch for patch in patches if patch.status == status):
            paths = f" ({plain(listed(patch.conflicts, 3))})" if patch.conflicts else ""
            lines.append(f"  {status:9} {_named(patch)}{paths}")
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


def _conflict_lines(conflict: Conflict, most: int | None) -> Iterator[str]:
    renamed = f", also named {', '.join(conflict.earlier_paths)}" if conflict.earlier_paths else ""
    yield "  " + plain(f"{conflict.path} ({conflict.kind}{renamed})")
    for side, commits in (("upstream", conflict.upstream_commits), ("fork", conflict.fork_commits)):
        lines = [f"    {side:8} {_named(commit)}" for commit in commits[:most]]
        if lines and len(commits) > len(lines):
            lines[-1] += f" (and {len(commits) - len(lines):,} more)"
        yield from lines


def _named(commit: CommitTitle | TakenPatch | PatchAccount) -> str:
    return f"{commit.commit[:10]} {plain(commit.title)[:100]}"
