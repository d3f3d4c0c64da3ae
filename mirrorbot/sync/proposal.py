"""Takes a built sync as far as it can go: propose it, ask the gate, then land it or say why not."""

from dataclasses import dataclass, replace

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, TryLater
from mirrorbot.forges.protocol import CannotSign, Outdated
from mirrorbot.git.failures import CHECKED_OUT, RemoteMoved
from mirrorbot.git.folders import refuses_checked_out_branch
from mirrorbot.git.process import GitError
from mirrorbot.results import Cause, Outcome
from mirrorbot.sync.apply import DryRun, Writer
from mirrorbot.sync.describe.sentences import reason_for, status_for
from mirrorbot.sync.gate.decision import SECONDS_BETWEEN_LOOKS, waiting_since, within_limit
from mirrorbot.sync.gate.evidence import Evidence, foresee, gather
from mirrorbot.sync.gate.stops import Stop
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.outcomes import plan_for_error
from mirrorbot.sync.plan.actions import Plan
from mirrorbot.sync.plan.halts import flaw, halt, has_nothing_to_propose, plan_nothing
from mirrorbot.sync.plan.landing import lands_through_forge, plan_landing, plan_record
from mirrorbot.sync.plan.proposing import plan_proposal, plan_saving
from mirrorbot.sync.plan.pull_request import Status, plan_opening, plan_status, plan_update
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.progress import bisection
from mirrorbot.sync.progress.choice import Choice, Refusal, is_outdated, judge, lasting_trouble
from mirrorbot.sync.refs.leftovers import clear_leftovers
from mirrorbot.sync.stored.state import Bisection, State
from mirrorbot.sync.verify.verdicts import wants_commands


@dataclass(frozen=True)
class Ending:
    plan: Plan
    stop: Stop | None = None
    search: Bisection | None = None
    goes_on: bool = False
    """Another round in this run could get further."""
    refusal: Refusal | None = None


def carry_out(writer: Writer, sync: Sync, choice: Choice) -> Ending:
    try:
        if stop := halt(sync) or _awaited_resolver(writer, sync):
            return _halted(writer, sync, stop)
        if has_nothing_to_propose(sync):
            plan = plan_nothing(sync)
            writer.apply(plan.actions)
            return Ending(plan)
        foreseen = _foreseen_wait(writer, sync, choice)
        _propose(writer, sync, foreseen)
        if stop := flaw(sync) or choice.stop or foreseen:
            return _left_standing(writer, sync, stop)
        return _through_the_gate(writer, sync, choice)
    except (RemoteMoved, GitError):
        raise  # The caller tries these again.
    except MirrorbotError as error:
        return Ending(plan_for_error(error), search=sync.state.search)


def as_written(writer: Writer, sync: Sync) -> ForkBranch:
    """Show the branch's markers, proposal and pull request as this writer has left them."""
    fork_branch = sync.seen.fork_branch
    return replace(
        fork_branch,
        markers=fork_branch.markers.with_aliases(sync.upload.aliases).after(writer.refs),
        proposal_tip=writer.refs.get(
            f"refs/heads/{fork_branch.proposal}", fork_branch.proposal_tip
        ),
        pull_requests=(writer.pull_request,) if writer.pull_request else fork_branch.pull_requests,
    )


def _awaited_resolver(writer: Writer, sync: Sync) -> Stop | None:
    candidate, branch = sync.build.candidate, sync.seen.fork_branch.name
    if candidate and candidate.conflicts and wants_commands(writer.connection, branch):
        return Stop(Outcome.WAITING, Cause.COMMAND_PENDING, ("a resolver's command",))
    return None


def _foreseen_wait(writer: Writer, sync: Sync, choice: Choice) -> Stop | None:
    """Find what a pull request will wait for as it opens, so that it can say so from the start."""
    seen, build = sync.seen, sync.build
    opens = sync.description.pull_request and not seen.fork_branch.open_pull_request
    if not (opens and build.lands_by_itself) or isinstance(writer, DryRun):
        return None
    if flaw(sync) or choice.stop or sync.state.search:
        return None
    evidence = foresee(writer.connection, seen.fork_branch, sync.candidate, seen.now)
    return judge(seen, build, evidence, sync.state).stop if evidence else None


