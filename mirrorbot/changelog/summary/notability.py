"""How much a change is worth a line, when only a few can be shown."""

from mirrorbot.changelog.model import Change
from mirrorbot.changelog.summary.highlights import Reasons

_REASON_POINTS = {
    "touches-fork": 1000,
    "breaking": 100,
    "security": 100,
    "rollback": 60,
    "watched": 60,
    "deprecation": 30,
    "release-note": 30,
}
# Upstream has judged better than any rule here what its users care about.
_NOTE_POINTS = {"feature": 28, "improvement": 16, "fix": 10, "internal": 0}
_OTHER_NOTE_POINTS = 12
_HEADLINE_POINTS = 20
ANNOUNCED_POINTS = 108
"""Of a note whose change was not found: after those that have a change and a note."""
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
    "internal": -8,
}
_MINOR_WORDS = frozenset(
    """
    benchmark benchmarks build cleanup comment comments dead dependencies dependency deps doc docs
    docstring docstrings documentation flaky format formatting helper import imports include
    indentation internal lint linter message messages minor missing nit obsolete pylint readme
    skip small some spelling stub style temporarily temporary test testing tests todo tweak typo
    typos unnecessary unused warning warnings whitespace wip yet
    annotations changelog mypy pyrefly pyright pytype ruff stubs suppressions typing
    """.split()  # noqa: SIM905
)
_MAJOR_WORDS = frozenset(
    """
    api apis crash deadlock default faster hang introduce introduces leak new performance public
    race regression segfault speed speedup support supports
    """.split()  # noqa: SIM905
)
_MINOR_POINTS = -9
_MAJOR_POINTS = 3
_EXPLAINED_POINTS = 2
_EXPLAINED_LENGTH = 80
_MOST_FILES_COUNTED = 16


def notability(change: Change, reasons: Reasons) -> int:
    """Score a change: by its reasons and notes, then its kind, its words and its size."""
    if change.status == "rolled-back":
        return -1000
    points = _KIND_POINTS.get(change.kind, 0)
    points += min(len(change.paths), _MOST_FILES_COUNTED).bit_length()
    words = change.title.lower().rstrip(".").split()
    says_little = change.described_by_paths or len(words) < 3
    if change.tags:
        words += map(str.lower, change.tags)
    if says_little or not _MINOR_WORDS.isdisjoint(words):
        points += _MINOR_POINTS
    elif not _MAJOR_WORDS.isdisjoint(words):
        points += _MAJOR_POINTS
    if len(change.body) > _EXPLAINED_LENGTH:
        points += _EXPLAINED_POINTS
    if change.notes and not (note := change.notes[0]).about_other_work:
        points += _NOTE_POINTS.get(note.kinds[0] if note.kinds else "", _OTHER_NOTE_POINTS)
        points += _HEADLINE_POINTS if note.headline else 0
    for reason in reasons:
        points += _REASON_POINTS.get(reason, 0)
    return points
