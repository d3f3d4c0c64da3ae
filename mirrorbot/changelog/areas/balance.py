"""Keeping a long range readable: no area that swallows it, and not too many areas."""

from collections.abc import Collection

from mirrorbot.changelog.areas.area_map import AreaMap, Placement, Region
from mirrorbot.changelog.model import Change

MOST_AREAS = 30
LARGEST_SHARE = 0.35
# Shorter ranges are never split, so that daily and weekly changelogs keep their names.
_SHORTEST_SPLIT = 200
_SMALLEST_PART = 3
_COST_OF_OTHER = 4

Members = list[tuple[Change, Placement]]


def balance(groups: dict[Region, Members], area_map: AreaMap, pinned: Collection[str]) -> None:
    """Split and fold in place. Areas whose folded name is in `pinned` stay as they are."""
    total = sum(map(len, groups.values()))
    limit = LARGEST_SHARE * total
    parts: set[Region] = set()
    if total > _SHORTEST_SPLIT:
        for region in list(groups):
            if region.key not in pinned:
                parts |= _split(groups, region, area_map, limit)
    while len(groups) > MOST_AREAS:
        loose = [
            region
            for region in groups
            if region.key not in pinned and region not in parts and region is not area_map.other
        ]
        if not loose:
            return
        targets = {region: _fold_target(groups, region, area_map, limit) for region in loose}
        loose.sort(
            key=lambda region: (
                len(groups[region]) * (_COST_OF_OTHER if targets[region] is area_map.other else 1),
                region.key,
            )
        )
        for region in loose[: max(1, (len(groups) - MOST_AREAS) // 2)]:
            groups.setdefault(targets[region], []).extend(groups.pop(region))


def _fold_target(
    groups: dict[Region, Members], region: Region, area_map: AreaMap, limit: float
) -> Region:
    parent = region.parent
    if parent and len(groups.get(parent, ())) + len(groups[region]) <= limit:
        return parent
    return area_map.other


def _split(
    groups: dict[Region, Members], region: Region, area_map: AreaMap, limit: float
) -> set[Region]:
    """Take the busiest folders or files out of the area until it is under the limit."""
    parts: set[Region] = set()
    if len(groups[region]) <= limit:
        return parts
    for word, members in _parts(groups[region], 0, limit):
        if len(groups[region]) <= limit or len(members) < _SMALLEST_PART:
            break
        if len(members) == len(groups[region]):
            break
        part = area_map.region(f"{region.name}/{word}", region)
        moved = {id(change) for change, _ in members}
        groups[region] = [member for member in groups[region] if id(member[0]) not in moved]
        groups.setdefault(part, []).extend(members)
        parts.add(part)
    return parts


def _parts(members: Members, depth: int, limit: float) -> list[tuple[str, Members]]:
    by_word: dict[str, Members] = {}
    for member in members:
        for word in member[1].within[depth : depth + 1]:
            by_word.setdefault(word, []).append(member)
    parts: list[tuple[str, Members]] = []
    for word, inside in by_word.items():
        deeper = _parts(inside, depth + 1, limit) if len(inside) > limit else []
        parts += deeper or [(word, inside)]
    return sorted(parts, key=lambda part: (-len(part[1]), part[0]))