def _propose(writer: Writer, sync: Sync, stop: Stop | None) -> None:
    fork, branch = writer.connection.fork, sync.seen.fork_branch.name
    lands, url = sync.build.lands_by_itself and not flaw(sync), fork.endpoint.remote.url
    if lands and fork.listing.default_branch == branch and refuses_checked_out_branch(url):
        raise MirrorbotError(CHECKED_OUT.format(url=url))
    status = _status(writer, sync, stop, int(sync.seen.now)) if stop else None
    actions = (*plan_proposal(sync), *plan_opening(sync, status))
    if actions or lands:
        writer.apply((*clear_leftovers(writer.connection, branch), *actions))


def _through_the_gate(writer: Writer, sync: Sync, choice: Choice) -> Ending:
    connection, seen, search = writer.connection, sync.seen, sync.state.search
    evidence = choice.evidence or _first_evidence(writer, sync)
    gate = judge(seen, sync.build, evidence, sync.state)
    stop = bisection.stop_during(connection.cache, seen, search, sync.build.range.target, gate)
    if not stop and is_outdated(sync.build, evidence):
        stop = Stop(Outcome.HELD, Cause.OUT_OF_DATE)
    if not stop:
        return _landed(writer, sync, choice, evidence, gate.warnings)
    ending = _left_standing(writer, sync, stop)
    acts_on_checks = sync.build.range.later_commits or seen.mirror.bisect
    if stop.outcome is Outcome.PROPOSED and gate.checks and acts_on_checks:
        # It moves on once its checks are over, so a fleet pass must not skip it.
        ending = replace(ending, plan=replace(ending.plan, retry_at=gate.checks.retry_at))
    # A verdict may be known already, and the search need not wait a pass for it.
    is_offered = search and search.finished and not gate.checks  # It stays up for people to see.
    has_news = not choice.evidence and bisection.has_verdict(search, gate) and not is_offered
    is_searched = seen.mirror.bisect and not seen.persons_proposal and (search or stop.is_failure)
    return replace(ending, goes_on=bool(has_news and is_searched))


def _first_evidence(writer: Writer, sync: Sync) -> Evidence:
    fork_branch, build = as_written(writer, sync), sync.build
    is_carried = fork_branch.proposal_tip == sync.candidate.commit
    pull_request = fork_branch.open_pull_request
    matters = build.lands_by_itself or sync.seen.mirror.bisect
    return gather(
        writer.connection,
        fork_branch.name,
        sync.candidate,
        pull_request if is_carried and matters and pull_request and pull_request.number else None,
        attempt=bisection.attempt(sync.state.search, build.range.target),
    )


def _landed(
    writer: Writer, sync: Sync, choice: Choice, evidence: Evidence, warnings: tuple[str, ...]
) -> Ending:
    commits, cache = sync.build.range, writer.connection.cache
    state = State(search=bisection.after_landing(cache, sync.state.search, commits.target))
    writer.apply(plan_update(sync, as_written(writer, sync).open_pull_request, None))
    plan = plan_landing(sync, as_written(writer, sync), evidence.readiness, state)
    try:
        writer.apply(plan.actions)
    except (RemoteMoved, RateLimited):
        raise
    except (TryLater, NeedsPerson) as error:
        if isinstance(error, CannotSign) and sync.seen.mirror.signing_key:
            # The gate has passed, and our own commit is signed.
            pushed = replace(sync.build, candidate=replace(sync.candidate, needs_a_push=True))
            return _landed(writer, replace(sync, build=pushed), choice, evidence, warnings)
        return _refused(writer, sync, evidence, error)
    if lands_through_forge(sync):
        _record_landing(writer, sync, state)
    goes_on = choice.is_pinned and bool(commits.later_commits)
    return Ending(replace(plan, warnings=warnings), search=state.search, goes_on=goes_on)


