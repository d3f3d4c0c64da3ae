"""Picks what to show of a changelog when there is no room for all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import groupby
from operator import attrgetter

from mirrorbot.changelog.file_roles import is_workflow, ships_nothing
from mirrorbot.changelog.model import URGENT_KINDS, Area, Change, Changelog, FoldedGroup, Highlight
from mirrorbot.changelog.summary.statuses import status_prefix
from mirrorbot.changelog.summary.totals import count_rolled_back, folded_commit_counts

# Each reason's heading, and its share of the lines.
_REASONS = {
    "touches-fork": ("Touches files that the fork has modified", 6),
    "breaking": ("Breaking changes and removals", 4),
    "security": ("Security fixes", 4),
    "rollback": ("Rollbacks of earlier work", 3),
    "watched": ("Watched paths and words", 4),
    "deprecation": ("Deprecations", 2),
    "release-note": ("Release notes", 2),
    "workflow": ("Changed workflows", 1),
    "dependency": ("Dependency pins", 1),
}
# Spare lines serve the areas better than a long list of one minor reason.
_MOST_LINES_PER_SHARE = 4
_EVERYDAY = ("workflow", "dependency")
_FEWEST_EVERYDAY_LINES = 2
_FORK_SHARE = 10
_NOTED_SHARE = 4
_FEATURE_SHARE = 2


@dataclass(frozen=True)
class HighlightGroup:
    reason: str
    heading: str
    total: int
    shown: list[Highlight]


@dataclass(frozen=True)
class AreaOutline:
    name: str
    total: int
    rolled_back: int
    shown: list[Change]


@dataclass(frozen=True)
class Remainder:
    """What is summed up in one line: some areas and their changes, or groups and their commits."""

    groups: int
    total: int

    def __bool__(self) -> bool:
        return self.groups > 0


@dataclass(frozen=True)
class Outline:
    highlights: list[HighlightGroup]
    areas: list[AreaOutline]
    more_areas: Remainder
    muted: Remainder
    routine: list[tuple[FoldedGroup, int]]
    """Each folded group with the number of commits that it accounts for."""
    more_routine: Remainder
    routine_total: int
    total: int
    left_out: int
    """Changes outside muted areas that are not listed."""


class Outliner:
    """Makes outlines of many sizes cheaply, by counting once. A limit of None means no limit.

    `urgent` lines come on top of `highlights`, for breaks, security fixes and deprecations.
    """

    def __init__(
        self,
        changelog: Changelog,
        *,
        highlights: int | None = None,
        areas: int | None = None,
        folded: int | None = None,
        urgent: int = 0,
    ) -> None:
        self._highlights = _group_highlights(changelog.highlights, highlights, urgent)
        self._muted = _sum_areas([area for area in changelog.areas if area.muted])
        audible = [area for area in changelog.areas if not area.muted]
        self._areas = audible[:areas]
        self._more_areas = _sum_areas(audible[len(self._areas) :])
        self._rolled_back = [count_rolled_back(area.changes) for area in self._areas]
        self.listable = _sum_areas(audible).total
        counts = folded_commit_counts(changelog.areas, changelog.folded)
        routine = sorted(zip(changelog.folded, counts, strict=True), key=lambda pair: -pair[1])
        self._routine = routine[:folded]
        rest = [count for _, count in routine[len(self._routine) :]]
        self._more_routine = Remainder(len(rest), sum(rest))
        self._routine_total = sum(counts)

    def outline(self, changes: int | None = None, *, repeat_highlights: bool = True) -> Outline:
        candidates = [area.changes for area in self._areas]
        if changes is not None and changes < self.listable:
            if not repeat_highlights:
                candidates = self._without_highlights(candidates, changes)
            candidates = _share_changes(candidates, changes)
        return Outline(
            highlights=self._highlights,
            areas=[
                AreaOutline(area.name, len(area.changes), undone, shown)
                for area, undone, shown in zip(
                    self._areas, self._rolled_back, candidates, strict=True
                )
            ],
            more_areas=self._more_areas,
            muted=self._muted,
            routine=self._routine,
            more_routine=self._more_routine,
            routine_total=self._routine_total,
            total=self.listable + self._muted.total,
            left_out=self.listable - sum(map(len, candidates)),
        )

    def _without_highlights(self, areas: list[list[Change]], limit: int) -> list[list[Change]]:
        shown = {_identity(item) for group in self._highlights for item in group.shown}
        return [
            [change for change in changes[: limit + len(shown)] if _identity(change) not in shown]
            for changes in areas
        ]


def outline(
    changelog: Changelog,
    *,
    changes: int | None = None,
    highlights: int | None = None,
    areas: int | None = None,
    folded: int | None = None,
    urgent: int = 0,
) -> Outline:
    """An outline with at most so many of each. Changes that are not highlighted get the room."""
    outliner = Outliner(changelog, highlights=highlights, areas=areas, folded=folded, urgent=urgent)
    return outliner.outline(changes, repeat_highlights=False)


def _identity(item: Change | Highlight) -> tuple[str, ...]:
    prefix = status_prefix(item) if isinstance(item, Change) else ""
    return (prefix + item.title, *item.commits[:1])


def _sum_areas(areas: Sequence[Area]) -> Remainder:
    return Remainder(len(areas), sum(len(area.changes) for area in areas))


def _share_changes(areas: list[list[Change]], limit: int) -> list[list[Change]]:
    """Share out the lines by rank. Within a rank, each area gets one, then bigger areas more."""
    told: set[str] = set()
    turns = (
        (_rank(change, told), place / len(changes) ** 0.5 / _share(change), index, place)
        for index, changes in enumerate(areas if limit else ())
        for place, change in enumerate(changes[:limit])
    )
    shown: list[list[Change]] = [[] for _ in areas]
    for index, place in sorted(turn[2:] for turn in nsmallest(limit, turns)):
        shown[index].append(areas[index][place])
    return shown


def _rank(change: Change, told: set[str]) -> int:
    """Rank a change: first the features that upstream announces, last documents and tests."""
    if change.status == "rolled-back":
        return 3
    for note in change.notes:
        is_feature = "feature" in note.kinds
        is_news = is_feature or (note.headline and note.kinds in ((), ("improvement",)))
        if is_news and not note.about_other_work and note.text not in told:
            told.add(note.text or note.path)
            return -1 if is_feature and note.headline else 0
    paths = [path for path in change.paths if not is_workflow(path)]
    is_minor = (
        change.kind in ("docs", "test") or ships_nothing(paths) or (change.paths and not paths)
    )
    return 2 if is_minor and not change.touches_fork else 1


def _share(change: Change) -> int:
    if change.touches_fork:
        return _FORK_SHARE
    return _NOTED_SHARE if change.notes else _FEATURE_SHARE if change.kind == "feature" else 1


def _share_highlights(sizes: dict[str, int], limit: int, urgent: int) -> list[str]:
    """The reason of each line. Workflows and pins get none while anything else goes without."""
    turns = sorted(
        (place / _REASONS[reason][1], index, reason)
        for index, (reason, size) in enumerate(sizes.items())
        for place in range(min(size, limit + urgent))
        if reason in URGENT_KINDS or place < _REASONS[reason][1] * _MOST_LINES_PER_SHARE
    )
    weighty = [reason for *_, reason in turns if reason not in _EVERYDAY]
    everyday = [reason for *_, reason in turns if reason in _EVERYDAY]
    pressing = [reason for reason in weighty[limit:] if reason in URGENT_KINDS]
    spare = max(limit - len(weighty), _FEWEST_EVERYDAY_LINES)
    return (weighty[:limit] + pressing + everyday[:spare])[: limit + urgent]


def _group_highlights(
    highlights: Sequence[Highlight], limit: int | None, urgent: int
) -> list[HighlightGroup]:
    groups = [(reason, list(items)) for reason, items in groupby(highlights, attrgetter("reason"))]
    taken = _share_highlights({reason: len(items) for reason, items in groups}, limit or 0, urgent)
    seen: set[tuple[str, ...]] = set()
    result = []
    for reason, items in groups:
        # A change may have several reasons; a scarce line goes to one not yet shown.
        count = len(items) if limit is None else taken.count(reason)
        shown = nsmallest(count, items, key=lambda item: _identity(item) in seen)
        seen.update(map(_identity, shown))
        result.append(HighlightGroup(reason, _REASONS[reason][0], len(items), shown))
    return result
