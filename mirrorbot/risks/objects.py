"""Reads diffs and files from the cache, in few commands and few downloads."""

import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from mirrorbot.git.repository import Repository
from mirrorbot.risks.languages import Language, language_of
from mirrorbot.risks.source import SourceFile

LARGEST_FILE = 1 << 20
"""Larger files are generated or data, and are passed over."""

MOST_SECONDS = 60
"""The CPU time after which a search gives up, since it holds the cache's lock."""

_SOURCES_KEPT = 100
_ADDED_RANGE = re.compile(rb"\n@@ \S+ \+(\d+)(?:,(\d+))?")
_REMOVED_RANGE = re.compile(rb"\n@@ -(\d+)(?:,(\d+))?")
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
class FileDiff:
    """One file's diff, without context."""

    text: bytes = b""

    def added(self) -> bytes:
        return b"\n".join(_ADDED.findall(self.text))

    def removed(self) -> bytes:
        return b"\n".join(_REMOVED.findall(self.text))

    def added_lines(self) -> set[int]:
        return {line for span in self._spans(_ADDED_RANGE) for line in span}

    def removed_lines(self) -> list[range]:
        return [span for span in self._spans(_REMOVED_RANGE) if span]

    def _spans(self, header: re.Pattern[bytes]) -> list[range]:
        return [
            range(int(at), int(at) + int(count or 1)) for at, count in header.findall(self.text)
        ]


class Objects:
    def __init__(self, cache: Repository) -> None:
        self.cache = cache
        self._deadline = time.thread_time() + MOST_SECONDS
        self._contents: dict[str, bytes] = {}
        # A parsed file takes many times its size in memory.
        self._source = lru_cache(maxsize=_SOURCES_KEPT)(SourceFile)
        self._trees: dict[str, dict[str, str]] = {}

    def changes(self, old: str, new: str, *options: str) -> list[FileChange]:
        return raw_changes(self.cache.text("diff-tree", "-r", "-z", old, new, *options))

    def patches(self, changes: Collection[FileChange]) -> dict[FileChange, FileDiff]:
        """The diffs of these files and no others, so a blobless cache downloads no others."""
        usable = self._usable(blob for change in changes for blob in (change.old, change.new))
        listed = [c for c in changes if c.old != c.new and {c.old, c.new} <= usable]
        if not listed:
            return {}
        old, new = self._flat([c.old for c in listed]), self._flat([c.new for c in listed])
        diff = self.cache.output("diff-tree", "-U0", "--no-renames", old, new)
        texts = (b"\n" + diff).split(b"\ndiff --git a/")[1:]
        return {listed[int(text[: text.index(b" ")])]: FileDiff(text) for text in texts}

    def tree(self, revision: str) -> dict[str, str]:
        """Map each path of the revision to its blob."""
        if revision not in self._trees:
            listed = self.cache.text("ls-tree", "-r", "-z", revision).split("\0")[:-1]
            entries = (entry.split("\t", 1) for entry in listed)
            self._trees[revision] = {path: s[12:] for s, path in entries if s[7:11] == "blob"}
        return self._trees[revision]

    def load(self, blobs: Iterable[str | None]) -> None:
        """Read these blobs in one command, which is faster than one for each."""
        wanted = [blob for blob in set(blobs) if blob and blob not in self._contents]
        if not wanted:
            return
        self._contents |= dict.fromkeys(wanted, b"")
        if self.cache.blobless and len(wanted) > 1:
            # A diff's files are downloaded in one request, but cat-file's one by one.
            self.cache.output("diff-tree", "--shortstat", self._flat([]), self._flat(wanted))
        listed = self.cache.output("cat-file", "--batch", stdin="\n".join(wanted).encode())
        at = 0
        for blob in wanted:
            start = listed.index(b"\n", at) + 1
            size = listed[at:start].split()[-1]
            at = start + int(size) + 1 if size.isdigit() else start
            if at - start <= LARGEST_FILE:
                self._contents[blob] = listed[start : at - 1]

    def content(self, blob: str | None) -> bytes:
        self.load([blob])
        return self._contents[blob] if blob else b""

    def source(self, path: str, blob: str | None) -> SourceFile:
        """Open a file of a known language for parsing. It is empty if there is no blob."""
        if time.thread_time() > self._deadline:
            raise TimeoutError(f"the sync is too large to search in {MOST_SECONDS} seconds")
        language, ending = language_of(path), path.rpartition(".")[2]
        assert language
        return self._source(self.content(blob), language, ending)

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

    def _usable(self, blobs: Iterable[str | None]) -> set[str | None]:
        """The blobs that are present and not too large, as far as that shows without a download."""
        if self.cache.blobless:
            return {None, *blobs}
        asked = "".join(f"{blob}\n" for blob in blobs if blob).encode()
        listed = self.cache.text("cat-file", "--batch-check", stdin=asked) if asked else ""
        sizes = re.findall(r"(\w+) blob (\d+)", listed)
        return {None, *(blob for blob, size in sizes if int(size) <= LARGEST_FILE)}

    def _flat(self, blobs: Sequence[str | None]) -> str:
        """A throw-away tree that has each blob under its number in the list."""
        entries = (b"100644 %09d\0%s" % (n, bytes.fromhex(b)) for n, b in enumerate(blobs) if b)
        return (
            self.cache.write_object("tree", b"".join(entries))
            if any(blobs)
            else self.cache.empty_tree()
        )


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
