"""Reads files in bulk, and makes trees and throw-away commits out of others."""

from collections.abc import Callable, Iterable, Sequence
from io import BytesIO

from mirrorbot.batching import batches
from mirrorbot.git.process import GitError
from mirrorbot.git.repository import Repository, TreeEntry

PathFilter = Callable[[str], bool]


def with_parents(cache: Repository, tree: str, parents: Sequence[str]) -> str:
    """A throw-away commit that steers a merge's base; git 2.39 has no --merge-base."""
    return cache.write_commit(tree, parents, "scratch\n")


def entries_from(
    cache: Repository, tree: str, source: str, wanted: PathFilter
) -> dict[str, TreeEntry]:
    return {path: entry for path, entry in cache.changes(tree, source).items() if wanted(path)}


def take_paths(cache: Repository, tree: str, source: str, wanted: PathFilter | None) -> str:
    """`tree`, with the wanted paths exactly as they are in `source`."""
    return cache.edit_tree(tree, entries_from(cache, tree, source, wanted)) if wanted else tree


def read_blobs(cache: Repository, blobs: Iterable[str]) -> dict[str, bytes]:
    """The content of each blob by its id, from one git command."""
    wanted = list(dict.fromkeys(blobs))
    asked = "".join(f"{blob}\n" for blob in wanted).encode()
    stream = BytesIO(cache.output("cat-file", "--batch", stdin=asked) if wanted else b"")
    contents = {}
    for blob in wanted:
        size = stream.readline().split()[-1]
        if not size.isdigit():
            raise GitError(f"The repository at {cache.path} lacks the file {blob}.")
        contents[blob] = stream.read(int(size) + 1)[:-1]
    return contents


def entries_at(cache: Repository, tree: str, paths: Iterable[str]) -> dict[str, TreeEntry]:
    """The entry of each path that is a file, a link or a submodule in the tree."""
    entries, wanted = {}, dict.fromkeys(paths)
    for batch in batches(list(wanted)):
        listed = cache.text("--literal-pathspecs", "ls-tree", "-r", "-z", tree, "--", *batch)
        for line in listed.split("\0")[:-1]:
            summary, _, path = line.partition("\t")
            if path in wanted:
                entries[path] = TreeEntry(*summary.split()[::2])
    return entries
