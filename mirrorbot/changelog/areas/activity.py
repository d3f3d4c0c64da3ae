"""Where a project's work goes: a tree of its folders, weighed by changes and by tags."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirrorbot.changelog.areas.layout import CODE, Location
from mirrorbot.changelog.areas.names import fold


class Activity(NamedTuple):
    """What one commit shows about a project's habits."""

    tags: Sequence[str]
    paths: Sequence[str]
    title: str = ""


class Work(NamedTuple):
    """The folded tags of one change and the files that decide its area."""

    tags: list[str]
    locations: list[Location]


class Node:
    """A folder, or the files of one stem. Each change weighs 1, shared among its files."""

    __slots__ = ("children", "is_folder", "tags", "weight", "word")

    def __init__(self, word: str) -> None:
        self.word = word
        self.weight = 0.0
        self.is_folder = False
        self.tags: dict[str, float] = {}
        self.children: dict[str, Node] = {}

    def share_of(self, tag: str) -> float:
        return self.tags.get(tag, 0) / self.weight

    def folders(self) -> Iterator["Node"]:
        for child in self.children.values():
            if child.is_folder:
                yield child
                yield from child.folders()


def find_root(work: Sequence[Work]) -> tuple[str, ...]:
    """The folders that hold the whole project, such as `acme` in `src/acme/billing`."""
    routes: Counter[tuple[str, ...]] = Counter(
        () if location.in_workspace else location.route
        for _, locations in work
        for location in locations[:1]
        if location.role == CODE
    )
    root: tuple[str, ...] = ()
    while word := _dominant_folder(routes, 0.85 if root else 0.5):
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
    family, hyphen, _ = word.partition("-")
    if hyphen and sum(top.startswith(family + hyphen) for top in tops) > 1:
        return None  # one of several packages, however busy
    subfolders = {route[1] for route in routes if len(route) > 1 and route[0] == word}
    wide = share >= least_share and len(subfolders) >= 4
    return word if wide or (share >= 0.85 and (len(subfolders) > 1 or count >= 20)) else None


def below(root: tuple[str, ...], route: tuple[str, ...]) -> tuple[str, ...]:
    for word in root:
        if route[:1] == (word,):
            route = route[1:]
    return route


def weigh(work: Sequence[Work], root: tuple[str, ...]) -> Node:
    weights: defaultdict[Location, float] = defaultdict(float)
    tagged: defaultdict[Location, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    project = {fold(word) for word in root}
    for tags, locations in work:
        for location in locations:
            weights[location] += 1 / len(locations)
            for tag in tags:
                if tag not in project:
                    tagged[location][tag] += 1 / len(locations)

    top = Node("")
    for location, weight in weights.items():
        for node in _trail(top, below(root, location.route), location):
            node.weight += weight
            if location in tagged:
                for tag, share in tagged[location].items():
                    node.tags[tag] = node.tags.get(tag, 0) + share
    return top


def _trail(node: Node, route: tuple[str, ...], location: Location) -> list[Node]:
    trail = [node]
    for word in route:
        node = node.children.get(word) or node.children.setdefault(word, Node(word))
        node.is_folder = True
        trail.append(node)
    if location.role == CODE and (stem := location.stem):
        trail.append(node.children.get(stem) or node.children.setdefault(stem, Node(stem)))
    return trail
