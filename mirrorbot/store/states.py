"""How one run's result changes what is known about a branch. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mirrorbot.results import Outcome, SyncResult
from mirrorbot.store.records import BranchState, Drop, Position, Tips

_SUCCESSES = (Outcome.UP_TO_DATE, Outcome.SYNCED, Outcome.PROPOSED)
_SETTLED = (Outcome.UP_TO_DATE, Outcome.SYNCED, Outcome.SKIPPED)
# A run recorded just after a newer one has lost a race. Further back, the clock has been reset.
RACE_SECONDS = 60
_DROPS_REMEMBERED = 20


def branch_of(result: SyncResult) -> str:
    branch = result.branch or (result.upstream_branch if result.fork is None else None) or ""
    # Git allows bytes in a name that a text column does not.
    return branch.encode(errors="backslashreplace").decode()


def after_runs(
    states: Iterable[BranchState], results: Iterable[SyncResult], now: float
) -> list[BranchState]:
    """The states once their mirrors have had one run each, with these results."""
    mirrors: dict[str, dict[str, BranchState]] = defaultdict(dict)
    runs = defaultdict(list)
    for state in states:
        mirrors[state.mirror][state.branch] = state
    for result in results:
        runs[result.mirror].append(result)
    for name, run in runs.items():
        mirrors[name] = _after_run(mirrors[name], run, now)
    return [state for branches in mirrors.values() for state in branches.values()]


def _after_run(
    before: Mapping[str, BranchState], results: Sequence[SyncResult], now: float
) -> dict[str, BranchState]:
    by_branch = {branch_of(result): result for result in results}
    named = {branch: state for branch, state in before.items() if branch}
    # A branch that no run ever found, such as a misspelt one, lasts only until the next run.
    found = {branch: state for branch, state in named.items() if state.position}
    if named and list(by_branch) == [""]:
        # It ended before it knew its branches, so the outcome is that of them all.
        by_branch = dict.fromkeys(found or named, by_branch[""])
    return found | {
        branch: _next_state(before.get(branch), branch, result, now)
        for branch, result in by_branch.items()
    }


def _next_state(
    old: BranchState | None, branch: str, result: SyncResult, now: float
) -> BranchState:
    old = old or BranchState(result.mirror, branch, result, None, now, None, None)
    if result.backup_ref and not old.first_backup_at:
        old = replace(old, first_backup_at=now)
    if 0 < old.checked_at - now < RACE_SECONDS:
        if old.position and not _moves_on_from(old.position, result):
            # No other run can tell of the commits that this one dropped.
            drops = _drops(old.position, result, now)
            return replace(old, position=replace(old.position, drops=drops))
        now = old.checked_at
    position = _next_position(old.position, result, now)
    moved = position and old.position and position.merged != old.position.merged
    stuck_since = now if moved or old.stuck_since is None else old.stuck_since
    return replace(
        old,
        result=result,
        position=position,
        checked_at=now,
        succeeded_at=now if result.outcome in _SUCCESSES else old.succeeded_at,
        stuck_since=None if result.outcome in _SETTLED else stuck_since,
    )


def _moves_on_from(position: Position, result: SyncResult) -> bool:
    """Such a run is the newer one, whatever its machine's clock says."""
    before, after = set(result.merged_before), set(result.merged_after)
    return bool(after) and set(position.merged) == before != after


def _next_position(old: Position | None, result: SyncResult, now: float) -> Position | None:
    drops = _drops(old, result, now)  # Before an undo is made to look like a sync.
    if old and result.upstream_branch is None:
        # An undo moves the branch without looking at upstream.
        result = replace(
            result,
            upstream=old.upstream,
            upstream_branch=old.upstream_branch,
            upstream_web_url=old.upstream_web_url,
        )
    if not result.merged_after or result.upstream is None:
        return old
    merged = tuple(sorted(result.merged_after))
    # A first look at an upstream, or filling an empty fork, is not an arrival.
    found = tuple(sorted(result.merged_before)) or (old.merged if old else merged)
    if found != merged:
        before_last_arrival = found
    elif old is None:
        before_last_arrival = merged
    else:
        # If it moved between two runs, a person merged.
        before_last_arrival = old.merged if old.merged != merged else old.before_last_arrival
    return Position(
        upstream=result.upstream,
        upstream_branch=result.upstream_branch,
        upstream_web_url=result.upstream_web_url,
        fork_tip=result.after,
        merged=merged,
        proposed=_proposed(old, result),
        before_last_arrival=before_last_arrival,
        first_merged=old.first_merged if old else found,
        first_seen_at=old.first_seen_at if old else now,
        drops=drops,
    )


def _drops(old: Position | None, result: SyncResult, now: float) -> tuple[Drop, ...]:
    drops, earlier = (old.drops, old.dropped) if old else ((), 0)
    taken = {patch.commit for patch in result.taken}
    lost = [c for c in result.dropped if c.commit not in taken]
    # What an undo drops is announced as withdrawn.
    if not lost or result.upstream_branch is None:
        return drops
    drop = Drop(now, len(lost), earlier, result.backup_ref, tuple(sorted(result.merged_after)))
    return (*drops, drop)[-_DROPS_REMEMBERED:]


def _proposed(old: Position | None, result: SyncResult) -> Tips:
    if result.outcome in _SETTLED:
        return ()
    offered = result.outcome in (Outcome.PROPOSED, Outcome.CONFLICT) or (
        result.outcome is Outcome.WAITING and result.pull_request is not None
    )
    if offered and result.upstream_commit:
        return (result.upstream_commit,)
    return old.proposed if old else ()
