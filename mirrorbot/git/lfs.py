"""Finds and copies Git LFS objects, which live outside git, so that a push does not move them."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mirrorbot.batching import batches
from mirrorbot.errors import MirrorbotError, NeedsPerson, TryLater
from mirrorbot.git.failures import LargeFileAbsent
from mirrorbot.git.repository import Repository, displayable
from mirrorbot.git.transfer import Transport
from mirrorbot.git.trees import read_blobs
from mirrorbot.wording import counted, listed

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize [1-9]"
)
_POINTER_SIZE_LIMIT = 1024
_BLOBS_AT_A_TIME = 20_000
_ATTRIBUTES = ":(glob)**/.gitattributes"


@dataclass(frozen=True)
class Pointer:
    """The small file that git holds in place of a large one."""

    blob: str
    object_id: str
    path: str
    required: bool = True
    """False where no attribute ever names LFS, so that it may be a file that only looks so."""


class MissingLargeFiles(NeedsPerson):
    """Neither upstream nor the fork has the contents of these files."""

    def __init__(self, pointers: Sequence[Pointer]) -> None:
        paths = tuple(dict.fromkeys(pointer.path for pointer in pointers))
        self.pointers = pointers
        self.news = (
            f"Upstream lacks the Git LFS contents of {counted(len(paths), 'file')} "
            f"({listed(paths, 5)}; first object {pointers[0].object_id[:10]})"
        )
        super().__init__(
            f"{self.news}, which the new commits need; upload them to upstream or the fork with "
            "`git lfs push --object-id`. If only older commits have them, use --method squash."
        )


def is_installed(cache: Repository) -> bool:
    return cache.attempt("lfs", "version").status == 0


def new_pointers(
    cache: Repository, tips: Sequence[str], known: Sequence[str]
) -> tuple[Pointer, ...]:
    """The pointers in any commit that `tips` bring, without those of the `known` commits' own."""
    # Reading every small file would download them all.
    if not tips or (cache.blobless and not _uses_lfs(cache, tips, known)):
        return ()
    if not (pointers := _pointers(cache, tips, known)):
        return ()
    # A replay's copies bring the fork's own files once more.
    own = {pointer.blob for pointer in _pointers(cache, known, tips)} if known else set()
    required = _uses_lfs(cache, tips, known)
    if not (required or is_installed(cache)):
        return ()
    return tuple(replace(each, required=required) for each in pointers if each.blob not in own)


def copy_objects(source: Transport, target: Transport, pointers: Sequence[Pointer]) -> None:
    """Copy the objects that `target` lacks. Raises MissingLargeFiles if `source` does too."""
    try:
        _copy(source, target, pointers)
    except MirrorbotError as error:
        if isinstance(error, TryLater) or any(pointer.required for pointer in pointers):
            raise


def held_by(cache: Repository, commit: str, pointers: Sequence[Pointer]) -> list[Pointer]:
    """Pick the pointers that are among the commit's own files."""
    blobs = set(cache.text("ls-tree", "-r", "--object-only", commit).split())
    return [pointer for pointer in pointers if pointer.blob in blobs]


def _copy(source: Transport, target: Transport, pointers: Sequence[Pointer]) -> None:
    # The forks of one network may share their objects, and a download is billed to upstream.
    with suppress(LargeFileAbsent):
        _transfer(target, "push", pointers)
        return
    absent = pointers
    for transport in (source, target):
        with suppress(LargeFileAbsent):
            _transfer(transport, "fetch", absent)
        absent = [pointer for pointer in absent if not _is_at_hand(transport.cache, pointer)]
    _transfer(target, "push", set(pointers).difference(absent))
    if absent:
        raise MissingLargeFiles(absent)


def _transfer(transport: Transport, direction: str, pointers: Iterable[Pointer]) -> None:
    """Fetch or push the objects, by way of a commit that holds just their pointers."""
    if not (entries := "".join(f"100644 blob {p.blob}\t{p.blob}\n" for p in pointers)):
        return
    cache = transport.cache
    carrier = cache.write_commit(cache.text("mktree", stdin=entries.encode()), [], "pointers\n")
    # git-lfs obeys HEAD's .lfsconfig, with which upstream could send us to any host.
    cache.set_refs({"HEAD": carrier})
    transport.run(
        "-c", "lfs.allowIncompletePush=false", "lfs", direction, "--all", transport.role, carrier
    )


def _is_at_hand(cache: Repository, pointer: Pointer) -> bool:
    name = pointer.object_id
    return (cache.path / "lfs" / "objects" / name[:2] / name[2:4] / name).exists()


def _pointers(cache: Repository, tips: Sequence[str], known: Sequence[str]) -> list[Pointer]:
    small = ("--filter=object:type=blob", f"--filter=blob:limit={_POINTER_SIZE_LIMIT}")
    found = cache.output("rev-list", "--objects", *small, "--stdin", stdin=_range(tips, known))
    lines = (line.partition(" ") for line in os.fsdecode(found).split("\n"))
    paths = {blob: path for blob, _, path in lines if path}
    return [
        Pointer(blob, pointer[1].decode(), displayable(paths[blob]))
        for batch in batches(list(paths), _BLOBS_AT_A_TIME)
        for blob, content in read_blobs(cache, batch).items()
        if (pointer := _POINTER.match(content))
    ]


def _uses_lfs(cache: Repository, tips: Sequence[str], known: Sequence[str]) -> bool:
    """Whether attributes name LFS at either end of the range, or anywhere within it."""
    commits = list(set(filter(None, cache.peeled(tips))))
    for batch in batches([*commits, *known]):
        search = cache.attempt("grep", "-q", "-F", "filter=lfs", *batch, "--", _ATTRIBUTES)
        if search.status > 1 or "error:" in search.errors:
            raise cache.failure("grep", search)
        if not search.status:
            return True
    log = ("log", "-1", "--format=%H", "--full-history", "--no-renames", "-Gfilter=lfs", "--stdin")
    return bool(commits and cache.output(*log, "--", _ATTRIBUTES, stdin=_range(commits, known)))


def _range(tips: Sequence[str], known: Sequence[str]) -> bytes:
    return "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in known)]).encode()
