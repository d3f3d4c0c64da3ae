"""The built-in rules. Each settles what it understands and declines the rest.

To add one, write a `HunkRule` in a module here, and give it a line in `_LINE_RULES`.
"""

from pkgutil import resolve_name

from mirrorbot.merging.partly_resolved import HunkRule

_LINE_RULES = (
    "insertions:insertions",
    "word_edits:same_edits",
    "adjacent_edits:adjacent_edits",
    "word_edits:upstreams_version",
)


def line_rules() -> list[HunkRule]:
    """The rules that go by a hunk's lines alone, in the order in which they are tried."""
    return [resolve_name(f"{__name__}.{name}") for name in _LINE_RULES]
