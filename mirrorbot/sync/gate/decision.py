"""Decides from the evidence alone whether a proposal may land."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mirrorbot.forges.protocol import PullRequest, Readiness
from mirrorbot.results import Cause, Outcome, Trust
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.gate.evidence import Evidence
from mirrorbot.sync.gate.stops import Stop
from mirrorbot.sync.stored.body import read_record

SECONDS_BETWEEN_LOOKS = 300
VERIFY = "verify"


@dataclass(frozen=True)
class Gate:
    stop: Stop | None
    """None if the proposal may land now."""
    checks: Stop | None = None
    """What the checks and `verify` say, whatever else is in the way. None once they pass."""
    reviewed: bool = False
    warnings: tuple[str, ...] = ()


def decide(
    mirror: Mirror,
    candidate: Candidate,
    evidence: Evidence,
    now: float,
    *,
    lands_by_itself: bool,
    also_required: Sequence[str] = (),
) -> Gate:
    readiness = evidence.readiness or Readiness()
    readiness = replace(
        readiness, required=(*dict.fromkeys((*readiness.required, *also_required)),)
    )
    verify = _verify(mirror, evidence)
    checks = _checks(mirror, readiness, evidence, now)
    grace = _grace(mirror, readiness, evidence, now)
    unreviewed = _resolutions(mirror, candidate, evidence)
    failure = next((stop for stop in (verify, checks) if stop and stop.is_failure), None)
    # In the order in which they are told. What only a person can do is never told as a wait.
    stops: tuple[Stop | None, ...]
    if not lands_by_itself:
        cause = Cause.RESOLUTIONS_NEED_REVIEW if candidate.stops else Cause.NEEDS_MERGE
        stops = (verify, Stop(Outcome.PROPOSED, cause, ("a person to merge it",), also=failure))
    elif mirror.resolutions == "land-checked":
        stops = (failure, verify, checks, _people(readiness), grace, unreviewed)
    else:
        stops = (failure, verify, unreviewed, checks, _people(readiness), grace)
    stop = next(filter(None, (*stops, _forge(readiness, now))), None)
    warnings = () if stop else _warnings(mirror, readiness, evidence)
    return Gate(stop, failure or verify or checks or grace, readiness.reviewed, warnings)


def waiting_since(stop: Stop, pull_request: PullRequest | None, head: str, now: float) -> int:
    """Tell since when this head has waited for the same kind of thing without a break."""
    record = read_record(pull_request.body if pull_request else "")
    if record.head != head or record.waits not in ("", stop.waits):
        return int(now)
    return min(record.waited or record.since or int(now), int(now))


def within_limit(
    stop: Stop, mirror: Mirror, pull_request: PullRequest | None, head: str, now: float
) -> Stop:
    """Turn a wait that has outlasted `wait_limit` into a hold."""
    waited = now - waiting_since(stop, pull_request, head, now)
    if stop.waits == "other" or waited < mirror.wait_limit.total_seconds():
        return stop
    return Stop(Outcome.HELD, Cause.WAIT_LIMIT, stop.awaited, waits=stop.waits)


def _verify(mirror: Mirror, evidence: Evidence) -> Stop | None:
    if not mirror.verify or (evidence.verdict and evidence.verdict.passed):
        return None
    if evidence.verdict:
        return Stop(Outcome.HELD, Cause.VERIFY_FAILED, (VERIFY,), output=evidence.verdict.output)
    return Stop(Outcome.WAITING, Cause.COMMAND_PENDING, (VERIFY,))


def _checks(mirror: Mirror, readiness: Readiness, evidence: Evidence, now: float) -> Stop | None:
    def decisive(checks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(c for c in checks if c in readiness.required or not mirror.merge_unstable)

    started = {*readiness.passed, *readiness.pending, *readiness.failing}
    absent = tuple(check for check in readiness.required if check not in started)
    grace_ends = evidence.proposed_at + mirror.check_grace.total_seconds()
    if failing := decisive(readiness.failing):
        return Stop(Outcome.HELD, Cause.CHECKS_FAILED, failing)
    if pending := decisive(readiness.pending):
        names = tuple(sorted({*pending, *absent}))
        retry_at = now + SECONDS_BETWEEN_LOOKS
        return Stop(Outcome.WAITING, Cause.CHECKS_PENDING, names, retry_at, "checks")
    if absent and now < grace_ends:
        return Stop(Outcome.WAITING, Cause.CHECKS_EXPECTED, absent, grace_ends, "checks")
    return Stop(Outcome.HELD, Cause.CHECKS_NEVER_STARTED, absent) if absent else None


def _grace(mirror: Mirror, readiness: Readiness, evidence: Evidence, now: float) -> Stop | None:
    grace_ends = evidence.proposed_at + mirror.check_grace.total_seconds()
    if _is_unchecked(mirror, readiness) and now < grace_ends and not evidence.skips_ci:
        return Stop(Outcome.WAITING, Cause.CHECKS_EXPECTED, (), grace_ends, "checks")
    return None


def _resolutions(mirror: Mirror, candidate: Candidate, evidence: Evidence) -> Stop | None:
    trusts = {stop.resolution.trust for stop in candidate.stops.values() if stop.resolution}
    readiness = evidence.readiness or Readiness()
    was_checked = bool(evidence.verdict or set(readiness.passed) - set(readiness.skipped))
    allowed: set[Trust] = set()
    if mirror.resolutions in ("land-sure", "land-checked"):
        allowed.add(Trust.SURE)
    if mirror.resolutions == "land-checked" and was_checked:
        allowed.add(Trust.REVIEW)
    if trusts <= allowed:
        return None
    return Stop(Outcome.HELD, Cause.RESOLUTIONS_NEED_REVIEW, ("a person to merge it",))


def _people(readiness: Readiness) -> Stop | None:
    return (
        Stop(Outcome.HELD, Cause.NEEDS_REVIEW, readiness.blockers) if readiness.blockers else None
    )


def _forge(readiness: Readiness, now: float) -> Stop | None:
    if not readiness.awaiting:
        return None
    cause = Cause.MERGE_QUEUE if readiness.has_merge_queue else Cause.TRY_LATER
    return Stop(Outcome.WAITING, cause, readiness.awaiting, now + SECONDS_BETWEEN_LOOKS, "forge")


def _is_unchecked(mirror: Mirror, readiness: Readiness) -> bool:
    started = readiness.passed or readiness.pending or readiness.failing
    return readiness.expects_checks and not started and not mirror.merge_unstable


def _warnings(mirror: Mirror, readiness: Readiness, evidence: Evidence) -> tuple[str, ...]:
    if not _is_unchecked(mirror, readiness):
        return ()
    if evidence.skips_ci:
        return ("The proposal's last commit says [skip ci], so it landed unchecked.",)
    return ("No check started within the grace period, so the proposal landed unchecked.",)
