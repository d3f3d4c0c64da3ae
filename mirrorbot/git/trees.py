"""Makes trees and throw-away commits out of others."""

from collections.abc import Callable, Sequence

from mirrorbot.git.repository import Entry, Repository

PathFilter = Callable[[str], bool]


def with_parents(cache: Repository, tree: str, parents: Sequence[str]) -> str:
    """A throw-away commit that steers a merge's base; git 2.39 has no --merge-base."""
    return cache.write_commit(tree, parents, "scratch\n")


def entries_from(cache: Repository, tree: str, source: str, wanted: PathFilter) -> dict[str, Entry]:
    return {path: entry for path, entry in cache.changes(tree, source).items() if wanted(path)}


def take_paths(cache: Repository, tree: str, source: str, wanted: PathFilter | None) -> str:
    """`tree`, with the wanted paths exactly as they are in `source`."""
    return cache.edit_tree(tree, entries_from(cache, tree, source, wanted)) if wanted else tree
