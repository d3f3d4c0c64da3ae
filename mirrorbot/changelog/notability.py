"""How much a change is worth a line, when only a few can be shown."""

from mirrorbot.changelog.highlights import Reasons
from mirrorbot.changelog.model import Change

_REASON_POINTS = {
    "touches-fork": 1000,
    "breaking": 100,
    "security": 100,
    "rollback": 60,
    "watched": 60,
    "deprecation": 30,
    "release-note": 30,
}
_KIND_POINTS = {
    "feature": 6,
    "performance": 5,
    "fix": 2,
    "revert": -2,
    "refactor": -5,
    "build": -5,
    "docs": -6,
    "test": -8,
    "chore": -8,
    "internal": -12,
}


def notability(change: Change, reasons: Reasons) -> int:
    if change.status == "rolled-back":
        return -1000
    points = _KIND_POINTS.get(change.kind, 0) + min(len(change.paths), 16).bit_length()
    for reason in reasons:
        points += _REASON_POINTS.get(reason, 0)
    return points
