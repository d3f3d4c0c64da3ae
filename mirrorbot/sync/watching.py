"""Looks at the upstream of a watch-only mirror, and counts what is new since the last look."""

from dataclasses import replace

from mirrorbot.results import Outcome, SyncResult
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.recorded import recorded_states
from mirrorbot.sync.observe.target import fetch_upstream_tip, resolve_target
from mirrorbot.sync.selection import watched_branch
from mirrorbot.wording import counted


def watch(connection: Connection, blank: SyncResult) -> SyncResult:
    branch = watched_branch(connection)
    tip = resolve_target(connection, fetch_upstream_tip(connection, branch))
    seen = () if blank.dry_run else _last_seen(connection, branch)
    # After a rewrite, a fresh cache may never get the commit that was seen.
    can_count = seen and tip not in seen and not connection.cache.lacking(seen)
    new_commits = connection.cache.count(tip, "--not", *seen) if can_count else 0
    news = f" after {counted(new_commits, 'new commit')}" if new_commits else ""
    return replace(
        blank,
        outcome=Outcome.UP_TO_DATE,
        reason=f"Watching {branch}, which is at {tip[:10]}{news}.",
        upstream_branch=branch,
        upstream_commit=tip,
        new_commits=new_commits,
        counted_from=seen if new_commits else (),
        merged_after=(tip,),
    )


def _last_seen(connection: Connection, branch: str) -> tuple[str, ...]:
    """Where the watched branch stood at the last look.

    Only the database knows: there is no fork to keep a marker, and the cache is shared.
    """
    positions = (state.position for state in recorded_states(connection) if state.position)
    return next((p.merged for p in positions if p.upstream_branch == branch), ())
