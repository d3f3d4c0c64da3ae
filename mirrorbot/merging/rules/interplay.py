"""Tells when the two sides' changes bear on each other, although their lines can be merged."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from mirrorbot.merging.hunks import Hunk, Lines
from mirrorbot.merging.partly_resolved import HunkInContext, HunkRule, Ruling
from mirrorbot.merging.texts import Text
from mirrorbot.results import Trust

_WORD = re.compile(rb"\w+")
_COMPOUND = re.compile(rb"[a-zA-Z\d]_[a-zA-Z]|[a-z][A-Z]")


def _names(content: bytes) -> set[bytes]:
    """Words such as max_size and maxSize, which two people rarely write by chance."""
    return set(filter(_COMPOUND.search, set(_WORD.findall(content))))


@dataclass(frozen=True)
class Interplay:
    text: Text

    def doubting(self, rule: HunkRule, *, always: bool = False) -> HunkRule:
        """The rule, with only a suggestion for a hunk in which the sides bear on each other."""

        def doubtful(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
            settled = rule(conflict)
            if not settled:
                return None
            joins_both = settled[0] not in (conflict.hunk.fork, conflict.hunk.upstream)
            if always or (joins_both and self._is_entangled(conflict.hunk)):
                return settled[0], replace(settled[1], trust=Trust.SUGGESTION)
            return settled

        return doubtful

    def _is_entangled(self, hunk: Hunk) -> bool:
        """Whether one side adds a name that the other also brought in, or removed from the file."""
        base, fork, upstream = self._file_names
        for lines, other in ((hunk.fork, upstream), (hunk.upstream, fork)):
            added = _names(b"".join(set(lines) - set(hunk.base)))
            if added & (other ^ base):
                return True
        return False

    @cached_property
    def _file_names(self) -> list[set[bytes]]:
        return [_names(side) for side in (self.text.base, self.text.fork, self.text.upstream)]
