"""Placing the entries of a batch commit, which share its files and have none of their own."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mirrorbot.changelog.areas.atlas import Atlas, Region, Spot
from mirrorbot.changelog.areas.layout import CODE, Location
from mirrorbot.changelog.areas.names import GENERIC_WORDS, fold, tag_keys, word_set
from mirrorbot.changelog.areas.placing import Placer
from mirrorbot.changelog.model import Change

_WORD = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z]?[a-z]{2,}\d*")
_NAME = re.compile(r"\w+(?:\.\w+)*")
_EMPTY_WORDS = word_set("the and for with use add fix test internal change from not impl util")
_LONGEST_TEXT = 600
_LEAST_LIKENESS = 0.5
# Among more areas than this, the likeliest is a mere guess.
_MOST_CANDIDATES = 4


def place_entries(
    entries: Sequence[Change], files: list[Location], atlas: Atlas, placer: Placer
) -> list[Spot]:
    """Go by tag, then by the files or area that an entry mentions, then by what is left over."""
    batch = _Batch(files, atlas)
    spots = []
    for entry in entries:
        text = " ".join([*entry.tags, entry.title, entry.body[:_LONGEST_TEXT]])
        spots.append(
            placer.by_tags(tag_keys(entry.tags))
            or placer.named(_folders_in(entry.title, atlas))
            or batch.mentioned(text)
            or placer.named(_names_in(entry.title))
        )
    left_over = batch.left_over({spot.region for spot in spots if spot}) or Spot(atlas.other)
    return [spot or left_over for spot in spots]


class _Batch:
    def __init__(self, files: list[Location], atlas: Atlas) -> None:
        self._sizes: Counter[Region] = Counter()
        self._spots: dict[Region, Spot] = {}
        self._with_word: dict[str, list[Spot]] = {}
        self._stems: dict[Spot, set[str]] = {}
        for location in dict.fromkeys(files):
            spot = atlas.spot(location)
            self._sizes[spot.region] += 3 if location.role == CODE else 1
            self._spots.setdefault(spot.region, spot)
            self._stems[spot] = _words(location.stem)
            for word in sorted(self._stems[spot] | _words(spot.region.name)):
                self._with_word.setdefault(word, []).append(spot)

    def mentioned(self, text: str) -> Spot | None:
        """The file whose name, with its area's, has most in common with the text."""
        likeness: dict[Spot, float] = {}
        words = _words(text)
        for word in sorted(words & self._with_word.keys()):
            for spot in self._with_word[word]:
                stem = self._stems[spot]
                gain = len(stem & words) / len(stem) if word in stem else 1
                likeness[spot] = likeness.get(spot, 0) + gain
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best and likeness[best] >= _LEAST_LIKENESS else None

    def left_over(self, explained: set[Region]) -> Spot | None:
        """Some entry changed each of the batch's areas, so an unexplained one is the best lead."""
        sizes = Counter({r: n for r, n in self._sizes.items() if r not in explained}) or self._sizes
        for region, size in sizes.most_common(1):
            if size * _MOST_CANDIDATES >= sizes.total():
                return self._spots[region]
        return None


def _folders_in(title: str, atlas: Atlas) -> list[str]:
    """`acme/core/ops/add.cc` may mean the area `core/ops`."""
    paths = (map(fold, word.split("/")) for word in title.split() if "/" in word)
    pairs = (pair for path in paths for pair in pairwise(path))
    return [outer + inner for outer, inner in pairs if not atlas.is_project(outer)]


def _names_in(title: str) -> list[str]:
    return [name for name in map(fold, _NAME.findall(title)) if name not in GENERIC_WORDS]


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text)} - _EMPTY_WORDS
