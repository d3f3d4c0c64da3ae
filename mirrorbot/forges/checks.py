"""Sorts CI results into what passed, what is pending and what failed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mirrorbot.forges.protocol import Readiness

Status = Literal["passed", "skipped", "pending", "failing"]
_STATUSES: dict[str, Status] = {
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "pending": "pending",
}


class CheckResult(NamedTuple):
    name: str
    status: Status


def status_of(state: str) -> Status:
    """Translate a forge's word for a result. One that we do not know is never green."""
    return _STATUSES.get(state, "failing")


def tally(checks: Sequence[CheckResult]) -> Readiness:
    """Sort checks by result. Two workflows may use one name, and then the worse result counts."""

    def names(status: Status) -> set[str]:
        return {check.name for check in checks if check.status == status}

    failing = names("failing")
    pending = names("pending") - failing
    passed = (names("passed") | names("skipped")) - pending - failing
    return Readiness(
        passed=tuple(sorted(passed)),
        pending=tuple(sorted(pending)),
        failing=tuple(sorted(failing)),
        skipped=tuple(sorted(passed - names("passed"))),
    )
