"""Finds conflict markers that someone committed."""

import re
from collections.abc import Sequence

from mirrorbot.git.repository import Repository

_MARKER_LINE = re.compile(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)")


def added_conflict_markers(cache: Repository, commit: str, sides: Sequence[str]) -> list[str]:
    """Files with more marker lines than any side has, since some projects do ship such lines."""

    def markers(revision: str, path: str) -> int:
        return len(_MARKER_LINE.findall(cache.read(revision, path)))

    edited = set.intersection(*(set(cache.changes(side, commit)) for side in sides))
    return [
        path
        for path in sorted(edited)
        if (found := markers(commit, path)) and found > max(markers(side, path) for side in sides)
    ]
