"""Which folders are areas, and what each is called.

The map is drawn from a long stretch of activity and not from the range alone, so that a quiet
day and a busy week get the same names.
"""

from collections.abc import Collection, Sequence
from functools import cache

from mirrorbot.changelog.areas.activity import Node, SampledChange, below, find_root, weigh
from mirrorbot.changelog.areas.layout import CODE, TESTS, FileGroup, Folder
from mirrorbot.changelog.areas.names import CONTAINERS, GENERIC_WORDS, Spelling, fit, fold, own_keys
from mirrorbot.changelog.model import OTHER_AREA

# Shares of all activity.
_OWN_FOLDER = 0.008
_OWN_FILE = 0.08
_OWN_FILE_WHEN_FLAT = 0.015
_TRAVELLING_TAG = 0.01
# Shares of one folder's activity.
_NAMING_TAG = 0.25
_STRAY_TAG = 0.12
_ONLY_CHILD = 0.85
# A feature's tag stops naming its folder once this many changes have gone by without it.
_TAG_LIFE = 500


class Region:
    """An area before it has changes. When it is too small it folds into its parent."""

    __slots__ = ("key", "name", "parent", "tags")

    def __init__(self, name: str, parent: "Region | None") -> None:
        self.name = name
        self.key = fold(name)
        self.tags = own_keys(name)
        self.parent = parent


class Placement:
    """A place in an area, shared by the changes that land there."""

    __slots__ = ("above", "region", "within")

    def __init__(
        self, region: Region, above: tuple[str, ...] = (), within: tuple[str, ...] = ()
    ) -> None:
        self.region = region
        self.above = above
        """The folders that lead to the area, and the tags that are usual in it."""
        self.within = within
        """The folders and stem inside it, by which it can be split."""


