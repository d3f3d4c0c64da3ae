"""Giving one change its spot in the atlas."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from mirrorbot.changelog.areas.activity import Work
from mirrorbot.changelog.areas.atlas import Atlas, Region, Spot
from mirrorbot.changelog.areas.layout import CODE, Location, deciding
from mirrorbot.changelog.areas.names import GENERIC_WORDS, fold

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+\d*")
_NAME = re.compile(r"\w+(?:\.\w+)*")
_LONGEST_TEXT = 600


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
            if decisive[0].role != CODE and (spot := self._named_area(tags)):
                return spot
        if len(decisive) == 1:
            return self._atlas.spot(decisive[0])
        return _likeliest(list(map(self._atlas.spot, decisive)))

    def by_words(self, tags: Sequence[str], text: str, batch: list[Location]) -> Spot:
        """Place a change with no files of its own; `batch` holds those of the commit it came in."""
        tags = [tag for tag in tags if not self._atlas.is_project(tag)]
        if spot := self._named_area(tags):
            return spot
        for tag in reversed(tags):
            if region := self._usual_regions.get(tag):
                return Spot(region)
        text = text[:_LONGEST_TEXT]
        if spot := self._mentioned_file(text, batch) or self._mentioned_area(text):
            return spot
        if tags:
            return Spot(self._atlas.region(self._atlas.spelling.of_tag(tags[0])))
        spots = [self._atlas.spot(location) for location in deciding(batch)]
        if spots:
            likeliest = _likeliest(spots)
            if sum(spot.region is likeliest.region for spot in spots) * 2 >= len(spots):
                return likeliest
        return Spot(self._atlas.other)

    def _named_area(self, tags: Sequence[str]) -> Spot | None:
        return next((Spot(self._named[tag]) for tag in tags if tag in self._named), None)

    @cached_property
    def _usual_regions(self) -> dict[str, Region]:
        """For each tag, the area that gets most of its changes."""
        seen: defaultdict[str, Counter[Region]] = defaultdict(Counter)
        for tags, locations in self._work:
            for tag in tags:
                seen[tag][self.by_files(tags, locations).region] += 1
        return {tag: regions.most_common(1)[0][0] for tag, regions in seen.items()}

    def _mentioned_file(self, text: str, batch: list[Location]) -> Spot | None:
        words = _words(text)
        best, best_score = None, 0.0
        for location in batch:
            spot = self._atlas.spot(location)
            stem = _words(location.stem)
            score = len(stem & words) ** 2 / len(stem) if stem else 0.0
            score += len(_words(spot.region.name) & words)
            if score > best_score:
                best, best_score = spot, score
        return best if best_score >= 0.5 else None

    def _mentioned_area(self, text: str) -> Spot | None:
        names = map(fold, _NAME.findall(text.partition("\n")[0]))
        return self._named_area([name for name in names if name not in GENERIC_WORDS])


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text) if len(word) > 2}


def _likeliest(spots: list[Spot]) -> Spot:
    """A spot in the area that holds most of them."""
    regions = [spot.region for spot in spots]
    if regions.count(regions[0]) * 2 > len(regions):
        return spots[0]
    return spots[regions.index(max(regions, key=regions.count))]
