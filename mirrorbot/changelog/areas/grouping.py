"""From changes to areas: learn the project's habits, place each change, balance the result."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from mirrorbot.changelog.areas.activity import Activity, SampledChange
from mirrorbot.changelog.areas.area_map import AreaMap, Placement, Region
from mirrorbot.changelog.areas.balance import Members, balance
from mirrorbot.changelog.areas.entries import place_entries
from mirrorbot.changelog.areas.layout import BUILD, CODE, DEPENDENCIES, FileGroups, deciding, spread
from mirrorbot.changelog.areas.matching import aliases_of
from mirrorbot.changelog.areas.names import Spelling, fit, fold, tag_keys
from mirrorbot.changelog.areas.overrides import Overrides
from mirrorbot.changelog.areas.placing import Placer
from mirrorbot.changelog.file_roles import lists_dependencies, upgraded_package
from mirrorbot.changelog.model import OTHER_AREA, Area, Change, ChangelogOptions

SAMPLE_COMMITS = 1500
"""A shorter range should be topped up to this many commits with the ones before it."""
_LARGEST_SAMPLE = 3000
_MOST_BATCH_FILES = 600


def group_into_areas(
    changes: Sequence[Change],
    *,
    earlier: Sequence[Activity] = (),
    batch_paths: Mapping[str, Sequence[str]] | None = None,
    options: ChangelogOptions | None = None,
) -> list[Area]:
    """Set each change's area, and return the areas: largest first, `Other` last.

    `batch_paths` gives the files of each batch commit, whose entries have none of their own.
    """
    options = options or ChangelogOptions()
    batches = {sha: spread(paths, _MOST_BATCH_FILES) for sha, paths in (batch_paths or {}).items()}
    muted = {fold(fit(name)) for name in options.mute}
    file_groups = FileGroups()

    sample = [
        *(Activity(c.tags, c.paths, c.title) for c in _sample(changes)),
        *(Activity((), paths) for paths in batches.values()),
        *earlier,
    ]
    work = [
        SampledChange(tag_keys(tags) if tags else [], deciding(file_groups.of(paths)))
        for tags, paths, _ in sample
        if paths
    ]
    spelling = Spelling((tag for a in sample for tag in a.tags), (a.title for a in sample))
    area_map = AreaMap(work, spelling, wanted=muted)
    overrides = Overrides(options.areas, area_map, file_groups)

    groups: dict[Region, Members] = {}
    for change, placement in _place(
        changes, batches, file_groups, area_map, Placer(area_map, work)
    ):
        if options.areas:
            placement = overrides.apply(change, placement, batches.get(change.commits[0], ()))
        groups.setdefault(placement.region, []).append((change, placement))
    balance(groups, area_map, pinned=muted | {fold(fit(name)) for name in options.areas})
    return _as_areas(changes, groups, muted)


def _sample(changes: Sequence[Change]) -> Sequence[Change]:
    """The changes to learn from, chosen by commit id so that a similar range has the same."""
    if len(changes) <= _LARGEST_SAMPLE:
        return changes
    last = sorted([change.commits[0] for change in changes])[_LARGEST_SAMPLE - 1]
    return [change for change in changes if change.commits[0] <= last]


def _place(
    changes: Sequence[Change],
    batches: Mapping[str, Sequence[str]],
    file_groups: FileGroups,
    area_map: AreaMap,
    placer: Placer,
) -> Iterator[tuple[Change, Placement]]:
    entries_of: dict[str, list[Change]] = {}
    for change in changes:
        if change.paths and _is_upgrade(change, file_groups):
            yield change, Placement(area_map.region(DEPENDENCIES))
        elif change.paths:
            tags = tag_keys(change.tags) if change.tags else ()
            yield change, placer.by_files(tags, file_groups.of(change.paths))
        else:
            entries_of.setdefault(change.commits[0], []).append(change)
    for commit, entries in entries_of.items():
        files = [file_groups[path] for path in batches.get(commit, ())]
        yield from zip(entries, place_entries(entries, files, area_map, placer), strict=True)


def _is_upgrade(change: Change, file_groups: FileGroups) -> bool:
    """Whether it moves a dependency to another version, and does little else."""
    if not upgraded_package(change.title) and "deps" not in change.tags:
        return False
    roles = [group.role for group in file_groups.of(change.paths)]
    pins = sum(map(lists_dependencies, change.paths))
    return (pins > 0 or BUILD in roles) and roles.count(CODE) <= pins


def _as_areas(
    changes: Sequence[Change], groups: dict[Region, Members], muted: set[str]
) -> list[Area]:
    areas = {}
    aliases = cache(aliases_of)
    for region, members in groups.items():
        areas[region.name] = Area(region.name, [], muted=region.key in muted)
        for change, placement in members:
            change.area = region.name
            change.area_aliases = aliases(placement)
    for change in changes:
        areas[change.area].changes.append(change)
    return sorted(
        areas.values(), key=lambda area: (area.name == OTHER_AREA, -len(area.changes), area.name)
    )
