"""How one run's result changes what is known about a branch. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.store.records import BranchState, Drop, Position, RecordedLanding, Tips

_SUCCESSES = (Outcome.UP_TO_DATE, Outcome.SYNCED, Outcome.PROPOSED)
_SETTLED = (Outcome.UP_TO_DATE, Outcome.SYNCED, Outcome.SKIPPED)
# A run recorded just after a newer one has lost a race. Further back, the clock has been reset.
RACE_SECONDS = 60
_DROPS_REMEMBERED = 20
_LANDINGS_REMEMBERED = 8


def branch_of(result: SyncResult) -> str:
    branch = result.branch or (result.upstream_branch if result.fork is None else None) or ""
    # Git allows bytes in a name that a text column does not.
    return branch.encode(errors="backslashreplace").decode()


def only_needs_a_look(result: SyncResult) -> bool:
    """Whether the bot has resolved every conflict, and the proposal waits for a person's look."""
    waits = result.outcome is Outcome.PROPOSED or (
        result.outcome is Outcome.HELD and result.cause in (None, Cause.RESOLUTIONS_NEED_REVIEW)
    )
    return waits and bool(result.conflicts) and all(each.is_resolved for each in result.conflicts)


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
    elif found and results[0].fork is None and results[0].merged_after:
        # A watch has one row, which goes on under the name of whichever branch it follows.
        branch, old = branch_of(results[0]), max(found.values(), key=lambda s: s.checked_at)
        if branch in found or _repository_of(results[0]) == (
            old.position and old.position.repository
        ):
            before = found = {branch: replace(found.get(branch, old), branch=branch)}
    # A time that lies ahead would make the branches that did run look left behind.
    found = {
        b: s if s.checked_at < now + RACE_SECONDS else replace(s, checked_at=now)
        for b, s in found.items()
    }
    return found | {
        branch: _next_state(before.get(branch), branch, result, now)
        for branch, result in by_branch.items()
    }


def _repository_of(result: SyncResult) -> str | None:
    return result.upstream_web_url or result.upstream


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
    position = _next_position(old, result, now)
    moved = result.landed or (position and old.position and position.merged != old.position.merged)
    is_success = result.outcome in _SUCCESSES or (result.outcome is Outcome.WAITING and moved)
    return replace(
        old,
        result=result,
        position=position,
        checked_at=now,
        succeeded_at=now if is_success else old.succeeded_at,
        stuck_since=None if result.outcome in _SETTLED else _since(old.stuck_since, moved, now),
        trouble_since=_trouble_since(old, result, bool(moved), now),
    )


def _since(earlier: float | None, moved: object, now: float) -> float:
    return now if moved or earlier is None else min(earlier, now)


def _trouble_since(old: BranchState, result: SyncResult, moved: bool, now: float) -> float | None:
    if _is_trouble(result):
        # A row of the first format knows only how long it has been stuck.
        earlier = old.trouble_since or (old.stuck_since if _is_trouble(old.result) else None)
        return _since(earlier, moved, now)
    # A run that was put off, as by a rate limit, does not know that the trouble is over.
    return (
        old.trouble_since if result.outcome is Outcome.WAITING and not result.merged_after else None
    )


def _is_trouble(result: SyncResult) -> bool:
    return (
        result.outcome.needs_a_person
        or result.outcome is Outcome.FAILED
        or only_needs_a_look(result)
    )


def _moves_on_from(position: Position, result: SyncResult) -> bool:
    """Whether the run began at this position, and moved on.

    Such a run is the newer one, whatever its machine's clock says.
    """
    before, after = set(result.merged_before), set(result.merged_after)
    return bool(after) and set(position.merged) == before != after


def _next_position(state: BranchState, result: SyncResult, now: float) -> Position | None:
    old = state.position
    if old and _is_undo(result):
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
    arrived_at = old.arrived_at if old else None
    if found != merged or (old and old.merged != merged):
        arrived_at = now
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
        drops=_drops(old, result, now),
        landings=_landings(state, result, found),
        arrived_at=arrived_at,
        synced_before_records=old.synced_before_records if old else result.was_synced_before,
    )


def _landings(state: BranchState, result: SyncResult, found: Tips) -> tuple[RecordedLanding, ...]:
    """Add what a person has merged since the last run, and what this run landed."""
    old, merged = state.position, tuple(sorted(result.merged_after))
    if _is_undo(result):
        return old.landings if old else ()
    # What the last run said of its proposal is true of the first move after it.
    stands = state.result.outcome not in _SETTLED and state.result is not result
    url, risks = (state.result.pull_request_url, state.result.at_risk) if stands else (None, ())
    new = []
    if old and old.merged != found:
        new.append(RecordedLanding(old.merged, found, url, risks))
        risks = ()
    if found != merged:
        url = result.landed_pull_request_url
        if result.outcome is Outcome.SYNCED:
            url, risks = url or result.pull_request_url, result.at_risk or risks
        new.append(RecordedLanding(found, merged, url, risks))
    every = [*(old.landings if old else ()), *(n for n in new if n.pull_request_url or n.at_risk)]
    risky = [landing for landing in every[:-_LANDINGS_REMEMBERED] if landing.at_risk]
    return (*risky[-_LANDINGS_REMEMBERED:], *every[-_LANDINGS_REMEMBERED:])


def _is_undo(result: SyncResult) -> bool:
    return result.cause is Cause.UNDO


def _drops(old: Position | None, result: SyncResult, now: float) -> tuple[Drop, ...]:
    drops, earlier = (old.drops, old.dropped) if old else ((), 0)
    taken = {patch.commit for patch in result.taken}
    taken |= {patch.commit for patch in result.patches if patch.status == "taken"}
    lost = [c for c in result.dropped if c.commit not in taken]
    # What an undo drops is announced as withdrawn.
    if not lost or _is_undo(result):
        return drops
    drop = Drop(now, len(lost), earlier, result.backup_ref, tuple(sorted(result.merged_after)))
    # A run is applied again if its push to the state repository arrived and was not noted.
    if any(
        d.backup_ref and (d.backup_ref, d.merged) == (drop.backup_ref, drop.merged) for d in drops
    ):
        return drops
    return (*drops, drop)[-_DROPS_REMEMBERED:]


def _proposed(old: Position | None, result: SyncResult) -> Tips:
    if result.outcome in _SETTLED:
        return ()
    offered = (
        result.outcome in (Outcome.PROPOSED, Outcome.CONFLICT)
        or only_needs_a_look(result)
        or (result.outcome is Outcome.WAITING and (result.pull_request or result.proposal_commit))
    )
    if offered and result.upstream_commit:
        return (result.upstream_commit,)
    return old.proposed if old else ()