class AreaMap:
    def __init__(
        self, work: Sequence[SampledChange], spelling: Spelling, wanted: Collection[str]
    ) -> None:
        """Draw the areas. The folded names in `wanted` get one however quiet their folder is."""
        self.spelling = spelling
        self.regions: dict[str, Region] = {}
        self.other = self.region(OTHER_AREA)
        self._wanted = set(wanted) - GENERIC_WORDS
        self._root = find_root(work)
        self._top = weigh(work, self._root)
        in_folders = sum(node.weight for node in self._top.children.values() if node.is_folder)
        self._is_flat = in_folders * 3 <= self._top.weight
        self._folder_names: dict[str, str] = {}
        self._tags_in_use = {tag for tags, _ in work[:_TAG_LIFE] for tag in tags}
        self._tag_names = self._name_tags()
        self._starts: dict[Node, Region] = {}
        self._open: set[Node] = set()
        self._find_folder = cache(self._walk)
        self._usual_tags = cache(self._find_usual_tags)
        self.placement = cache(self._find)
        self._loose = self.region(f"{spelling.of(self._root[-1])} core" if self._root else "Core")
        for child in _busiest_first(self._top):
            self._draw(child, self._top, None)

    def region(self, name: str, parent: Region | None = None) -> Region:
        """The area of this name. Folders of one name share it, wherever they are."""
        region = Region(fit(name), parent)
        return self.regions.setdefault(region.key, region) if region.key else self.other

    def is_project(self, key: str) -> bool:
        return any(fold(word) == key for word in self._root)

    def _find(self, file_group: FileGroup) -> Placement:
        node, placement = self._find_folder(file_group.folder)
        stem = file_group.stem
        file = node.children.get(stem) if node else None
        if file and file in self._starts:
            return Placement(self._starts[file], (*placement.above, *placement.within, stem))
        region = placement.region
        if region is self._loose and not placement.above and file_group.role != CODE:
            tested = self._tested_region(stem) if file_group.role == TESTS else None
            region = tested or self.region(file_group.role)
        return Placement(
            region, placement.above, (*placement.within, stem) if stem else placement.within
        )

    def _tested_region(self, stem: str) -> Region | None:
        """The area that a test is about: `parser_errors`, or else `parser`."""
        node = self._top.children.get(stem) or self._top.children.get(stem.partition("_")[0])
        return self._starts.get(node, self._loose) if node else None

    def _walk(self, folder: Folder) -> tuple[Node | None, Placement]:
        """The folder's node, if it has one, and the last area on the way to it."""
        route = below(self._root, folder.route)
        words = route + below(self._root, folder.aside)
        placement = Placement(self._loose, within=words)
        if route and route[0] not in self._top.children:
            placement = Placement(self.region(self.spelling.of(route[0])), words[:1], words[1:])
        node = self._top
        for depth, word in enumerate(words, 1):
            if word not in node.children:
                return None, placement
            node = node.children[word]
            if node in self._starts:
                above = words[:depth] + self._usual_tags(node)
                placement = Placement(self._starts[node], above, words[depth:])
        return node, placement

    def _find_usual_tags(self, node: Node) -> tuple[str, ...]:
        least = _STRAY_TAG * node.weight
        return tuple(tag for tag, n in node.tags.items() if n > max(least, self._top.tags[tag] / 2))

    def _draw(self, node: Node, parent: Node, around: Region | None) -> None:
        """Decide whether the node starts an area, then do the same for what is in it."""
        stands_alone = self._stands_alone(node, parent)
        outer = around or (None if node.is_folder else self._loose)
        if node.is_folder and fold(node.word) in self._wanted:
            self._starts[node] = self.region(self.spelling.of(node.word), outer)
        elif tag := self._naming_tag(node, around, stands_alone):
            self._starts[node] = self.region(self._tag_names[tag], outer)
        elif stands_alone and _is_step(node, parent):
            self._open.add(node)
        elif stands_alone:
            self._starts[node] = self.region(self._name(node, parent), outer)
            if fold(node.word) in CONTAINERS:
                self._open.add(node)
        for child in _busiest_first(node):
            if (
                node in self._open
                or self._wanted
                or not self._tag_names.keys().isdisjoint(child.tags)
            ):
                self._draw(child, node, self._starts.get(node, around))

    def _stands_alone(self, node: Node, parent: Node) -> bool:
        total = self._top.weight
        if parent is self._top:
            # Loose files can be areas too: in a flat project there is nothing else.
            share = _OWN_FILE_WHEN_FLAT if self._is_flat else _OWN_FILE
            return node.is_folder or node.weight >= max(share * total, 1.5 if self._root else 0)
        return parent in self._open and node.is_folder and node.weight >= _OWN_FOLDER * total

    def _name(self, node: Node, parent: Node) -> str:
        if parent is self._top:
            is_core = not node.is_folder and fold(node.word) == "core"
            return self._loose.name if is_core else self.spelling.of(node.word)
        if fold(parent.word) in CONTAINERS and fold(node.word) not in GENERIC_WORDS:
            return self._folder_names.get(node.word) or self.spelling.of(node.word)
        return f"{parent.word}/{node.word}"

    def _naming_tag(self, node: Node, around: Region | None, stands_alone: bool) -> str | None:
        """The tag that people put on work in this node, if that tag names an area."""
        if around and any(node.share_of(tag) >= _STRAY_TAG for tag in around.tags):
            return None
        tags = [
            tag
            for tag, weight in node.tags.items()
            if tag in self._tag_names
            and (stands_alone or self._top.share_of(tag) >= _TRAVELLING_TAG)
            and (_is_named_after(node, tag) or (weight >= 1.5 and _covers(node, tag)))
        ]
        return min(
            tags, key=lambda tag: (tag != fold(node.word), -node.tags[tag], tag), default=None
        )

    def _name_tags(self) -> dict[str, str]:
        """The tags that name an area, each with that name."""
        names: dict[str, str] = {}
        loose = self._top.children.values() if self._is_flat else ()
        for node in (*self._top.folders(), *loose):
            for tag in node.tags:
                if not self._is_home(node, tag):
                    continue
                as_tag = self.spelling.of_tag(tag)
                if tag in own_keys(node.word) and ("-" in node.word or as_tag.islower()):
                    names[tag] = self.spelling.of(node.word)
                else:
                    names.setdefault(tag, as_tag)
                if _is_named_after(node, tag):
                    self._folder_names.setdefault(node.word, names[tag])
        return names

    def _is_home(self, node: Node, tag: str) -> bool:
        """Whether most of the tag's uses are in this folder, and it is usual there."""
        total, weight = self._top.weight, node.tags[tag]
        if node.weight < _OWN_FOLDER * total / 2:
            return False
        if _is_named_after(node, tag) and fold(node.word) not in GENERIC_WORDS:
            return weight >= total / 500
        if tag not in self._tags_in_use:
            return False
        return weight >= max(1.5, total / 200, 0.4 * self._top.tags[tag]) and _covers(node, tag)


def _is_step(node: Node, parent: Node) -> bool:
    """Whether it is only a step on the way to several subjects, as in `python/acme`."""
    folders = sum(child.is_folder for child in node.children.values())
    return parent.word == "python" and folders >= 4 and node.weight >= _ONLY_CHILD * parent.weight


def _covers(node: Node, tag: str) -> bool:
    """Whether the tag is usual all over the node, and not only in one folder of it."""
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
    """Whether a usual tag names the folder, as `tf.data` does `data`."""
    word = fold(node.word)
    alike = min(len(word), len(tag)) > 2 and (word.endswith(tag) or tag.endswith(word))
    return node.is_folder and (word == tag or alike) and node.share_of(tag) >= _STRAY_TAG


def _busiest_first(node: Node) -> list[Node]:
    return sorted(node.children.values(), key=lambda child: (-child.weight, child.word))
