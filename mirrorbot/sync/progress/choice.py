"""Chooses between the standing proposal and a new one.

upstream   A - B - C - D        The proposal of B stays put while its checks run. Once it has
proposal       B'               landed, the same run proposes D. Replacing it whenever
                                upstream moved would start the checks again for ever.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from mirrorbot.forges.protocol import Readiness
from mirrorbot.results import Cause, Outcome
from mirrorbot.sync.build.builder import Build, Builder, build_standing, build_towards
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.gate.decision import Gate, decide
from mirrorbot.sync.gate.evidence import Evidence, gather
from mirrorbot.sync.gate.stops import Stop
from mirrorbot.sync.observe.observation import Observation, ProposalHolds
from mirrorbot.sync.progress import bisection
from mirrorbot.sync.stored.body import read_record
from mirrorbot.sync.stored.state import State

_OUTDATED_TOO_OFTEN = 3


class Refusal(Enum):
    """Why the forge has just turned the standing proposal down."""

    OUTDATED = auto()
    NEEDS_PERSON = auto()


@dataclass(frozen=True)
class Choice:
    build: Build
    state: State
    """What the next run is to know, if the proposal does not land."""
    evidence: Evidence | None = None
    """None for a proposal that has not been asked about yet."""
    is_pinned: bool = False
    """Something other than the mirror's settings chose the target, so more may follow it."""
    stop: Stop | None = None
    """Holds the proposal whatever its checks say."""
    warnings: tuple[str, ...] = ()


def choose(connection: Connection, seen: Observation, refusal: Refusal | None) -> Choice:
    state = replace(seen.state, search=bisection.resume(connection, seen))
    standing = None if seen.is_paused else build_standing(connection, seen)
    if standing is None:
        return _afresh(connection, seen, _after_losing_proposal(connection, seen, state))
    assert standing.candidate
    fork_branch, mirror = seen.fork_branch, seen.mirror
    pull_request = fork_branch.open_pull_request
    attempt = bisection.attempt(state.search, standing.range.target)
    evidence = gather(
        connection,
        fork_branch.name,
        standing.candidate,
        pull_request,
        attempt=attempt,
        lands_by_itself=standing.lands_by_itself,
    )
    gate = judge(seen, standing, evidence, state)
    kept = Choice(standing, _while_checked(seen, state, gate), evidence, is_pinned=True)

    is_stale = is_outdated(standing, evidence) or refusal is Refusal.OUTDATED
    if is_stale and state.search and not gate.checks and not state.search.finished:
        # Its verdict stands, though it cannot land.
        gate = replace(gate, stop=Stop(Outcome.HELD, Cause.OUT_OF_DATE))
    if mirror.bisect and (step := bisection.step(connection, seen, standing, gate, state.search)):
        if step.build is standing and is_stale and not gate.checks:
            step = replace(step, build=Builder(connection, seen, standing.range.target).build())
        chosen = kept if step.build is standing else Choice(step.build, state, is_pinned=True)
        return replace(chosen, state=replace(chosen.state, search=step.search), stop=step.stop)
    if is_stale:
        return _brought_up_to_date(connection, seen, kept, gate)
    if _stays(seen, standing, evidence, gate, refusal):
        return kept
    return _followed(connection, seen, kept, gate)


def judge(seen: Observation, build: Build, evidence: Evidence, state: State) -> Gate:
    assert build.candidate
    if state.had_checks and evidence.readiness:
        evidence = replace(evidence, readiness=replace(evidence.readiness, expects_checks=True))
    return decide(
        seen.mirror,
        build.candidate,
        evidence,
        seen.now,
        lands_by_itself=build.lands_by_itself,
        also_required=state.search.checks if state.search and evidence.readiness else (),
    )


def is_outdated(build: Build, evidence: Evidence) -> bool:
    """Whether protection demands a proposal that holds the branch's new commits."""
    is_merged = bool(build.candidate and build.candidate.style != "reset")
    demanded = bool(evidence.readiness and evidence.readiness.outdated)
    return demanded and is_merged and not build.contains_tip


def lasting_trouble(seen: Observation, state: State, stop: Stop) -> Stop:
    """Turn a wait into a hold if one proposal after another has come to nothing."""
    if stop.outcome is not Outcome.WAITING or stop.follows_search or stop.waits == "forge":
        return stop
    limit = seen.mirror.wait_limit.total_seconds()
    if state.outdated >= _OUTDATED_TOO_OFTEN:
        return replace(stop, outcome=Outcome.HELD, cause=Cause.CHECKS_OUTDATED)
    if state.failing and seen.now - state.failing_since >= limit:
        return replace(stop, outcome=Outcome.HELD, cause=Cause.CHECKS_KEEP_FAILING)
    return stop


