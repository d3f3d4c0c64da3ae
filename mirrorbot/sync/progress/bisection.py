"""Searches upstream's first-parent line for the first commit with which the fork fails.

upstream   A - B - C - D - E - F        Each probe is proposed like any other sync, merged
verdict        ok      x       x        with the fork's patches, and lands if it may. C is
                   ?                    next. The one that is left is tried a second time.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.git.repository import Repository, displayable
from mirrorbot.results import BadCommit, Cause, Outcome
from mirrorbot.sync.build.builder import Build, Builder, build_towards
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.gate.decision import VERIFY, Gate
from mirrorbot.sync.gate.stops import Stop
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.target import LAST_CLEAN
from mirrorbot.sync.stack.content import lacks
from mirrorbot.sync.stored.body import read_record
from mirrorbot.sync.stored.state import Bisection
from mirrorbot.sync.verify.verdicts import CONFIRMATION, verdict_for, wants_commands

_MOST_PATHS = 50
_MOST_FAILURES = 40


@dataclass(frozen=True)
class Step:
    build: Build
    search: Bisection | None
    stop: Stop | None = None


def resume(connection: Connection, seen: Observation) -> Bisection | None:
    """Return the search that earlier runs left, if it still applies."""
    cache, search, fork_branch = connection.cache, seen.state.search, seen.fork_branch
    if not (search and seen.mirror.bisect) or cache.lacking(search.failed):
        return None
    line = _line(cache, seen)
    failed = tuple(commit for commit in search.failed if commit in line)
    suspect = search.first_bad.commit if search.first_bad else search.confirming
    if not failed or (search.finished and suspect not in line):
        return None
    latest = next(iter(fork_branch.pull_requests), None)
    was_closed = (
        latest and latest.state == "closed" and read_record(latest.body).upstream == seen.proposed
    )
    # A probe that someone closed is skipped like any proposal, until upstream moves.
    if not search.finished and (
        seen.persons_proposal or (was_closed and seen.wanted != search.target)
    ):
        return None
    return replace(search, failed=failed, passed=search.passed if search.passed in line else None)


def attempt(search: Bisection | None, target: str) -> str:
    """Name the run of `verify` that is wanted, so that a confirmation ignores the kept verdict."""
    return CONFIRMATION if search and search.confirming == target else ""


def may_land(cache: Repository, seen: Observation, search: Bisection | None, target: str) -> bool:
    """Whether a probe may land. With `to`, nothing short of the target does."""
    return (
        not search or seen.mirror.to in (None, LAST_CLEAN) or cache.contains(target, search.target)
    )


def has_verdict(search: Bisection | None, gate: Gate) -> bool:
    """Whether the proposal has failed, or has passed whatever the search goes by."""
    checks = gate.checks
    if checks and search and not search.checks and not search.finished:
        return checks.cause is not Cause.COMMAND_PENDING
    return not checks or checks.is_failure


def step(
    connection: Connection, seen: Observation, standing: Build, gate: Gate, search: Bisection | None
) -> Step | None:
    """Take in the verdict on the standing proposal. None leaves the choice to the usual rules."""
    checks, target = gate.checks, standing.range.target
    is_probe = search and not search.finished and target not in search.failed
    if search and is_probe and checks and checks.cause is Cause.CHECKS_NEVER_STARTED:
        return next_step(connection, seen, replace(search, skipped=(*search.skipped, target)))
    if not has_verdict(search, gate):
        return Step(standing, search) if search and not search.finished else None
    # A search goes by `verify` or by the forge's checks, whichever failed first.
    by_verify = search and not search.finished and not search.checks
    if checks and checks.is_failure and not (by_verify and checks.cause is Cause.CHECKS_FAILED):
        return _after_failure(connection, seen, standing, checks, search)
    return _after_pass(connection, seen, standing, gate, search) if search else None


def stop_during(
    cache: Repository, seen: Observation, search: Bisection | None, target: str, gate: Gate
) -> Stop | None:
    """Tell what holds a proposal, with the search's news in front. None if it may land."""
    if not search or (not gate.stop and may_land(cache, seen, search, target)):
        return gate.stop
    if not search.finished:
        awaited = gate.checks if gate.checks and not gate.checks.is_failure else None
        waiting = awaited or Stop(Outcome.WAITING, Cause.BISECTING)
        cause = waiting.cause if waiting.cause is Cause.COMMAND_PENDING else Cause.BISECTING
        return replace(waiting, cause=cause, follows_search=True, also=awaited)
    is_mended = not gate.checks and not after_landing(cache, search, target)
    if is_mended or (gate.checks and gate.checks.cause is Cause.COMMAND_PENDING):
        return gate.stop
    has_failed = gate.checks and gate.checks.is_failure
    return Stop(
        Outcome.HELD,
        Cause.CHECKS_FAILED if search.checks else Cause.VERIFY_FAILED,
        search.checks or (VERIFY,),
        retry_at=gate.checks.retry_at if gate.checks else None,
        output=(gate.checks.output if gate.checks else "") or search.output,
        follows_search=True,
        also=None if has_failed else gate.stop,
    )


