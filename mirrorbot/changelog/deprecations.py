"""Finds the commits that mark something as deprecated in code.

Reading every version of every source file would take many times as long as the whole changelog.
So only a file's last version is read at first, and its others only if that has gained a marker.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice

from mirrorbot.changelog.file_roles import is_source
from mirrorbot.git.blobs import Blobs, is_stand_in
from mirrorbot.git.edits import new_blob, old_blob
from mirrorbot.git.history import LoggedCommit

_MOST_EDITS = 20_000
# If all of these have stand-ins for contents, so has the whole repository.
_PROBED_EDITS = 30
_MOST_VERSIONS = 1000
# Among more files than this, a new one is more likely moved or imported than written.
_MOST_FILES_WITH_A_NEW_ONE = 10
_CUES = (b"eprecat", b"EPRECAT", b"[Obsolete")
_MARKER = (
    # Annotations, attributes and decorators, and the tags of documentation comments
    r"^(?:/?\*+ |///? |# ?)?[@\\](?:\w+\.)*_?[dD]eprecate\w*\b|^#\[deprecated\b|\[\[deprecated\b"
    r"|^\[Obsolete\b|^@available\(.*\bdeprecated\b|^(?:// Deprecated:|\.\. deprecated::)"
    r"|__attribute__ ?\(\(deprecated|\b[A-Z]+_DEPRECATED\w*\(|^(?:option |.*\[)deprecated ?= ?true"
    # Warnings at run time
    r"|(?:^|[,=] ?)(?:\w+\.)?\w*DeprecationWarning\b(?:[,)]|$)|\bwarn\(\w*DeprecationWarning\("
    r"|\bE_USER_DEPRECATED\b|\b[dD]eprecat(?:ions?|or)\.warn\b|\.(?:Mark)?Deprecated\("
    r"|(?:^|[ .=])(?:deprecate|_?(?:warn|emit|issue|trigger)_deprecat\w+|deprecation_warning)"
    r"(?:\(| :)"
)
_NOT_A_MARKER = (
    r"^(?:#\s*(?:define|if|undef)|def |class |func |function |from |import |except\b)"
    r"|filterwarnings|simplefilter|ignore|suppress|\bwarns\(|assert|issubclass|isinstance"
    r"|Warning, \w+Warning"
)

SourceEdit = tuple[LoggedCommit, str]
"""A commit, and the path of a source file that it changed."""


def source_edits(
    newest_first: Iterable[LoggedCommit], limit: int = _MOST_EDITS
) -> list[SourceEdit]:
    """The latest edits of source files."""
    is_read = cache(is_source)
    edits = (
        (commit, path)
        for commit in newest_first
        if commit.parents
        for path in commit.files
        if is_read(path)
    )
    return list(islice(edits, limit))


def versions_to_fetch(edits: Sequence[SourceEdit]) -> list[str]:
    """The blobs for a blobless cache. In a long range, only those whose commit speaks of it."""
    if len(edits) > _MOST_VERSIONS:
        edits = [edit for edit in edits if "deprecat" in f"{edit[0].message}{edit[1]}".lower()]
    return _versions(edits[:_MOST_VERSIONS])


def find_deprecations(
    newest_first: Collection[LoggedCommit], blobs: Blobs
) -> dict[str, tuple[str, str]]:
    """For each commit that leaves more markers than it found, a path and the line added there."""
    probed = _versions(source_edits(newest_first, _PROBED_EDITS))
    if len(probed) > _PROBED_EDITS and all(
        is_stand_in(text or b"") for _, text in blobs.read(probed)
    ):
        return {}
    edits, markers = source_edits(newest_first), _Markers(blobs)
    suspects = _in_files_that_gained(edits, markers)[:_MOST_VERSIONS]
    markers.read(_versions(suspects))
    found = {}
    for commit, path in suspects:
        is_new = old_blob(commit.files[path]) is None
        if is_new and len(commit.files) > _MOST_FILES_WITH_A_NEW_ONE:
            continue
        before, after = markers.around(commit, path)
        if len(after) > len(before):
            found[commit.sha] = path, next(iter(Counter(after) - Counter(before)))
    # A marker that only moved is missing from another file of its commit.
    beside = [edit for edit in edits if edit[0].sha in found][:_MOST_VERSIONS]
    markers.read(_versions(beside))
    gains: Counter[str] = Counter()
    for commit, path in beside:
        before, after = markers.around(commit, path)
        gains[commit.sha] += len(after) - len(before)
    return {sha: place for sha, place in found.items() if gains.get(sha, 1) > 0}


class _Markers:
    """The marker lines of each version that has been read."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self.lines: dict[str | None, list[str]] = {None: []}

    def read(self, versions: Iterable[str | None]) -> None:
        unread = [blob for blob in versions if blob and blob not in self.lines]
        for blob, content in self._blobs.read(unread):
            if content is not None:
                self.lines[blob] = _marker_lines(content)

    def around(self, commit: LoggedCommit, path: str) -> tuple[list[str], list[str]]:
        """The lines before and after the commit, or none unless both versions could be read."""
        edit = commit.files[path]
        before, after = self.lines.get(old_blob(edit)), self.lines.get(new_blob(edit))
        return ([], []) if before is None or after is None else (before, after)


def _in_files_that_gained(edits: Sequence[SourceEdit], markers: _Markers) -> list[SourceEdit]:
    """The edits of each file whose last version has a marker that its first lacks, or may have."""
    by_path: dict[str, list[str]] = defaultdict(list)
    for commit, path in edits:
        by_path[path].append(commit.files[path])
    last = {path: new_blob(by_path[path][0]) for path in by_path}
    markers.read(last.values())
    marked = [path for path, blob in last.items() if markers.lines.get(blob)]
    first = {path: old_blob(by_path[path][-1]) for path in marked}
    markers.read(first.values())
    gained = {
        path
        for path in marked
        if Counter(markers.lines[last[path]]) - Counter(markers.lines.get(first[path], ()))
    }
    unknown = {path for path, blob in last.items() if blob not in markers.lines}
    return [
        (commit, path)
        for commit, path in edits
        if path in gained or (path in unknown and "deprecat" in commit.message.lower())
    ]


def _versions(edits: Iterable[SourceEdit]) -> list[str]:
    records = (commit.files[path] for commit, path in edits)
    return [blob for edit in records for blob in (new_blob(edit), old_blob(edit)) if blob]


def _marker_lines(content: bytes) -> list[str]:
    lines = []
    for cue in _CUES:
        at = content.find(cue)
        if at >= 0 and re.search(rb"(?i)do not edit|@generated", content[:1000]):
            return []
        while at >= 0:
            start, end = (
                content.rfind(b"\n", 0, at) + 1,
                content.find(b"\n", at) + 1 or len(content),
            )
            if end - start < 400:
                lines.append(content[start:end].strip())
            at = content.find(cue, end)
    return list(filter(None, map(_as_marker, lines)))


@lru_cache(maxsize=8192)
def _as_marker(line: bytes) -> str | None:
    text = line.decode(errors="replace")
    return text if re.search(_MARKER, text) and not re.search(_NOT_A_MARKER, text) else None