def _afresh(connection: Connection, seen: Observation, state: State) -> Choice:
    if state.search and not seen.persons_proposal and not seen.is_paused:
        step = bisection.next_step(connection, seen, state.search)
        return Choice(
            step.build, replace(state, search=step.search), is_pinned=True, stop=step.stop
        )
    return Choice(build_towards(connection, seen), state, is_pinned=seen.persons_proposal)


def _is_unmerged(seen: Observation, standing: Build) -> bool:
    """Whether the proposal is upstream's bare commit where a new one would be the merge."""
    is_bare = seen.fork_branch.proposal_tip == standing.range.target
    return is_bare and not standing.contains_tip and seen.mirror.proposal == "merged"


def _stays(
    seen: Observation, standing: Build, evidence: Evidence, gate: Gate, refusal: Refusal | None
) -> bool:
    stop, checks = gate.stop, gate.checks
    has_newer = bool(standing.range.later_commits) or _is_unmerged(seen, standing)
    if checks and checks.is_failure:
        return not has_newer and not seen.has_moved  # Either side may have mended it.
    if not has_newer or (evidence.readiness and evidence.readiness.reviewed):
        return True
    if not checks:
        pull_request = seen.fork_branch.open_pull_request
        if seen.consent.redo and pull_request and read_record(pull_request.body).waits == "forge":
            return False
        return stop.outcome is Outcome.WAITING if stop else not refusal
    is_overdue = seen.now - evidence.proposed_at >= seen.mirror.wait_limit.total_seconds()
    if checks.outcome is Outcome.WAITING and not is_overdue:
        return True
    # Checks that never end are reported. A new head would only start their clock again.
    is_reported = bool(stop and stop.cause is checks.cause)
    return is_reported and not evidence.skips_ci and not seen.consent.redo


def _followed(connection: Connection, seen: Observation, kept: Choice, gate: Gate) -> Choice:
    build, checks = build_towards(connection, seen), gate.checks
    if build.candidate and build.candidate.commit == seen.fork_branch.proposal_tip:
        return replace(kept, is_pinned=False)
    state = _noting_checks(kept.state, kept.evidence.readiness if kept.evidence else None)
    state = replace(state, outdated=0, verified_onto=None)
    if not (checks and checks.is_failure):
        return Choice(build, state)
    since = min(state.failing_since or int(seen.now), int(seen.now))
    names = ", ".join(checks.names[:5])
    warning = f"The proposal of {kept.build.range.target[:10]} failed ({names}) and was replaced."
    state = replace(state, failing=checks.names, failing_since=since)
    return Choice(build, state, warnings=(warning,))


def _brought_up_to_date(
    connection: Connection, seen: Observation, kept: Choice, gate: Gate
) -> Choice:
    if gate.reviewed:
        build = Builder(connection, seen, kept.build.range.target).build()
    else:
        build = build_towards(connection, seen)
    if build.candidate and build.candidate.commit == seen.fork_branch.proposal_tip:
        return replace(kept, stop=Stop(Outcome.HELD, Cause.OUT_OF_DATE))
    only_waited_for_a_person = gate.stop and gate.stop.outcome is not Outcome.WAITING
    count = 0 if only_waited_for_a_person else seen.state.outdated + 1
    return Choice(build, replace(kept.state, outdated=count), is_pinned=gate.reviewed)


def _noting_checks(state: State, readiness: Readiness | None) -> State:
    has_checks = readiness and (readiness.passed or readiness.pending or readiness.failing)
    return replace(state, had_checks=True) if has_checks else state


def _after_losing_proposal(connection: Connection, seen: Observation, state: State) -> State:
    if seen.proposal_holds is not ProposalHolds.BOTS_WORK or not seen.proposed:
        return State(search=state.search)
    saved, forge, head = (
        state.proposal,
        connection.fork.endpoint.forge,
        seen.fork_branch.proposal_tip,
    )
    if forge and head and saved and saved.landed and seen.fork_branch.open_pull_request:
        state = _noting_checks(state, forge.checks(head, seen.fork_branch.name))
    # A stack has to be replayed whenever the branch moves, as under strict protection.
    was_outdated = bool(saved and saved.style == "reset" and seen.has_moved)
    return replace(state, outdated=state.outdated + was_outdated, verified_onto=None)


def _while_checked(seen: Observation, state: State, gate: Gate) -> State:
    """Note that the checks have passed, or that `verify` has to judge yet another tree."""
    if not gate.checks:
        return State(state.proposal, state.had_checks, search=state.search)
    if gate.checks.cause is not Cause.COMMAND_PENDING:
        return state
    saved, tip = state.proposal, seen.fork_branch.tip
    earlier = state.verified_onto or (saved.onto if saved else tip)
    return (
        state if earlier == tip else replace(state, outdated=state.outdated + 1, verified_onto=tip)
    )
