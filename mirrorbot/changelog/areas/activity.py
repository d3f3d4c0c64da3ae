"""Where a project's work goes: a tree of its folders, weighed by changes and by tags."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mirrorbot.changelog.areas.layout import CODE, FileGroup, Folder
from mirrorbot.changelog.areas.names import GENERIC_WORDS, fold

_SOME = 0.1
_MOST = 0.5
_NEARLY_ALL = 0.85
_FEWEST = 30
_LATEST = 150


class Activity(NamedTuple):
    """What one commit shows about a project's habits."""

    tags: Sequence[str]
    paths: Sequence[str]
    title: str = ""


class SampledChange(NamedTuple):
    """The folded tags of one change and the files that decide its area."""

    tags: list[str]
    file_groups: list[FileGroup]


class Node:
    """A folder, or the files of one stem. Each change weighs 1, shared among its files."""

    __slots__ = ("children", "is_folder", "tags", "weight", "word")

    def __init__(self, word: str) -> None:
        self.word = word
        self.weight = 0.0
        self.is_folder = False
        self.tags: dict[str, float] = {}
        self.children: dict[str, Node] = {}

    def child(self, word: str) -> "Node":
        return self.children.get(word) or self.children.setdefault(word, Node(word))

    def share_of(self, tag: str) -> float:
        return self.tags.get(tag, 0) / self.weight

    def folders(self) -> Iterator["Node"]:
        for child in self.children.values():
            if child.is_folder:
                yield child
                yield from child.folders()


def find_root(work: Sequence[SampledChange]) -> tuple[str, ...]:
    """The folders that hold the whole project, such as `acme` in `src/acme/billing`."""
    return (
        _root_of(work, _MOST)
        # When the code has just moved into such a folder, only the latest work shows it.
        or _root_of(work[:_LATEST], _NEARLY_ALL)
        or _root_of_sources(work)
    )


def _root_of_sources(work: Sequence[SampledChange]) -> tuple[str, ...]:
    """The root under `src`, which need not hold most of the work beside other languages."""
    in_sources = [each for each in work if each.file_groups[0].folder.in_sources]
    is_enough = len(in_sources) >= min(_LATEST, max(len(work) * _SOME, _FEWEST))
    return _root_of(in_sources, _NEARLY_ALL) if is_enough else ()


def _root_of(work: Sequence[SampledChange], least_share: float) -> tuple[str, ...]:
    routes: Counter[tuple[str, ...]] = Counter(
        () if file_group.folder.in_workspace else file_group.folder.route
        for _, file_groups in work
        for file_group in (file_groups[:1] if len(work) >= _LATEST else file_groups)
        if file_group.role == CODE and not file_group.folder.is_vendored
    )
    root: tuple[str, ...] = ()
    while word := _dominant_folder(routes, _NEARLY_ALL if root else least_share):
        if sum(fold(word) in tags for tags, _ in work) * 4 > len(work):
            break  # people tag an area, not the whole project
        root += (word,)
        routes = Counter({route[1:]: n for route, n in routes.items() if route[:1] == (word,)})
    return root


def _dominant_folder(routes: Counter[tuple[str, ...]], least_share: float) -> str | None:
    tops: Counter[str] = Counter()
    for route, count in routes.items():
        if route:
            tops[route[0]] += count
    if not tops:
        return None
    word, count = tops.most_common(1)[0]
    share = count / routes.total()
    if fold(word) in GENERIC_WORDS:
        return None
    family, hyphen, _ = word.partition("-")
    if hyphen and sum(top.startswith(family + hyphen) for top in tops) > 1:
        return None  # one of several packages, however busy
    subfolders = {route[1] for route in routes if len(route) > 1 and route[0] == word}
    wide = share >= least_share and len(subfolders) >= 4
    return word if wide or (share >= _NEARLY_ALL and (len(subfolders) > 1 or count >= 8)) else None


def below(root: tuple[str, ...], route: tuple[str, ...]) -> tuple[str, ...]:
    """The route without the project's name, wherever that is: `acme/io`, `python/acme/io`."""
    return tuple(word for word in route if word not in root)


def weigh(work: Sequence[SampledChange], root: tuple[str, ...]) -> Node:
    top = Node("")
    project = {fold(word) for word in root}
    trail = cache(lambda folder: _trail(top, below(root, folder.route)))
    weights: defaultdict[FileGroup, float] = defaultdict(float)
    for tags, file_groups in work:
        share = 1 / len(file_groups)
        for file_group in file_groups:
            weights[file_group] += share
        for tag in tags:
            if tag not in project:
                for file_group in file_groups:
                    _add_tag(trail(file_group.folder), file_group, tag, share)

    folders: defaultdict[Folder, float] = defaultdict(float)
    for file_group, weight in weights.items():
        folders[file_group.folder] += weight
        if file_group.role == CODE and file_group.stem:
            node = trail(file_group.folder)[-1]
            # Deeper files matter only if a tag can claim them.
            if node is top or file_group.stem in node.children:
                node.child(file_group.stem).weight += weight
    for folder, weight in folders.items():
        for node in trail(folder):
            node.weight += weight
    return top


def _add_tag(trail: list[Node], file_group: FileGroup, tag: str, share: float) -> None:
    if file_group.role == CODE and file_group.stem:
        trail = [*trail, trail[-1].child(file_group.stem)]
    for node in trail:
        node.tags[tag] = node.tags.get(tag, 0) + share


def _trail(top: Node, route: tuple[str, ...]) -> list[Node]:
    trail = [top]
    for word in route:
        trail.append(trail[-1].child(word))
        trail[-1].is_folder = True
    return trail
