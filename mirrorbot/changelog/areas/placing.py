"""Giving one change its spot in the atlas."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from mirrorbot.changelog.areas.activity import Work
from mirrorbot.changelog.areas.atlas import Atlas, Region, Spot
from mirrorbot.changelog.areas.layout import CODE, Location, deciding

# With less history than this, a tag that has not been seen may well be an area.
_ENOUGH_TO_KNOW_TAGS = 100


class Placer:
    def __init__(self, atlas: Atlas, work: Sequence[Work]) -> None:
        self._atlas = atlas
        self._work = work
        regions = [region for region in atlas.regions.values() if region is not atlas.other]
        self._named = {tag: region for region in regions for tag in region.tags}
        self._named |= {region.key: region for region in regions}

    def by_files(self, tags: Sequence[str], locations: list[Location]) -> Spot:
        """Files decide, so that the same code always lands together; a tag chooses among them."""
        decisive = deciding(locations)
        if tags:
            spots = map(self._atlas.spot, locations)
            if tagged := [spot for spot in spots if not spot.region.tags.isdisjoint(tags)]:
                return _likeliest(tagged)
            if decisive[0].role != CODE and (spot := self.named(tags)):
                return spot
        if len(decisive) == 1:
            return self._atlas.spot(decisive[0])
        return _likeliest(list(map(self._atlas.spot, decisive)))

    def by_tags(self, tags: Sequence[str]) -> Spot | None:
        """For a change with no files: the area that a tag names, or the one it usually goes to."""
        tags = [tag for tag in tags if not self._atlas.is_project(tag)]
        if spot := self.named(tags):
            return spot
        for tag in reversed(tags):
            if region := self._usual_regions.get(tag):
                return Spot(region)
        if tags and len(self._work) < _ENOUGH_TO_KNOW_TAGS:
            return Spot(self._atlas.region(self._atlas.spelling.of_tag(tags[0])))
        return None

    def named(self, keys: Sequence[str]) -> Spot | None:
        return next((Spot(self._named[key]) for key in keys if key in self._named), None)

    @cached_property
    def _usual_regions(self) -> dict[str, Region]:
        """For each tag, the area that gets most of its changes."""
        seen: defaultdict[str, Counter[Region]] = defaultdict(Counter)
        for tags, locations in self._work:
            for tag in tags:
                seen[tag][self.by_files(tags, locations).region] += 1
        return {tag: regions.most_common(1)[0][0] for tag, regions in seen.items()}


def _likeliest(spots: list[Spot]) -> Spot:
    """A spot in the area that holds most of them."""
    regions = [spot.region for spot in spots]
    if regions.count(regions[0]) * 2 > len(regions):
        return spots[0]
    return spots[regions.index(max(regions, key=regions.count))]
