"""One side took the other's change and then went on with those lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import read_blobs
from mirrorbot.merging.draft import HunkRule, Place, Ruling
from mirrorbot.merging.hunks import Lines
from mirrorbot.results import Trust

_MOST_VERSIONS = 100
_START, _END = b"\0start\n", b"\0end"


@dataclass(frozen=True)
class TakenPatches:
    """Reads each side's commits since the two parted, when a rule first needs them."""

    cache: Repository
    paths: Collection[str]
    fork: str
    upstream: str

    def rule_for(self, path: str, base: bytes) -> HunkRule:
        def rule(place: Place) -> tuple[Lines, Ruling] | None:
            hunk = place.hunk
            by_upstream = _keeps_removals(hunk.base, hunk.fork, hunk.upstream) and _went_on(
                place, hunk.fork, base, self._upstreams.get(path, ())
            )
            by_fork = _keeps_removals(hunk.base, hunk.upstream, hunk.fork) and _went_on(
                place, hunk.upstream, base, self._forks.get(path, ())
            )
            if by_upstream == by_fork:
                return None
            if by_upstream:
                return hunk.upstream, Ruling("upstream-took-it", Trust.SURE)
            return hunk.fork, Ruling("fork-took-it", Trust.SURE)

        return rule

    def upstream_had(self, path: str, content: bytes) -> bool:
        """Whether that was the last version that upstream wrote."""
        return self._upstreams.get(path, [])[-1:] == [content]

    @cached_property
    def _upstreams(self) -> dict[str, list[bytes]]:
        return _versions_on_the_way(self.cache, self.upstream, self.fork, self.paths)

    @cached_property
    def _forks(self) -> dict[str, list[bytes]]:
        return _versions_on_the_way(self.cache, self.fork, self.upstream, self.paths)


def _versions_on_the_way(
    cache: Repository, tip: str, other: str, paths: Collection[str]
) -> dict[str, list[bytes]]:
    """What each file held in the newest commits that `tip` has and `other` lacks, oldest first."""
    selection = ("--topo-order", "--no-merges", tip, f"^{other}", "--", *paths)
    commits = cache.output("--literal-pathspecs", "rev-list", *selection)
    options = ("--stdin", "-r", "-z", "--no-renames", "--no-commit-id", "--", *paths)
    changes = (
        cache.text("--literal-pathspecs", "diff-tree", *options, stdin=commits) if commits else ""
    )
    blobs: dict[str, list[str]] = defaultdict(list)
    for mode, blob, path in re.findall(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0", changes):
        if mode.startswith("100") and len(blobs[path]) < _MOST_VERSIONS:
            blobs[path].append(blob)
    contents = read_blobs(cache, (blob for each in blobs.values() for blob in each))
    return {path: [contents[blob] for blob in reversed(each)] for path, each in blobs.items()}


def _keeps_removals(base: Lines, change: Lines, taker: Lines) -> bool:
    """Whether the lines that a change removed are gone from the side that may have taken it."""
    return not any(re.search(rb"\w", line) for line in set(base) - set(change) & set(taker))


def _went_on(place: Place, lines: Lines, base: bytes, versions: Sequence[bytes]) -> bool:
    """Whether the lines stood at this place in one of the versions, and were not backed out."""
    # A deletion has only its neighbours to be known by.
    context = 1 if re.search(rb"\w", b"".join(lines)) else 3

    def times_in(version: bytes, middle: Lines) -> int:
        # A hunk with no lines on one side of it starts or ends the file.
        before, after = place.before[-context:] or (_START,), place.after[:context] or (_END,)
        return b"".join((b"\n", _START, version, _END)).count(
            b"".join((b"\n", *before, *middle, *after))
        )

    stood = [at for at, version in enumerate(versions) if times_in(version, lines) == 1]
    if not stood or times_in(base, lines):
        return False
    before = times_in(versions[stood[-1]], place.hunk.base)
    return all(times_in(later, place.hunk.base) <= before for later in versions[stood[-1] :])
