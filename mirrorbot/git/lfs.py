"""Git LFS keeps file contents outside git, so pushing commits does not move them."""

import re
from collections.abc import Sequence

from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import Link

_POINTER = re.compile(
    rb"([0-9a-f]+) blob \d+\nversion https://git-lfs\.github\.com/spec/v1\n"
    rb"(?:ext-.*\n)*oid sha256:[0-9a-f]{64}\n"
)
_POINTER_SIZE_LIMIT = 1024


def is_installed(cache: Repository) -> bool:
    return cache.attempt("lfs", "version").status == 0


def new_pointers(cache: Repository, tips: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """The pointer blobs that `tips` bring and `known` lack."""
    attributes = ":(glob)**/.gitattributes"
    search = cache.attempt("grep", "-q", "-F", "filter=lfs", *tips, "--", attributes)
    if search.status > 1 or "error:" in search.errors:
        raise cache.failure("grep", search)
    if search.status:
        return ()
    selection = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in known)])
    listing = ["rev-list", "--objects", "--no-object-names", "--stdin"]
    small_blobs = cache.output(
        *listing,
        "--filter=object:type=blob",
        f"--filter=blob:limit={_POINTER_SIZE_LIMIT}",
        stdin=selection.encode(),
    )
    contents = cache.output("cat-file", "--batch", stdin=small_blobs)
    return tuple(blob.decode() for blob in _POINTER.findall(contents))


def copy_objects(source: Link, target: Link, pointers: Sequence[str]) -> None:
    cache = source.cache
    entries = "".join(f"100644 blob {blob}\t{blob}\n" for blob in pointers)
    carrier = cache.write_commit(cache.text("mktree", stdin=entries.encode()), [], "pointers\n")
    # git-lfs obeys HEAD's .lfsconfig, with which upstream could send us to any host.
    cache.set_refs({"HEAD": carrier})
    source.run("lfs", "fetch", "--all", source.role, carrier)
    target.run("lfs", "push", "--all", target.role, carrier)
