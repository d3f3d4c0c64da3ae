"""Formats that list one dependency to a line, merged hunk by hunk."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mirrorbot.merging.hunks import Lines, split_lines
from mirrorbot.merging.manifests.keyed import Clash, merge_by_key, refuse
from mirrorbot.merging.partly_resolved import HunkInContext, Ruling
from mirrorbot.merging.rules.version_bumps import BUMP, bumps_between
from mirrorbot.results import Trust

BY_KEY = Ruling("by-key", Trust.REVIEW)
_Entries = dict[bytes, Lines]
_COMMENT = re.compile(rb"\s*(#|//|$)")


@dataclass(frozen=True)
class DependencyList:
    entry: bytes
    """The pattern of a line that starts an entry. Its groups are the key."""
    continuation: bytes = rb"(?!)"
    """The pattern of a line that belongs to the entry above."""
    combine: Callable[[Lines | None, Lines | None, Lines | None], Lines] = refuse
    rank: Callable[[bytes], Any] = bytes.lower
    normalise: Callable[[bytes], bytes] = bytes
    has_runs: bool = False
    """A key has several lines in a row."""
    doubts_removals: bool = False
    """What one side removed may be needed by the other's new dependencies."""

    def merge(self, conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
        """Merge a hunk's entries by name.

        None for a clash, and for a hunk that holds more than entries and their comments.
        """
        hunk = conflict.hunk
        try:
            base, fork, upstream = map(self._entries, (hunk.base, hunk.fork, hunk.upstream))
            merged = merge_by_key(base, fork, upstream, self.combine, self.rank)
        except Clash:
            return None
        is_cut = conflict.after and re.match(self.continuation, conflict.after[0])
        if is_cut and len({(*each,)[-1:] for each in (fork, upstream, merged)}) > 1:
            return None
        ruling = BUMP if _only_bumps_and_adds(base, fork, upstream) else BY_KEY
        if self.doubts_removals and base.keys() - merged.keys():
            ruling = Ruling(BY_KEY.rule, Trust.SUGGESTION)
        return tuple(line for lines in merged.values() for line in lines), ruling

    def count_keys(self, content: bytes) -> Counter[bytes]:
        return Counter(filter(None, map(self._key, split_lines(content))))

    def _key(self, line: bytes) -> bytes | None:
        found = None if _COMMENT.match(line) else re.match(self.entry, line)
        return found and self.normalise(b" ".join(filter(None, found.groups())))

    def _entries(self, lines: Lines) -> dict[bytes, Lines]:
        """A comment goes with the entry below it."""
        entries: dict[bytes, Lines] = {}
        comments: Lines = ()
        for line in lines:
            is_run = self.has_runs and entries and self._key(line) == next(reversed(entries))
            if is_run or re.match(self.continuation, line):
                if comments or not entries:
                    raise Clash
                entries[next(reversed(entries))] += (line,)
            elif _COMMENT.match(line):
                comments += (line,)
            elif (key := self._key(line)) and key not in entries:
                entries[key], comments = (*comments, line), ()
            else:
                raise Clash
        if comments:
            raise Clash
        return entries


def _only_bumps_and_adds(base: _Entries, fork: _Entries, upstream: _Entries) -> bool:
    """Whether each entry was at most given a new version by one side, and one side adds none."""
    return any(side.keys() == base.keys() for side in (fork, upstream)) and all(
        was in (ours := fork.get(key, ()), theirs := upstream.get(key, ()))
        and (ours == theirs or bumps_between(was, ours if theirs == was else theirs))
        for key, was in base.items()
    )
