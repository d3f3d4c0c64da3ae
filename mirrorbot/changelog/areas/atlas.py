"""Which folders are areas, and what each is called.

The atlas is drawn from a long stretch of activity and not from the range alone, so that a quiet
day and a busy week get the same names.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from mirrorbot.changelog.areas.activity import Node, Work, below, find_root, weigh
from mirrorbot.changelog.areas.layout import CODE, TESTS, Location
from mirrorbot.changelog.areas.names import GENERIC_WORDS, Spelling, fit, fold
from mirrorbot.changelog.model import OTHER_AREA

# Shares of all activity.
_OPEN_TOP_FOLDER = 0.10
_OPEN_DEEPER_FOLDER = 0.25
_OWN_FOLDER = 0.008
_OWN_FILE = 0.02
# Shares of one folder's activity.
_NAMING_TAG = 0.25
_STRAY_TAG = 0.12
_ONLY_CHILD = 0.85


class Region:
    """An area before it has changes. When it is too small it folds into its parent."""

    __slots__ = ("key", "name", "parent")

    def __init__(self, name: str, parent: "Region | None") -> None:
        self.name = name
        self.key = fold(name)
        self.parent = parent


class Spot(NamedTuple):
    region: Region
    above: tuple[str, ...] = ()
    """The folders that lead to the region."""
    within: tuple[str, ...] = ()
    """The folders and stem inside it, by which it can be split."""


class Atlas:
    def __init__(self, work: Sequence[Work], spelling: Spelling, wanted: Collection[str]) -> None:
        """`wanted` holds folded names that get their own area however quiet their folder is."""
        self.spelling = spelling
        self.regions: dict[str, Region] = {}
        self.other = self.region(OTHER_AREA)
        self._wanted = wanted
        self._root = find_root(work)
        self._top = weigh(work, self._root)
        self._area_tags = {
            tag for node in self._top.folders() for tag in node.tags if self._is_home(node, tag)
        }
        self._starts: dict[Node, Region] = {}
        self._spots: dict[Location, Spot] = {}
        self._loose = self.region(f"{spelling.of(self._root[-1])} core" if self._root else "Core")
        for child in _busiest_first(self._top):
            self._draw(child, self._top, None, depth=1, is_open=True)

    def region(self, name: str, parent: Region | None = None) -> Region:
        """Folders of one name are one area, wherever they are."""
        region = Region(fit(name), parent)
        return self.regions.setdefault(region.key, region) if region.key else self.other

    def is_project(self, key: str) -> bool:
        return any(fold(word) == key for word in self._root)

    def spot(self, location: Location) -> Spot:
        return self._spots.get(location) or self._spots.setdefault(location, self._find(location))

    def _find(self, location: Location) -> Spot:
        route = below(self._root, location.route)
        words = route + below(self._root, location.aside)
        if location.stem:
            words += (location.stem,)
        node, region, depth = self._top, None, 0
        for at, word in enumerate(words, 1):
            if word not in node.children:
                break
            node = node.children[word]
            if node in self._starts:
                region, depth = self._starts[node], at
        if region is None and route:
            region, depth = self.region(self.spelling.of(route[0])), 1
        if region is None:
            is_code = location.role == CODE or (location.role == TESTS and node is not self._top)
            region = self._loose if is_code else self.region(location.role)
        return Spot(region, words[:depth], words[depth:])

    def _draw(
        self, node: Node, parent: Node, around: Region | None, *, depth: int, is_open: bool
    ) -> None:
        """Decide whether the node starts an area, then do the same for what is in it."""
        tag = self._naming_tag(node, around)
        passes_through = (
            around is not None
            and node.weight >= _ONLY_CHILD * parent.weight
            and fold(parent.word) not in GENERIC_WORDS
        )
        outer = around or (None if node.is_folder else self._loose)
        if node.is_folder and fold(node.word) in self._wanted:
            self._starts[node] = self.region(self.spelling.of(node.word), outer)
        elif tag:
            self._starts[node] = self.region(self.spelling.of(tag), outer)
        elif is_open and not passes_through and self._stands_alone(node, depth):
            self._starts[node] = self.region(self._name(node, parent), outer)

        if node in self._starts:
            around = self._starts[node]
            is_open = not tag and self._is_crowded(node, depth)
        elif not passes_through:
            is_open = False
        for child in _busiest_first(node):
            if child.is_folder or child.tags or is_open:
                self._draw(child, node, around, depth=depth + 1, is_open=is_open)

    def _stands_alone(self, node: Node, depth: int) -> bool:
        total = self._top.weight
        if node.is_folder:
            return depth == 1 or node.weight >= _OWN_FOLDER * total
        # Only loose files at the top can be areas: in a flat project there is nothing else.
        return depth == 1 and node.weight >= _OWN_FILE * total

    def _is_crowded(self, node: Node, depth: int) -> bool:
        share = node.weight / self._top.weight
        if depth == 1:
            return share > _OPEN_TOP_FOLDER and (
                node.weight >= 30 or fold(node.word) in GENERIC_WORDS
            )
        return share > _OPEN_DEEPER_FOLDER and node.weight >= 100

    def _name(self, node: Node, parent: Node) -> str:
        if parent.word and fold(node.word) in GENERIC_WORDS:
            return f"{parent.word}/{node.word}"
        if not node.is_folder and fold(node.word) == "core":
            return self._loose.name
        return self.spelling.of(node.word)

    def _naming_tag(self, node: Node, around: Region | None) -> str | None:
        """The tag that people put on work in this node, if that tag names an area."""
        if around and node.share_of(around.key) >= _STRAY_TAG:
            return None
        tags = [
            tag
            for tag, weight in node.tags.items()
            if tag in self._area_tags
            and (_is_named_after(node, tag) or (weight >= 1.5 and _covers(node, tag)))
        ]
        return min(
            tags, key=lambda tag: (tag != fold(node.word), -node.tags[tag], tag), default=None
        )

    def _is_home(self, node: Node, tag: str) -> bool:
        """A tag names an area when most of its uses are in one folder, and usual there."""
        total, weight = self._top.weight, node.tags[tag]
        if node.weight < _OWN_FOLDER * total / 2 or not _covers(node, tag):
            return False
        if _is_named_after(node, tag) and fold(node.word) not in GENERIC_WORDS:
            return weight >= total / 500
        return weight >= max(1.5, total / 200) and weight >= 0.4 * self._top.tags[tag]


def _covers(node: Node, tag: str) -> bool:
    """The tag is usual all over the node, and not only in one folder of it."""
    if node.share_of(tag) < _NAMING_TAG:
        return False
    folders = [child for child in node.children.values() if child.is_folder]
    if not folders or _is_named_after(node, tag):
        return True
    best = max(folders, key=lambda child: child.tags.get(tag, 0))
    elsewhere = node.tags[tag] - best.tags.get(tag, 0)
    if best.weight >= _ONLY_CHILD * node.weight:
        return fold(node.word) not in GENERIC_WORDS
    return elsewhere >= _STRAY_TAG * (node.weight - best.weight)


def _is_named_after(node: Node, tag: str) -> bool:
    """As with `data` and `tf.data`, or `acme-backend-webgl` and `webgl`."""
    word = fold(node.word)
    alike = min(len(word), len(tag)) > 2 and (word.endswith(tag) or tag.endswith(word))
    return node.is_folder and (word == tag or alike) and node.share_of(tag) >= _STRAY_TAG


def _busiest_first(node: Node) -> list[Node]:
    return sorted(node.children.values(), key=lambda child: (-child.weight, child.word))
