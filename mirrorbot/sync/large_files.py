"""Plans the copying of Git LFS objects, which must reach the fork before their pointers."""

from collections.abc import Sequence

from mirrorbot.errors import NeedsPerson
from mirrorbot.git import lfs
from mirrorbot.git.repository import Repository
from mirrorbot.sync.actions import CopyLargeFiles
from mirrorbot.wording import counted


def copy_large_files(
    cache: Repository, tips: Sequence[str], known: Sequence[str]
) -> tuple[CopyLargeFiles, ...]:
    pointers = lfs.new_pointers(cache, tips, known)
    if pointers and not lfs.is_installed(cache):
        raise NeedsPerson(needs_lfs(pointers))
    return copying(pointers)


def copying(pointers: tuple[str, ...]) -> tuple[CopyLargeFiles, ...]:
    says = f"copy {counted(len(pointers), 'Git LFS file')}"
    return (CopyLargeFiles(says, pointers),) if pointers else ()


def needs_lfs(pointers: Sequence[str]) -> str:
    return (
        f"Upstream adds {counted(len(pointers), 'Git LFS file')}, whose contents a push would "
        "leave behind; install git-lfs on this machine."
    )