def _record_landing(writer: Writer, sync: Sync, state: State) -> None:
    connection, fork_branch, candidate = writer.connection, as_written(writer, sync), sync.candidate
    before, after = fork_branch.tip, writer.refs.get(f"refs/heads/{fork_branch.name}")
    try:
        if after and after != candidate.commit:
            connection.fork.fetch_branch(fork_branch.name)
            # The forge lands on whatever the branch has become, which may be newer than we saw.
            landed = connection.cache.commit(after)
            before = before if candidate.style == "rebase" else landed.parents[0]
            if (
                sync.seen.mirror.verify
                and landed.tree != connection.cache.commit(candidate.landed or after).tree
            ):
                writer.warnings.append(
                    f"{fork_branch.name} moved during the landing, so `verify` has not run on the "
                    "result."
                )
        writer.apply([plan_record(sync, fork_branch, before, after or candidate.commit, state)])
    except MirrorbotError as error:
        writer.warnings.append(f"It landed, but a later run has to record that: {error}")


def _refused(writer: Writer, sync: Sync, evidence: Evidence, error: MirrorbotError) -> Ending:
    """Report a landing that the forge or a hook turned down, and see whether a rebuild may help."""
    build, readiness, target = sync.build, evidence.readiness, sync.build.range.target
    is_queued = bool(readiness and readiness.has_merge_queue)
    retry_at = sync.seen.now + SECONDS_BETWEEN_LOOKS
    if isinstance(error, NeedsPerson) and sync.candidate.commit != sync.candidate.landed == target:
        flaky = f"The checks passed when they were tried again; rerun them on {target[:10]} itself."
        stop = Stop(Outcome.HELD, Cause.CHECKS_FAILED, detail=flaky)
    elif isinstance(error, NeedsPerson):
        stop = Stop(Outcome.HELD, Cause.REFUSED, detail=str(error))
    elif is_queued:
        stop = Stop(Outcome.WAITING, Cause.MERGE_QUEUE, ("the merge queue",), retry_at, "forge")
    else:
        awaited = ("the forge to accept the merge",)
        stop = Stop(Outcome.WAITING, Cause.TRY_LATER, awaited, retry_at, "forge", str(error))
    # A forge that will not merge, rebase or sign for us may still take a fast-forward.
    would_rebuild = isinstance(error, NeedsPerson) or sync.candidate.style == "rebase"
    lacks_tip = lands_through_forge(sync) and not build.contains_tip and not is_queued
    is_ours = not sync.seen.persons_proposal
    refusal = None
    if isinstance(error, Outdated) and not is_ours:
        stop = Stop(Outcome.HELD, Cause.OUT_OF_DATE)
    elif isinstance(error, Outdated) or (is_ours and lacks_tip and would_rebuild and build.saved):
        return Ending(plan_for_error(error), goes_on=True, refusal=Refusal.OUTDATED)
    elif is_ours and isinstance(error, NeedsPerson) and build.range.later_commits:
        refusal = Refusal.NEEDS_PERSON
    return replace(_left_standing(writer, sync, stop), goes_on=bool(refusal), refusal=refusal)


def _left_standing(writer: Writer, sync: Sync, stop: Stop) -> Ending:
    seen, fork_branch, head = sync.seen, as_written(writer, sync), sync.candidate.commit
    pull_request = fork_branch.open_pull_request
    stop = within_limit(stop, seen.mirror, pull_request, head, seen.now)
    stop = lasting_trouble(seen, sync.state, stop)
    writer.apply(plan_saving(sync))
    if pull_request:
        since = waiting_since(stop, pull_request, head, seen.now)
        writer.apply(plan_update(sync, pull_request, _status(writer, sync, stop, since)))
    return _ending(sync, stop)


def _halted(writer: Writer, sync: Sync, stop: Stop) -> Ending:
    pull_request = sync.seen.fork_branch.open_pull_request
    if pull_request and stop.cause is not Cause.HOLD_LABEL:
        writer.apply(plan_status(pull_request, _status(writer, sync, stop, 0)))
    return _ending(sync, stop)


def _status(writer: Writer, sync: Sync, stop: Stop, since: int) -> Status:
    text = status_for(stop, sync.seen, sync.build, sync.state, writer.connection.context.config)
    return Status(text, stop.waits, since)


def _ending(sync: Sync, stop: Stop) -> Ending:
    reason = reason_for(stop, sync.seen, sync.build, sync.state)
    plan = Plan(stop.outcome, reason, retry_at=stop.retry_at, cause=stop.cause)
    return Ending(plan, stop, sync.state.search)
