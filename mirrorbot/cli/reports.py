"""Prints the results of syncs for people."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli.output import plain, print_table
from mirrorbot.results import CommitTitle, Conflict, Outcome, SyncResult

if TYPE_CHECKING:
    from mirrorbot.settings.model import Mirror

_COMMITS_PER_SIDE = 5
_LINES_PER_LIST = 50
_ROWS_AT_A_GLANCE = 10


def print_results(results: Sequence[SyncResult]) -> None:
    """The outcomes come last, where a long report cannot push them off the screen."""
    for result in results:
        if lines := list(_details(result)):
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
    from mirrorbot.sync.observe.pull_request import resolve_command
    from mirrorbot.sync.stored.markers import proposal_branch

    if not (result.fork and result.branch) or result.dry_run:
        return
    if result.outcome is Outcome.CONFLICT:
        words = resolve_command(result.fork, result.branch, mirror.method)
        words += ("--config", str(config_path)) if config_path else ()
        click.echo(plain(f"To resolve it: {shlex.join(words)}"), err=True)
    elif result.outcome is Outcome.PROPOSED and not result.pull_request:
        merging = f"merge {proposal_branch(result.branch)} into {result.branch}"
        click.echo(plain(f"To land it, {merging}, or sync with --method merge."), err=True)


def conflict_lines(conflicts: Sequence[Conflict]) -> Iterator[str]:
    for conflict in conflicts:
        renamed = (
            f", also named {', '.join(conflict.earlier_paths)}" if conflict.earlier_paths else ""
        )
        yield "  " + plain(f"{conflict.path} ({conflict.kind}{renamed})")
        yield from _commit_lines("    upstream", conflict.upstream_commits, _COMMITS_PER_SIDE)
        yield from _commit_lines("    fork    ", conflict.fork_commits, _COMMITS_PER_SIDE)


def dropped_lines(result: SyncResult) -> Iterator[str]:
    if result.dropped:
        yield "Taken off the branch, and kept in the backup:"
        yield from _commit_lines(" ", result.dropped, _LINES_PER_LIST)


def _details(result: SyncResult) -> Iterator[str]:
    if result.conflicts:
        yield "Conflicts:"
        yield from conflict_lines(result.conflicts)
    if result.last_clean_commit:
        yield f"Last clean upstream commit: {result.last_clean_commit[:10]} (--to last-clean)"
    yield from dropped_lines(result)
    if result.taken:
        yield "The fork's patches that upstream has taken:"
        for patch in result.taken:
            yield "  " + plain(f"{patch.commit[:10]} {patch.title} (by {patch.matched_by})")
    if result.kept_paths:
        yield "Upstream's changes to kept paths, skipped:"
        yield from (f"  {plain(path)}" for path in result.kept_paths)
    if result.dry_run and result.actions:
        yield "A real run would:"
        yield from (f"  {plain(action)}" for action in result.actions)
    if result.pull_request_url:
        yield f"Pull request: {plain(result.pull_request_url)}"
    yield from (f"Warning: {plain(warning)}" for warning in result.warnings)


def _commit_lines(label: str, commits: Sequence[CommitTitle], most: int) -> Iterator[str]:
    for commit in commits[:most]:
        yield f"{label} {commit.commit[:10]} {plain(commit.title)[:100]}"
    if len(commits) > most:
        yield f"{label} and {len(commits) - most:,} more (all are in --json)"
