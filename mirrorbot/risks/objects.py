"""Reads diffs and files from the cache, in few commands and few downloads."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.risks.languages import Language, language_of
from mirrorbot.risks.source import Source

LARGEST_FILE = 1 << 20
"""Larger files are generated or data, and are passed over."""

_BLOBS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)
_ADDED_RANGE = re.compile(rb"\n@@ \S+ \+(\d+)(?:,(\d+))?")
_ADDED = re.compile(rb"\n\+(?!\+\+ )(.*)")
_REMOVED = re.compile(rb"\n-(?!-- )(.*)")


@dataclass(frozen=True)
class FileChange:
    path: str
    new_path: str
    old: str | None
    new: str | None
    """The blobs; None where there is no ordinary file."""


@dataclass(frozen=True)
class Patch:
    """One file's diff, without context."""

    text: bytes = b""

    def added(self) -> bytes:
        return b"\n".join(_ADDED.findall(self.text))

    def removed(self) -> bytes:
        return b"\n".join(_REMOVED.findall(self.text))

    def added_lines(self) -> set[int]:
        ranges = ((int(start), int(count or 1)) for start, count in _ADDED_RANGE.findall(self.text))
        return {line for start, count in ranges for line in range(start, start + count)}


class Objects:
    def __init__(self, cache: Repository) -> None:
        self.cache = cache
        self._contents: dict[str, bytes] = {}
        self._sources: dict[tuple[str, str], Source] = {}
        self._trees: dict[str, dict[str, str]] = {}

    def changes(self, old: str, new: str, *options: str) -> list[FileChange]:
        return raw_changes(self.cache.text("diff-tree", "-r", "-z", old, new, *options))

    def patches(self, old: str, new: str, *options: str) -> dict[tuple[str | None, ...], Patch]:
        """The diffs, by their old and new blob."""
        limit = ("-c", f"core.bigFileThreshold={LARGEST_FILE}")
        listed = self.cache.output(*limit, "diff-tree", "-U0", "--full-index", old, new, *options)
        found = ((_BLOBS.search(text), text) for text in listed.split(b"\ndiff --git "))
        return {
            tuple(blob.decode() if blob.strip(b"0") else None for blob in blobs.groups()): Patch(
                text
            )
            for blobs, text in found
            if blobs
        }

    def tree(self, revision: str) -> dict[str, str]:
        """Each path's blob."""
        if revision not in self._trees:
            listed = self.cache.text("ls-tree", "-r", "-z", revision).split("\0")[:-1]
            entries = (entry.split("\t", 1) for entry in listed)
            self._trees[revision] = {path: s[12:] for s, path in entries if s[7:11] == "blob"}
        return self._trees[revision]

    def load(self, blobs: Iterable[str | None]) -> None:
        """Read these in one command, which is faster than one for each."""
        wanted = [blob for blob in set(blobs) if blob and blob not in self._contents]
        if not wanted:
            return
        self._download(wanted)
        listed = self.cache.output("cat-file", "--batch", stdin="\n".join(wanted).encode())
        at = 0
        for blob in wanted:
            start = listed.index(b"\n", at) + 1
            size = int(listed[at:start].split()[2])
            self._contents[blob] = listed[start : start + size] if size <= LARGEST_FILE else b""
            at = start + size + 1

    def content(self, blob: str | None) -> bytes:
        self.load([blob])
        return self._contents[blob] if blob else b""

    def source(self, path: str, blob: str | None) -> Source:
        """The file, which must be in a known language. It is empty if there is no blob."""
        language, ending = language_of(path), path.rpartition(".")[2]
        assert language
        key = (ending, blob or "")
        if key not in self._sources:
            self._sources[key] = Source(self.content(blob), language, ending)
        return self._sources[key]

    def search(self, tree: str, names: Collection[str], language: Language) -> dict[str, list[str]]:
        """For each name, the language's files that hold the word. This reads all of them."""
        finished = self.cache.attempt(
            *("grep", "-z", "-o", "-w", "-I", "-E", "--no-color", "--no-line-number"),
            *("--no-column", "--full-name", "-f", "-", tree, "--", *globs([language])),
            stdin="|".join(names).encode(),
            env={"LC_ALL": "C"},
        )
        if finished.status > 1:
            raise self.cache.failure("grep", finished)
        found: dict[str, list[str]] = {name: [] for name in names}
        for path, name in dict.fromkeys(re.findall(rb"(?s)\w+:(.*?)\0(\w+)\n", finished.output)):
            found[name.decode()].append(os.fsdecode(path))
        return found

    def _download(self, blobs: Sequence[str]) -> None:
        """A blobless cache gets a diff's files in one request, but cat-file's one by one."""
        if self.cache.blobless and len(blobs) > 1:
            entries = (b"100644 %s\0%s" % (b.encode(), bytes.fromhex(b)) for b in sorted(blobs))
            tree = self.cache.write_object("tree", b"".join(entries))
            self.cache.output("diff-tree", "--shortstat", self.cache.empty_tree(), tree)


def globs(languages: Iterable[Language]) -> list[str]:
    return [f"*{ending}" for language in languages for ending in language.endings]


def raw_changes(listed: str) -> list[FileChange]:
    """The changes in git's `--raw -z` output."""
    changes = []
    fields = iter(listed.split("\0")[:-1])
    for summary in fields:
        old_mode, new_mode, old, new, status = summary.lstrip(":\n").split()
        path = next(fields)
        changes.append(
            FileChange(
                path,
                next(fields) if status.startswith("R") else path,
                old if old_mode.startswith("10") else None,
                new if new_mode.startswith("10") else None,
            )
        )
    return changes


def words(text: bytes) -> set[str]:
    return {word.decode() for word in set(re.findall(rb"\w+", text))}
