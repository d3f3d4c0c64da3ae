"""Reads the conflicted files that can be merged line by line."""

from collections.abc import Iterable
from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import entries_at, read_blobs
from mirrorbot.merging.hunks import Chunk, hunks_in, is_binary, split_lines, three_way
from mirrorbot.merging.merge import Merge

LARGEST_FILE = 8 << 20


@dataclass(frozen=True)
class Text:
    base: bytes
    fork: bytes
    upstream: bytes
    chunks: tuple[Chunk, ...]


def read_texts(cache: Repository, merged: Merge, paths: Iterable[str]) -> dict[str, Text]:
    """Those of the files that both sides have as text, and whose lines conflict."""
    versions = {
        path: (found.base, found.fork, found.upstream)
        for path in paths
        if merged.stops[path].kind in ("content", "add/add")
        if (found := merged.versions[path]).fork and found.upstream and not found.moved_aside
        if all(e.mode.startswith("100") for e in (found.base, found.fork, found.upstream) if e)
    }
    # Git leaves one side's file unmarked where `binary` or `-merge` forbids merging its lines.
    marked = [
        path
        for path, entry in entries_at(cache, merged.tree, versions).items()
        if entry.object_id not in (side.object_id for side in versions[path] if side)
    ]
    blobs = read_blobs(cache, (e.object_id for path in marked for e in versions[path] if e))
    texts = {}
    for path in marked:
        base, fork, upstream = (blobs[e.object_id] if e else b"" for e in versions[path])
        if not any(is_binary(side) or len(side) > LARGEST_FILE for side in (base, fork, upstream)):
            chunks = three_way(cache, *map(split_lines, (base, fork, upstream)))
            if hunks_in(chunks):
                texts[path] = Text(base, fork, upstream, tuple(chunks))
    return texts
