"""Picks the lines of a digest's sections, so that it stays short and says nothing twice."""

from collections.abc import Sequence
from dataclasses import replace

from mirrorbot.changelog.model import URGENT_KINDS, Change, Changelog, Highlight
from mirrorbot.render.digest_views import Section
from mirrorbot.render.outline import Outline, outline

# Lines for one upstream. Several upstreams share twice as many.
_HIGHLIGHT_LINES = 6
_CHANGE_LINES, _THREAD_CHANGE_LINES = 6, 30
_AREAS_NAMED, _THREAD_AREAS_NAMED = 8, 30
# A digest of few changes lists them all.
_LISTED_IN_FULL = 15
# Security fixes come on top of the other lines, up to this many.
_MOST_SECURITY_FIXES = 10
# A change with several reasons is listed once, under the first of these that it has.
_WEIGHTIEST = ("security", "breaking")
_ALSO = {
    "touches-fork": "touches the fork's {detail}",
    "breaking": "also a breaking change",
    "rollback": "also a rollback of earlier work",
    "watched": "watched: {detail}",
    "deprecation": "also a deprecation",
    "release-note": "{detail}",
}

Outlined = list[tuple[Section, Outline | None]]


def short_outlines(sections: Sequence[Section], *, for_thread: bool = False) -> Outlined:
    sharers = max(sum(section.changelog is not None for section in sections) / 2, 1)
    changes = _THREAD_CHANGE_LINES if for_thread else _CHANGE_LINES
    areas = _THREAD_AREAS_NAMED if for_thread else _AREAS_NAMED

    def shown(whole: Changelog) -> Outline:
        changelog = _each_highlight_once(whole)
        few = len(changelog.changes) <= _LISTED_IN_FULL / sharers
        highlights = max(int(_HIGHLIGHT_LINES / sharers), 2)
        # No ordinary change gets a line while a break or a deprecation goes without.
        urgent = min(_urgent_left_out(changelog, highlights), int(_CHANGE_LINES / sharers))
        picked = outline(
            changelog,
            changes=max(len(changelog.changes) if few else 0, int(changes / sharers) - urgent),
            highlights=highlights,
            urgent=urgent,
            areas=None if few else max(int(areas / sharers), 3),
            folded=0,
        )
        fixes = [item for item in changelog.highlights if item.reason == "security"]
        fixes = fixes[: max(int(_MOST_SECURITY_FIXES / sharers), 2)]
        groups = [
            replace(g, shown=fixes) if g.reason == "security" else g for g in picked.highlights
        ]
        return _without_repeats(replace(picked, highlights=groups))

    return [(s, shown(s.changelog) if s.changelog else None) for s in sections]


def full_outlines(sections: Sequence[Section]) -> Outlined:
    """Every change and routine group, muted areas included."""

    def shown(changelog: Changelog) -> Outline:
        areas = [replace(area, muted=False) for area in changelog.areas]
        return _without_repeats(outline(_each_highlight_once(replace(changelog, areas=areas))))

    return [(s, shown(s.changelog) if s.changelog else None) for s in sections]


def _urgent_left_out(changelog: Changelog, lines: int) -> int:
    groups = outline(changelog, changes=0, highlights=lines).highlights
    return sum(group.total - len(group.shown) for group in groups if group.reason in URGENT_KINDS)


def _each_highlight_once(changelog: Changelog) -> Changelog:
    by_change: dict[tuple[str, ...], list[Highlight]] = {}
    for item in changelog.highlights:
        by_change.setdefault((item.title, *item.commits), []).append(item)
    kept = {}
    for items in by_change.values():
        first = min(items, key=lambda item: [item.reason != each for each in _WEIGHTIEST])
        also = [
            _ALSO[item.reason].format(detail=item.detail)
            for item in items
            if item is not first and item.reason in _ALSO
        ]
        kept[id(first)] = replace(
            first, detail="; ".join(filter(None, dict.fromkeys([first.detail, *also])))
        )
    return replace(
        changelog, highlights=[kept[id(i)] for i in changelog.highlights if id(i) in kept]
    )


def _without_repeats(picked: Outline) -> Outline:
    """Drop headings without a line, and highlighted changes from under their areas."""
    titles: dict[tuple[str, ...], list[str]] = {}
    for item in (item for group in picked.highlights for item in group.shown):
        titles.setdefault(tuple(item.commits), []).append(item.title)

    def is_new(change: Change) -> bool:
        return not any(change.title in title for title in titles.get(tuple(change.commits), ()))

    areas = [replace(area, shown=list(filter(is_new, area.shown))) for area in picked.areas]
    return replace(picked, areas=areas, highlights=[g for g in picked.highlights if g.shown])
