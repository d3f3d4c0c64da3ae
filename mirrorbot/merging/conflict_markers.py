"""Finds conflict markers that someone committed."""

import re
from collections.abc import Sequence

from mirrorbot.git.repository import Repository
from mirrorbot.merging.merge import Owner

_OUTER_MARKER = re.compile(rb"(?m)^(<+|>+)( |\r?$)")
_DIVIDER = re.compile(rb"(?m)^(=+)\r?$")
_LABEL = re.compile(rb"(?m)^(<{7,}|>{7,}|\|{7,}) .*")
_COMMIT_LABEL = re.compile(rb"(?m)^([- ]?(<+|>+) )[0-9a-f]{40,64}\b")
_USUAL_SIZE = 7


def count_markers(content: bytes) -> int:
    """Count the lines that open or close a conflict, whatever `conflict-marker-size` was.

    A short run such as Python's `>>> ` counts only beside the two other markers of its size.
    """
    found = _OUTER_MARKER.findall(content)
    runs = {run for run, _ in found} | set(_DIVIDER.findall(content))
    whole = {len(run) for run in runs if all(c * len(run) in runs for c in (b"<", b"=", b">"))}
    return sum(
        len(run) in (_USUAL_SIZE, *whole) or (len(run) > _USUAL_SIZE and after == b" ")
        for run, after in found
    )


def without_labels(content: bytes) -> bytes:
    return _LABEL.sub(rb"\1", content)


def with_owners(content: bytes, incoming: Owner) -> bytes:
    """Label the markers in a file, or in a diff of one, `fork` and `upstream` and not by commit."""
    owners = (b"fork", b"upstream") if incoming == "upstream" else (b"upstream", b"fork")
    return _COMMIT_LABEL.sub(lambda found: found[1] + owners[found[2].startswith(b">")], content)


def added_conflict_markers(cache: Repository, commit: str, sides: Sequence[str]) -> list[str]:
    """Files with more marker lines than any side has, since some projects do ship such lines."""

    def markers(revision: str, path: str) -> int:
        return count_markers(cache.read(revision, path))

    edited = set.intersection(*(set(cache.changes(side, commit)) for side in sides))
    return [
        path
        for path in sorted(edited)
        if (found := markers(commit, path)) and found > max(markers(side, path) for side in sides)
    ]
