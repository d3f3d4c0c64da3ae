"""Placing the entries of a batch commit, which share its files and have none of their own."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mirrorbot.changelog.areas.area_map import AreaMap, Placement, Region
from mirrorbot.changelog.areas.layout import CODE, FileGroup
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
    entries: Sequence[Change], files: list[FileGroup], area_map: AreaMap, placer: Placer
) -> list[Placement]:
    """Place each entry by its tag, then by what it mentions, then in what is left over."""
    batch = _Batch(files, area_map)
    placements = []
    for entry in entries:
        text = " ".join([*entry.tags, entry.title, entry.body[:_LONGEST_TEXT]])
        placements.append(
            placer.by_tags(tag_keys(entry.tags))
            or placer.named(_folders_in(entry.title, area_map))
            or batch.mentioned(text)
            or placer.named(_names_in(entry.title))
        )
    left_over = batch.left_over(
        {placement.region for placement in placements if placement}
    ) or Placement(area_map.other)
    return [placement or left_over for placement in placements]


class _Batch:
    def __init__(self, files: list[FileGroup], area_map: AreaMap) -> None:
        self._sizes: Counter[Region] = Counter()
        self._placements: dict[Region, Placement] = {}
        self._with_word: dict[str, list[Placement]] = {}
        self._stems: dict[Placement, set[str]] = {}
        for file_group in dict.fromkeys(files):
            placement = area_map.placement(file_group)
            self._sizes[placement.region] += 3 if file_group.role == CODE else 1
            self._placements.setdefault(placement.region, placement)
            self._stems[placement] = _words(file_group.stem)
            for word in sorted(self._stems[placement] | _words(placement.region.name)):
                self._with_word.setdefault(word, []).append(placement)

    def mentioned(self, text: str) -> Placement | None:
        """The file whose name, with its area's, has most in common with the text."""
        likeness: dict[Placement, float] = {}
        words = _words(text)
        for word in sorted(words & self._with_word.keys()):
            for placement in self._with_word[word]:
                stem = self._stems[placement]
                gain = len(stem & words) / len(stem) if word in stem else 1
                likeness[placement] = likeness.get(placement, 0) + gain
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best and likeness[best] >= _LEAST_LIKENESS else None

    def left_over(self, explained: set[Region]) -> Placement | None:
        """The batch's largest area that no entry explains, since some entry changed it."""
        sizes = Counter({r: n for r, n in self._sizes.items() if r not in explained}) or self._sizes
        for region, size in sizes.most_common(1):
            if size * _MOST_CANDIDATES >= sizes.total():
                return self._placements[region]
        return None


def _folders_in(title: str, area_map: AreaMap) -> list[str]:
    """The areas that paths in a title may mean: `core/ops` for `acme/core/ops/add.cc`."""
    paths = (map(fold, word.split("/")) for word in title.split() if "/" in word)
    pairs = (pair for path in paths for pair in pairwise(path))
    return [outer + inner for outer, inner in pairs if not area_map.is_project(outer)]


def _names_in(title: str) -> list[str]:
    return [name for name in map(fold, _NAME.findall(title)) if name not in GENERIC_WORDS]


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text)} - _EMPTY_WORDS
