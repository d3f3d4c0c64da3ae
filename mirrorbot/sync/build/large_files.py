"""Finds the Git LFS objects that must reach the fork before a push."""

from collections.abc import Sequence

from mirrorbot.errors import NeedsPerson
from mirrorbot.git import lfs
from mirrorbot.git.repository import Repository
from mirrorbot.wording import counted


def large_files(
    cache: Repository, tips: Sequence[str], known: Sequence[str]
) -> tuple[lfs.Pointer, ...]:
    """What a push of `tips` needs, when the fork's branches hold the `known` commits."""
    pointers = lfs.new_pointers(cache, tips, known)
    if pointers and not lfs.is_installed(cache):
        raise NeedsPerson(
            f"Upstream adds {counted(len(pointers), 'Git LFS file')}, whose contents a push would "
            "leave behind; install git-lfs on this machine."
        )
    return pointers
