"""Reads the lines that commits add and remove."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mirrorbot.git.repository import Commit, Repository

Line = tuple[bytes, bytes]
"""A file, as the header of a diff names it, and one of its lines."""
FileChanges = dict[str, tuple[str, str]]
"""Each changed path, with the ids of its old and new content."""

_PAIR = re.compile(rb"[0-9a-f]{40,64} [0-9a-f]{40,64}$")
_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass(frozen=True)
class ChangedLines:
    """A diff without its context. A binary file's id and a mode each count as a line."""

    added: Counter[Line] = field(default_factory=Counter)
    removed: Counter[Line] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    def is_part_of(self, other: "ChangedLines") -> bool:
        return self.added <= other.added and self.removed <= other.removed

    @property
    def reversed(self) -> "ChangedLines":
        return ChangedLines(self.removed, self.added)

    @property
    def touched(self) -> set[Line]:
        """The lines that are not blank."""
        return {line for line in (*self.added, *self.removed) if line[1].strip()}


@dataclass(frozen=True)
class EditSpan:
    """The positions of the lines that one edit replaces, and of those that it puts there."""

    old: range
    new: range


def lines_by_commit(cache: Repository, commits: Sequence[Commit]) -> dict[str, ChangedLines]:
    """What each commit changes against its first parent."""
    trees = iter(_trees(cache, [commit.parents[0] for commit in commits if commit.parents]))
    pairs = [(next(trees) if c.parents else cache.empty_tree(), c.tree) for c in commits]
    return dict(zip((commit.sha for commit in commits), _diffs(cache, pairs, ()), strict=True))


def lines_between(cache: Repository, old: str, new: str, paths: Collection[str]) -> ChangedLines:
    """What differs in these paths between two trees."""
    return _diffs(cache, [(old, new)], paths)[0] if paths else ChangedLines()


def file_changes(cache: Repository, pairs: Sequence[tuple[str, str]]) -> list[FileChanges]:
    """What differs between each pair of commits. No file's content is read."""
    if not pairs:
        return []
    trees = _trees(cache, [commit for pair in pairs for commit in pair])
    asked = "".join(f"{old} {new}\n" for old, new in zip(trees[::2], trees[1::2], strict=True))
    listed = cache.output("diff-tree", "--stdin", "-r", "-z", "--no-renames", stdin=asked.encode())
    changes: list[FileChanges] = []
    fields = iter(os.fsdecode(listed).split("\0"))
    for text in fields:
        # Git echoes each pair on a line of its own, in front of the pair's first file.
        *echoes, summary = text.split("\n")
        changes += ({} for _ in echoes)
        if summary:
            _, _, old, new, _ = summary.split()
            changes[-1][next(fields)] = old, new
    return changes


def hunks(cache: Repository, old_blob: str, new_blob: str) -> list[EditSpan]:
    def positions(start: bytes, count: bytes) -> range:
        length = int(count or 1)
        first = int(start) - bool(length)  # An empty range is named by the line before it.
        return range(first, first + length)

    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--diff-algorithm=histogram")
    diff = cache.output("diff", *plain, "-U0", "--inter-hunk-context=0", old_blob, new_blob)
    return [EditSpan(positions(a, b), positions(c, d)) for a, b, c, d in _HUNK.findall(diff)]


def patch_ids(cache: Repository, commits: Sequence[str]) -> dict[str, str]:
    lines = "".join(f"{sha}\n" for sha in commits).encode()
    diffs = cache.output("diff-tree", "--stdin", "-p", "--root", "--full-index", stdin=lines)
    # --verbatim, since in some languages whitespace is meaning.
    words = cache.text("patch-id", "--verbatim", stdin=diffs).split()
    return dict(zip(words[1::2], words[::2], strict=True))


def _trees(cache: Repository, commits: Sequence[str]) -> list[str]:
    asked = "".join(f"{commit}^{{tree}}\n" for commit in commits).encode()
    return (
        cache.text("cat-file", "--batch-check=%(objectname)", stdin=asked).split() if asked else []
    )


def _diffs(
    cache: Repository, trees: Sequence[tuple[str, str]], paths: Collection[str]
) -> list[ChangedLines]:
    if not trees:
        return []
    asked = "".join(f"{old} {new}\n" for old, new in trees).encode()
    options = ("--stdin", "-p", "-U0", "--full-index", "--no-renames", "--")
    listed = cache.output("diff-tree", *options, *(f":(literal){p}" for p in paths), stdin=asked)
    diffs: list[ChangedLines] = []
    file, blobs, in_hunks = b"", [b"", b""], False
    for line in listed.split(b"\n"):
        if in_hunks and line.startswith((b"+", b"-")):
            (diffs[-1].added if line.startswith(b"+") else diffs[-1].removed)[file, line[1:]] += 1
        elif line.startswith(b"@@"):
            in_hunks = True
        elif line.startswith(b"diff --git "):
            file, in_hunks = line, False
        elif line.startswith((b"new mode ", b"new file mode ")):
            diffs[-1].added[file, line[-6:]] += 1
        elif line.startswith((b"old mode ", b"deleted file mode ")):
            diffs[-1].removed[file, line[-6:]] += 1
        elif line.startswith(b"index "):
            blobs = line.split()[1].split(b"..")
        elif line.startswith(b"Binary files "):
            diffs[-1].removed[file, blobs[0]] += 1
            diffs[-1].added[file, blobs[1]] += 1
        elif _PAIR.match(line):
            diffs.append(ChangedLines())
    return diffs
