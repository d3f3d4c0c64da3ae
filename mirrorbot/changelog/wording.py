"""Numbers, lists and titles as a sentence holds them."""

import re
from collections.abc import Sequence

from mirrorbot.changelog.model import Change

_SAYS_ROLLBACK = r"(?i)\W*(?:automated (?:\w+ )?)?(?:revert|roll(?:ing|ed)?[ -]?back|undo)"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 change`, `1,644 changes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], limit: int | None = None) -> str:
    """`a, b and c`, or `a, b and 7 more` past the limit."""
    shown = list(items[:limit])
    if len(items) > len(shown):
        shown.append(f"{len(items) - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clip(text: str, length: int) -> str:
    """At most `length` characters, cut between words where there is a break nearby."""
    if len(text) <= length:
        return text
    kept = text[: length - 1]
    last_break = kept.rfind(" ", length * 3 // 4)
    return (kept[:last_break] if last_break > 0 else kept).rstrip(" ,;:") + "…"


def status_prefix(change: Change) -> str:
    """Goes before the title of work that was undone, so that it never reads as shipped."""
    if change.status == "rolled-back":
        return "Rolled back, not shipped: "
    if change.status == "rollback" and not re.match(_SAYS_ROLLBACK, change.title):
        return "Rollback of: "
    return ""


def span(seconds: float) -> str:
    """A length of time in the largest unit of which it holds two: `3 days`, `40 hours`."""
    units = (("day", 24 * 3600), ("hour", 3600), ("minute", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("second", 1))
    return counted(max(int(seconds // length), 0), unit)
