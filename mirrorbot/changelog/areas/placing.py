"""Giving one change its placement among the areas."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from mirrorbot.changelog.areas.activity import SampledChange
from mirrorbot.changelog.areas.area_map import AreaMap, Placement, Region
from mirrorbot.changelog.areas.layout import CODE, FileGroup, deciding

# With less history than this, a tag that has not been seen may well be an area.
_ENOUGH_TO_KNOW_TAGS = 100


class Placer:
    def __init__(self, area_map: AreaMap, work: Sequence[SampledChange]) -> None:
        self._area_map = area_map
        self._work = work
        regions = [region for region in area_map.regions.values() if region is not area_map.other]
        self._named = {tag: region for region in regions for tag in region.tags}
        self._named |= {region.key: region for region in regions}

    def by_files(self, tags: Sequence[str], file_groups: list[FileGroup]) -> Placement:
        """Place a change by its files, so that the same code lands together. A tag breaks ties."""
        decisive = deciding(file_groups)
        if tags:
            placements = map(self._area_map.placement, file_groups)
            if tagged := [
                placement for placement in placements if not placement.region.tags.isdisjoint(tags)
            ]:
                return _likeliest(tagged)
            if decisive[0].role != CODE and (placement := self.named(tags)):
                return placement
        if len(decisive) == 1:
            return self._area_map.placement(decisive[0])
        return _likeliest(list(map(self._area_map.placement, decisive)))

    def by_tags(self, tags: Sequence[str]) -> Placement | None:
        """For a change with no files: the area that a tag names, or the one it usually goes to."""
        tags = [tag for tag in tags if not self._area_map.is_project(tag)]
        if placement := self.named(tags):
            return placement
        for tag in reversed(tags):
            if region := self._usual_regions.get(tag):
                return Placement(region)
        if tags and len(self._work) < _ENOUGH_TO_KNOW_TAGS:
            return Placement(self._area_map.region(self._area_map.spelling.of_tag(tags[0])))
        return None

    def named(self, keys: Sequence[str]) -> Placement | None:
        return next((Placement(self._named[key]) for key in keys if key in self._named), None)

    @cached_property
    def _usual_regions(self) -> dict[str, Region]:
        """For each tag, the area that gets most of its changes."""
        seen: defaultdict[str, Counter[Region]] = defaultdict(Counter)
        for tags, file_groups in self._work:
            for tag in tags:
                seen[tag][self.by_files(tags, file_groups).region] += 1
        return {tag: regions.most_common(1)[0][0] for tag, regions in seen.items()}


def _likeliest(placements: list[Placement]) -> Placement:
    """A placement in the area that holds most of them."""
    regions = [placement.region for placement in placements]
    if regions.count(regions[0]) * 2 > len(regions):
        return placements[0]
    return placements[regions.index(max(regions, key=regions.count))]
