"""Plans the copying of Git LFS objects, which must reach the fork before their pointers."""

from mirrorbot.git.lfs import Pointer
from mirrorbot.sync.plan.actions import CopyLargeFiles
from mirrorbot.wording import counted


def copying(
    pointers: tuple[Pointer, ...], *, new_branch_at: str | None = None
) -> tuple[CopyLargeFiles, ...]:
    """Plan the copy. A new branch needs only its tip's files, since no squash could replace it."""
    says = f"copy {counted(len(pointers), 'Git LFS file')}"
    if not any(pointer.required for pointer in pointers):
        says += ", if upstream has the contents"
    return (CopyLargeFiles(says, pointers, new_branch_at),) if pointers else ()