def after_landing(cache: Repository, search: Bisection | None, target: str) -> Bisection | None:
    """Return the search, unless the fork would have a commit that failed, and so be past it."""
    return None if not search or any(cache.contains(target, c) for c in search.failed) else search


def next_step(
    connection: Connection, seen: Observation, search: Bisection, standing: Build | None = None
) -> Step:
    """Choose the next probe, or what stays open once the search is over."""
    cache, line = connection.cache, _line(connection.cache, seen)
    if search.finished:
        if search.passed and may_land(cache, seen, search, search.passed):
            return Step(Builder(connection, seen, search.passed).build(), search)
        return Step(build_towards(connection, seen), search)
    if stop := _own_tip_stop(connection, seen, search):
        return _without_blame(connection, seen, standing, search, stop)
    while failed := [at for at, commit in enumerate(line) if commit in search.failed]:
        low = line.index(search.passed) + 1 if search.passed else 0
        bad = line[failed[0]]
        if untried := [commit for commit in line[low : failed[0]] if commit not in search.skipped]:
            probe = untried[(len(untried) - 1) // 2]
            build = Builder(connection, seen, probe).build()
            if _can_land(build) or wants_commands(connection, seen.fork_branch.name):
                return Step(build, search)
            search = replace(search, skipped=(*search.skipped, probe))
        elif spoilt := _until_rolled_back(cache, line[failed[0] :]):
            remaining = tuple(commit for commit in search.failed if commit not in spoilt)
            search = replace(search, failed=remaining, skipped=(*search.skipped, *spoilt))
        else:
            builder = Builder(connection, seen, bad)
            build = builder.build_again() if search.checks else builder.build()
            return Step(build, replace(search, confirming=bad, suspects=failed[0] - low + 1))
    return Step(build_towards(connection, seen), None)


def _after_failure(
    connection: Connection,
    seen: Observation,
    standing: Build,
    failure: Stop,
    search: Bisection | None,
) -> Step:
    target = standing.range.target
    if not search:
        checks = failure.names if failure.cause is Cause.CHECKS_FAILED else ()
        return next_step(connection, seen, Bisection(target, (target,), checks), standing)
    if target == search.passed:  # It passed `verify`, and has now failed the forge's checks.
        return _after_failure(connection, seen, standing, failure, None)
    failed = (*dict.fromkeys((*search.failed, target)),)
    is_current = failure.cause is Cause.VERIFY_FAILED or not seen.has_moved
    onto = seen.fork_branch.tip if is_current else None
    search = replace(search, failed=failed[-_MOST_FAILURES:], failed_onto=onto)
    if search.finished and _may_be_mended(connection.cache, seen, standing, search):
        search = replace(search, finished=False, first_bad=None, confirming=None)
    if not search.finished and search.confirming == target:
        if stop := _own_tip_stop(connection, seen, search):
            return _without_blame(connection, seen, standing, search, stop)
        first_bad = (
            _blame(connection.cache, seen, target, failure) if search.suspects == 1 else None
        )
        search = replace(
            search,
            finished=True,
            first_bad=first_bad,
            output=failure.output,
            own_commits=standing.range.work.count,
        )
    if not search.finished:
        return next_step(connection, seen, search, standing)
    has_passing = search.passed and may_land(connection.cache, seen, search, search.passed)
    if not has_passing and seen.wanted in search.failed and not seen.has_moved:
        return Step(standing, search)
    return next_step(connection, seen, search)


def _after_pass(
    connection: Connection, seen: Observation, standing: Build, gate: Gate, search: Bisection
) -> Step | None:
    cache, target = connection.cache, standing.range.target
    if search.finished and not after_landing(cache, search, target):
        return None  # Upstream has mended it.
    if not search.finished:
        failed = tuple(commit for commit in search.failed if not cache.contains(target, commit))
        if not failed:
            return Step(standing, None)  # The failure did not repeat.
        search = replace(search, failed=failed, passed=target, confirming=None)
    is_landing = not gate.stop or gate.stop.waits == "forge"
    if is_landing and may_land(cache, seen, search, target):
        return Step(standing, search)
    if not search.finished:
        return next_step(connection, seen, search, standing)
    is_tried = seen.wanted in search.failed and search.failed_onto == seen.fork_branch.tip
    if gate.reviewed or (is_tried and not (seen.consent.redo and not search.checks)):
        return Step(standing, search)
    newest = build_towards(connection, seen)
    if not (_can_land(newest) and newest.candidate and newest.candidate.landed):
        return Step(standing, search)
    if not search.checks:  # `verify` can judge it without taking the open proposal's place.
        verdict = verdict_for(connection, seen.fork_branch.name, newest.candidate.landed)
        is_news = verdict and (verdict.passed or _may_be_mended(cache, seen, newest, search))
        return Step(newest if is_news else standing, search)
    return Step(newest, search)


def _may_be_mended(cache: Repository, seen: Observation, failing: Build, search: Bisection) -> bool:
    """Whether the commit that was named may no longer be why this build fails."""
    line, target = _line(cache, seen), failing.range.target
    if search.confirming not in line or target not in line:
        return False
    since = line[line.index(search.confirming) : line.index(target) + 1]
    # The forge's checks take passes, which a busy fork would spend on confirming the same commit.
    was_worked_on = not search.checks and failing.range.work.count != search.own_commits
    return was_worked_on or bool(since and _until_rolled_back(cache, since))


def _can_land(build: Build) -> bool:
    return bool(build.candidate and build.candidate.landed and not build.candidate.obstacle)


def _without_blame(
    connection: Connection, seen: Observation, standing: Build | None, search: Bisection, stop: Stop
) -> Step:
    """Wait for the verdict on the fork's own tip or, if that fails, follow upstream meanwhile."""
    is_waiting = stop.outcome is Outcome.WAITING
    if not standing or (not is_waiting and (standing.range.later_commits or seen.has_moved)):
        standing = build_towards(connection, seen)
    return Step(standing, search if is_waiting else None, stop)


def _own_tip_stop(connection: Connection, seen: Observation, search: Bisection) -> Stop | None:
    """Find out whether the fork fails without upstream's help. A forge's silence stops nothing."""
    branch, tip, forge = seen.fork_branch.name, seen.fork_branch.tip, connection.fork.endpoint.forge
    if search.checks:
        failing = forge.checks(tip, branch).failing if forge else ()
        names = tuple(check for check in search.checks if check in failing)
        return Stop(Outcome.HELD, Cause.FORK_FAILS_TOO, names) if names else None
    verdict = verdict_for(connection, branch, tip) if seen.mirror.verify else None
    if verdict is None:
        return Stop(Outcome.WAITING, Cause.COMMAND_PENDING, (VERIFY,))
    if verdict.passed:
        return None
    return Stop(Outcome.HELD, Cause.FORK_FAILS_TOO, (VERIFY,), output=verdict.output)


def _line(cache: Repository, seen: Observation) -> list[str]:
    """List upstream's first-parent commits that the fork lacks, oldest first."""
    return cache.shas("--first-parent", "--reverse", seen.wanted, f"^{seen.fork_branch.view}")


def _until_rolled_back(cache: Repository, line: list[str]) -> list[str]:
    """List the commits that hold the first one's change, if the last no longer does."""
    commit = cache.commit(line[0])

    def is_reverted_in(later: str) -> bool:
        return lacks(cache, cache.commit(later).tree, commit)

    return line[: bisect_left(line, True, key=is_reverted_in)] if is_reverted_in(line[-1]) else []


def _blame(cache: Repository, seen: Observation, sha: str, failure: Stop) -> BadCommit:
    commit = cache.commit(sha)
    identity = identify(commit.message, seen.mirror.changelog.origin_labels)
    paths = sorted(map(displayable, cache.paths_by_commit([commit])[sha]))
    return BadCommit(
        sha,
        identity.title or commit.title,
        ", ".join(failure.names[:5]),
        identity.pull_request,
        tuple(paths[:_MOST_PATHS]),
    )
