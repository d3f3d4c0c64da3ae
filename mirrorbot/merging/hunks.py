"""Splits a three-way merge into the lines that git merges and the hunks that conflict."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mirrorbot.git.repository import Repository

Lines = tuple[bytes, ...]
"""Each with its line ending, if it has one."""

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_BINARY_PROBE = 8000  # As far as git looks.


@dataclass(frozen=True)
class Hunk:
    base: Lines
    fork: Lines
    upstream: Lines


Chunk = Lines | Hunk


def split_lines(content: bytes) -> Lines:
    """Split after each line feed, as git does."""
    return tuple(_LINE.findall(content))


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:_BINARY_PROBE]


def three_way(
    cache: Repository, base: Sequence[bytes], fork: Sequence[bytes], upstream: Sequence[bytes]
) -> list[Chunk]:
    """Have git merge three sequences of lines, or of words.

    Git gets a number for each distinct item. No text can then pass for a marker, and git
    cannot add a line ending that the file lacked.
    """
    numbers: dict[bytes, int] = {}
    with TemporaryDirectory(prefix="mirrorbot-") as folder:
        files = [Path(folder, name) for name in ("fork", "base", "upstream")]
        for file, items in zip(files, (fork, base, upstream), strict=True):
            file.write_text("".join(f"{numbers.setdefault(i, len(numbers))}\n" for i in items))
        finished = cache.attempt("merge-file", "--stdout", "--diff3", *map(str, files))
    # The status counts the conflicts, up to 127.
    if not 0 <= finished.status <= 127:
        raise cache.failure("merge-file", finished)
    texts = list(numbers)
    sections = [
        tuple(texts[int(number)] for number in section.split())
        for section in re.split(rb"(?m)^[<|=>]{7}.*\n", finished.output)
    ]
    chunks: list[Chunk] = [sections[0]]
    for at in range(1, len(sections), 4):
        ours, original, theirs, merged = sections[at : at + 4]
        chunks += [ours if ours == theirs else Hunk(original, ours, theirs), merged]
    return [chunk for chunk in chunks if chunk]


def hunks_in(chunks: Iterable[Chunk]) -> list[Hunk]:
    return [chunk for chunk in chunks if isinstance(chunk, Hunk)]


def common_ends(*sequences: Sequence[bytes]) -> tuple[int, int]:
    """How many items all of them share at the start, and how many more at the end."""
    shortest = min(map(len, sequences))
    first, *others = sequences

    def shared(conflicts_left: range) -> int:
        differing = (
            n for n, at in enumerate(conflicts_left) if any(o[at] != first[at] for o in others)
        )
        return next(differing, len(conflicts_left))

    start = shared(range(shortest))
    return start, shared(range(-1, start - shortest - 1, -1))
