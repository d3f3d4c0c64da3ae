"""Plans the copying of Git LFS objects, which must reach the fork before their pointers."""

from collections.abc import Sequence

from mirrorbot.sync.plan.actions import CopyLargeFiles
from mirrorbot.wording import counted


def copying(pointers: tuple[str, ...]) -> tuple[CopyLargeFiles, ...]:
    says = f"copy {counted(len(pointers), 'Git LFS file')}"
    return (CopyLargeFiles(says, pointers),) if pointers else ()


def needs_lfs(pointers: Sequence[str]) -> str:
    return (
        f"Upstream adds {counted(len(pointers), 'Git LFS file')}, whose contents a push would "
        "leave behind; install git-lfs on this machine."
    )
