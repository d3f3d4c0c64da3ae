"""The Git LFS objects of a push that has no snapshot: a new branch, or tags."""

from collections.abc import Sequence

from mirrorbot.errors import NeedsPerson
from mirrorbot.git import lfs
from mirrorbot.git.repository import Repository
from mirrorbot.sync.plan.actions import CopyLargeFiles
from mirrorbot.sync.plan.large_files import copying, needs_lfs


def copy_large_files(
    cache: Repository, tips: Sequence[str], known: Sequence[str]
) -> tuple[CopyLargeFiles, ...]:
    pointers = lfs.new_pointers(cache, tips, known)
    if pointers and not lfs.is_installed(cache):
        raise NeedsPerson(needs_lfs(pointers))
    return copying(pointers)
