"""Sorts CI results and reviews into what passed, what is pending and what is in the way."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from mirrorbot.forges.protocol import Forge, Readiness

Verdict = Literal["passed", "pending", "failing"]
DRAFT = "someone to mark the draft as ready for review"
_PROPOSALS_ASKED = 2


class Check(NamedTuple):
    name: str
    verdict: Verdict


def status_verdict(state: str) -> Verdict:
    """A state that we do not know is never green."""
    if state in ("success", "neutral", "skipped"):
        return "passed"
    return "pending" if state == "pending" else "failing"


def tally(checks: Sequence[Check]) -> Readiness:
    """Two workflows may use one name, and then the worse result counts."""

    def names(verdict: Verdict) -> set[str]:
        return {check.name for check in checks if check.verdict == verdict}

    failing = names("failing")
    pending = names("pending") - failing
    passed = names("passed") - pending - failing
    return Readiness(tuple(sorted(passed)), tuple(sorted(pending)), tuple(sorted(failing)))


def earlier_commits(forge: Forge, head: str, base: str, base_tip: str) -> Iterator[str]:
    """Where CI would have left results, if the fork has any. The cheapest to ask about is first."""
    yield base_tip
    merged = [pull for pull in forge.pull_requests(head, base) if pull.state == "merged"]
    yield from (pull.head_commit for pull in merged[:_PROPOSALS_ASKED])


def review_blockers(reviews: Iterable[tuple[str, bool | None]], required: int) -> list[str]:
    """Each review is a name and True (approves), False (objects) or None (dismissed), in order."""
    latest = dict(reviews)
    blockers = [f"the changes requested by {who}" for who, ok in latest.items() if ok is False]
    missing = required - sum(ok is True for ok in latest.values())
    if missing > 0:
        blockers.append("an approving review" if missing == 1 else f"{missing} approving reviews")
    return blockers
