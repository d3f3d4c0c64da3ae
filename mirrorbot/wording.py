"""Numbers, lists and lengths of time as a sentence holds them."""

from collections.abc import Sequence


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


def span(seconds: float) -> str:
    """A length of time in the largest unit of which it holds two: `3 days`, `40 hours`."""
    units = (("day", 24 * 3600), ("hour", 3600), ("minute", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("second", 1))
    return counted(max(int(seconds // length), 0), unit)
