"""Makes the checkout that a command runs in, and reads files back from it.

    FOLDER/checkout    a repository of its own, with the tree as its one commit
    FOLDER/base, fork, upstream    for a resolver, each side's version of the conflicted files
    FOLDER/home, tmp   empty

Once a command has run, all of it is upstream's: no git runs there, and no link is followed.
"""

import os
import shutil
import stat
from contextlib import ExitStack
from pathlib import Path

from mirrorbot.commands.model import Request
from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import gist
from mirrorbot.git.process import run_git
from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import with_parents

SIDES = ("base", "fork", "upstream")
LARGEST_FILE = 100 * 1024 * 1024
_NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.attributesFile",
    "GIT_CONFIG_VALUE_0": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
}
_NO_CONVERSIONS = "* -text -ident -working-tree-encoding\n"


def copy_objects(cache: Repository, request: Request, folder: Path) -> str:
    """Copy what the checkout needs, which is the only step that takes the cache. Returns HEAD."""
    for name in ("checkout", "home", "tmp", *(SIDES if request.files else ())):
        (folder / name).mkdir()
    _git(folder, "init", "--quiet", "--template=")
    head = with_parents(cache, request.tree, [])
    versions = [entry for file in request.files for entry in file.versions if entry]
    wanted = "".join(f"{name}\n" for name in (head, *(entry.object_id for entry in versions)))
    # The cache clears files of this name that a crash has left.
    stem = cache.path / "objects/pack/tmp_checkout"
    cache.output("pack-objects", "-q", "--revs", "--window=0", str(stem), stdin=wanted.encode())
    for file in stem.parent.glob(f"{stem.name}-*"):
        name = file.name.replace(stem.name, "pack")
        shutil.move(file, folder / "checkout/.git/objects/pack" / name)
    return head


def check_out(head: str, request: Request, folder: Path) -> None:
    """Write the files. Conflicted ones are unmerged in the index, with the fork's as ours."""
    if request.files:
        # What a resolver writes is committed byte for byte, so it must read the same way.
        (folder / "checkout/.git/info").mkdir(exist_ok=True)
        (folder / "checkout/.git/info/attributes").write_text(_NO_CONVERSIONS)
    _git(folder, "checkout", "--quiet", "--detach", head)
    if not request.files:
        return
    entries = [f"0 {'0' * len(head)}\t{file.path}\0" for file in request.files]
    entries += [
        f"{entry.mode} {entry.object_id} {stage}\t{file.path}\0"
        for file in request.files
        for stage, entry in enumerate(file.versions, 1)
        if entry
    ]
    _git(folder, "update-index", "-z", "--index-info", stdin="".join(entries))
    for stage, side in enumerate(SIDES, 1):
        _git(folder, "checkout-index", "--all", f"--stage={stage}", f"--prefix={folder / side}/")


def read_regular_file(folder: Path, path: str) -> tuple[bytes, int] | None:
    """The content and modification time of a file in the checkout; None for anything else."""
    with ExitStack() as stack:
        try:
            descriptor = None
            for name in (str(folder), "checkout", *path.split("/")):
                # Without O_NONBLOCK, opening a named pipe would wait for ever.
                flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW
                descriptor = os.open(name, flags, dir_fd=descriptor)
                stack.callback(os.close, descriptor)
        except OSError:
            return None
        assert descriptor is not None
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
            return None
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(), status.st_mtime_ns


def _git(folder: Path, *arguments: str, stdin: str = "") -> None:
    finished = run_git(
        folder / "checkout", arguments, stdin=os.fsencode(stdin), env=_NO_USER_CONFIG
    )
    if finished.status:
        raise MirrorbotError(
            f"No command was run, since git could not make its checkout ({gist(finished.errors)})."
        )
