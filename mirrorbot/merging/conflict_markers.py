"""Finds conflict markers that someone committed."""

import re
from collections.abc import Sequence

from mirrorbot.git.repository import Repository

_OUTER_MARKER = re.compile(rb"(?m)^(<+|>+)( |\r?$)")
_DIVIDER = re.compile(rb"(?m)^(=+)\r?$")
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
