"""What one side did to the base of a hunk, as lines or as words."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from mirrorbot.merging.hunks import common_ends

CHECKSUM = rb"(?:h1:|sha\d+-)[\w+/]{27,}=*"
_WORD = re.compile(CHECKSUM + rb"|[\w\x80-\xff]+(?:[.+-][a-zA-Z_]*\d\w*)*|[ \t]+|\r\n|.", re.DOTALL)
_MOST_COMPARISONS = 1_000_000


@dataclass(frozen=True, order=True)
class Edit:
    """The base's items from `start` to `end` became `new`."""

    start: int
    end: int
    new: tuple[bytes, ...]

    @property
    def inserts(self) -> bool:
        return self.start == self.end


def split_words(lines: Iterable[bytes]) -> tuple[bytes, ...]:
    """Words, spaces and single marks. A version such as v1.2.3-rc1 is one word."""
    return tuple(_WORD.findall(b"".join(lines)))


def edits_between(base: Sequence[bytes], side: Sequence[bytes]) -> list[Edit]:
    """Past a size, everything between the first and last difference is one edit."""
    start, tail = common_ends(base, side)
    old, new = base[start : len(base) - tail], tuple(side[start : len(side) - tail])
    if len(old) * len(new) > _MOST_COMPARISONS:
        return [Edit(start, start + len(old), new)]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Edit(start + a, start + b, new[c:d]) for tag, a, b, c, d in steps if tag != "equal"]


def word_edits(base: Sequence[bytes], side: Sequence[bytes]) -> list[Edit]:
    """Edits to the words of `base`. Lines are paired first, so words never stray to another."""
    starts = [0, *accumulate(len(split_words([line])) for line in base)]
    return [
        Edit(starts[lines.start] + words.start, starts[lines.start] + words.end, words.new)
        for lines in edits_between(base, side)
        for words in edits_between(
            split_words(base[lines.start : lines.end]), split_words(lines.new)
        )
    ]


def overlap(one: Edit, other: Edit) -> bool:
    """Whether they change the same items, or insert at one point, or one inside the other."""
    both_insert = one.inserts and other.inserts and one.start == other.start
    return both_insert or (one.start < other.end and other.start < one.end)


def apply_edits(base: Sequence[bytes], edits: Iterable[Edit]) -> tuple[bytes, ...]:
    result: list[bytes] = []
    at = 0
    for edit in sorted(edits):
        result += [*base[at : edit.start], *edit.new]
        at = edit.end
    return (*result, *base[at:])


def likeness(one: Iterable[bytes], other: Iterable[bytes]) -> float:
    """The share of their words that two runs of lines have in common, from 0 to 1."""
    ours, theirs = (set(re.findall(rb"[\w\x80-\xff]+", b"".join(lines))) for lines in (one, other))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
