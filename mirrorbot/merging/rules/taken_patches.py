"""One side took the other's change and then went on with those lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache as once
from functools import cached_property

from mirrorbot.git.process import GitError
from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import read_blobs
from mirrorbot.merging.hunks import Lines, hunks_in
from mirrorbot.merging.partly_resolved import HunkInContext, HunkRule, Ruling
from mirrorbot.merging.texts import Text
from mirrorbot.results import Trust

_MOST_VERSIONS = 100
_MOST_BYTES_SEARCHED = 128 << 20
_START, _END = b"\0start\n", b"\0end"


@dataclass(frozen=True)
class TakenPatches:
    """Reads each side's commits since the two parted, when a rule first needs them."""

    cache: Repository
    paths: Collection[str]
    fork: str
    upstream: str

    def rule_for(self, path: str, text: Text) -> HunkRule:
        base, size = text.base, max(len(text.fork), len(text.upstream)) * len(hunks_in(text.chunks))
        most = min(_MOST_VERSIONS, 1 + _MOST_BYTES_SEARCHED // size)
        upstreams = once(lambda: self._read(self._upstreams[path][-most:]))
        forks = once(lambda: self._read(self._forks[path][-most:]))

        def rule(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
            hunk = conflict.hunk
            by_upstream, by_fork = (
                _keeps_removals(hunk.base, change, taker)
                and _went_on(conflict, change, base, read())
                for change, taker, read in (
                    (hunk.fork, hunk.upstream, upstreams),
                    (hunk.upstream, hunk.fork, forks),
                )
            )
            if by_upstream == by_fork:
                return None
            if by_upstream:
                return hunk.upstream, Ruling("upstream-took-it", Trust.SURE)
            return hunk.fork, Ruling("fork-took-it", Trust.SURE)

        return rule

    def upstream_had(self, path: str, blob: str) -> bool:
        """Whether that is the last version that upstream wrote."""
        return self._upstreams[path][-1:] == [blob]

    def _read(self, blobs: Sequence[str]) -> list[bytes]:
        try:
            contents = read_blobs(self.cache, blobs)
        except GitError:  # A partial clone lacks one.
            return []
        return [contents[blob] for blob in blobs]

    @cached_property
    def _upstreams(self) -> dict[str, list[str]]:
        return self._versions(self.upstream, f"^{self.fork}")

    @cached_property
    def _forks(self) -> dict[str, list[str]]:
        return self._versions(self.fork, f"^{self.upstream}")

    def _versions(self, *selection: str) -> dict[str, list[str]]:
        """The blobs that these commits put at each path, oldest first."""
        order = ("--topo-order", "--reverse", "--no-merges")
        layout = ("--format=", "--raw", "--no-abbrev", "--no-renames", "-z")
        asked = ("log", *order, *layout, *selection, "--", *self.paths)
        changes = self.cache.text("--literal-pathspecs", *asked)
        blobs = defaultdict(list)
        for mode, blob, path in re.findall(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0", changes):
            if mode.startswith("100"):
                blobs[path].append(blob)
        return blobs


def _keeps_removals(base: Lines, change: Lines, taker: Lines) -> bool:
    """Whether the lines that a change removed are gone from the side that may have taken it."""
    return not any(re.search(rb"\w", line) for line in set(base) - set(change) & set(taker))


def _went_on(conflict: HunkInContext, lines: Lines, base: bytes, versions: Sequence[bytes]) -> bool:
    """Whether the lines stood at this place in one of the versions, and were not backed out."""
    # A deletion has only its neighbours to be known by.
    context = 1 if re.search(rb"\w", b"".join(lines)) else 3

    def times_in(version: bytes, middle: Lines) -> int:
        # A hunk with no lines on one side of it starts or ends the file.
        before, after = conflict.before[-context:] or (_START,), conflict.after[:context] or (_END,)
        return b"".join((b"\n", _START, version, _END)).count(
            b"".join((b"\n", *before, *middle, *after))
        )

    stood = [at for at, version in enumerate(versions) if times_in(version, lines) == 1]
    if not stood or times_in(base, lines):
        return False
    before = times_in(versions[stood[-1]], conflict.hunk.base)
    return all(times_in(later, conflict.hunk.base) <= before for later in versions[stood[-1] :])
