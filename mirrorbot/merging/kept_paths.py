"""Finds the changes of upstream's that `keep` withholds."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import PathFilter


def skipped_paths(
    cache: Repository, kept: PathFilter | None, bases: Sequence[str], target: str, result: str
) -> list[str]:
    """The paths that upstream changed between `bases` and `target`, and `result` keeps otherwise.

    That includes a file where a kept folder stands, and a folder's files where a kept file does.
    """
    if kept is None or not bases:
        return []
    differing = cache.changes(target, result)
    kept_files = {path for path, entry in differing.items() if int(entry.mode) and kept(path)}
    kept_folders = {folder for path in kept_files for folder in _folders_of(path)}
    changed = {path for base in bases for path in cache.changes(base, target)}
    return sorted(
        path
        for path in changed & differing.keys()
        if kept(path) or path in kept_folders or not kept_files.isdisjoint(_folders_of(path))
    )


def _folders_of(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]
