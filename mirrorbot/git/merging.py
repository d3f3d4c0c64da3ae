"""Merging and cherry-picking without a work tree."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import Commit, Entry, Repository

PathFilter = Callable[[str], bool]

_KIND = re.compile(r"CONFLICT \((submodule|[^)]+)")
# When a file and a folder want one name, git moves the file to `name~commit`.
_MOVED_ASIDE = re.compile(r"~[0-9a-f]{40,64}(_\d+)?$")
_MARKER_LINE = re.compile(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)")


@dataclass(frozen=True)
class Merge:
    tree: str
    """Holds conflict markers unless `conflicts` is empty."""
    conflicts: Mapping[str, str]
    """Each path's kind of conflict."""


def merge(cache: Repository, ours: str, theirs: str) -> Merge:
    finished = cache.attempt("merge-tree", "--write-tree", "-z", "--name-only", ours, theirs)
    tree, _, rest = os.fsdecode(finished.output).partition("\0")
    # Status 1 is also how git reports a commit that it cannot read.
    if finished.status not in (0, 1) or not re.fullmatch("[0-9a-f]{40,64}", tree):
        raise cache.failure("merge-tree", finished)
    if finished.status == 0:
        return Merge(tree, {})
    fields = iter(rest.split("\0"))
    paths = [_MOVED_ASIDE.sub("", path) for path in iter(fields.__next__, "")]
    kinds: dict[str, str] = {}
    for count in fields:
        if not count.isdigit():
            break
        named = [_MOVED_ASIDE.sub("", next(fields)) for _ in range(int(count))]
        category, message = next(fields), next(fields)
        if kind := _KIND.match(message) or _KIND.match(category):
            for path in named:
                kinds.setdefault(path, kind[1])
    if not paths and not kinds:
        raise cache.failure("merge-tree", finished)
    return Merge(tree, {path: kinds.get(path, "content") for path in paths or kinds})


def with_parents(cache: Repository, tree: str, parents: Sequence[str]) -> str:
    """A throw-away commit that steers a merge's base; git 2.39 has no --merge-base."""
    return cache.write_commit(tree, parents, "scratch\n")


def cherry_pick(cache: Repository, commit: Commit, onto_tree: str) -> Merge:
    if commit.parents and cache.commit(commit.parents[0]).tree == onto_tree:
        return Merge(commit.tree, {})
    if commit.parents:
        return merge(cache, with_parents(cache, onto_tree, commit.parents[:1]), commit.sha)
    nothing = [with_parents(cache, cache.empty_tree(), [])]
    return merge(
        cache, with_parents(cache, onto_tree, nothing), with_parents(cache, commit.tree, nothing)
    )


def entries_from(cache: Repository, tree: str, source: str, wanted: PathFilter) -> dict[str, Entry]:
    return {path: entry for path, entry in cache.changes(tree, source).items() if wanted(path)}


def take_paths(cache: Repository, tree: str, source: str, wanted: PathFilter | None) -> str:
    """`tree`, with the wanted paths exactly as they are in `source`."""
    return cache.edit_tree(tree, entries_from(cache, tree, source, wanted)) if wanted else tree


def merge_keeping(cache: Repository, ours: str, theirs: str, kept: PathFilter | None) -> Merge:
    """Merge, with our version of the kept paths.

    They go into the base and their side first. Restoring them afterwards would leak our
    edits into a file that they renamed out of the kept folder.
    """
    if kept is None:
        return merge(cache, ours, theirs)

    def disguise(commit: str, parents: Sequence[str]) -> str:
        return with_parents(
            cache, take_paths(cache, cache.commit(commit).tree, ours, kept), parents
        )

    bases = [disguise(base, [base]) for base in cache.merge_bases(ours, theirs)]
    merged = merge(
        cache, with_parents(cache, cache.commit(ours).tree, bases), disguise(theirs, bases)
    )
    return Merge(take_paths(cache, merged.tree, ours, kept), merged.conflicts)


def added_conflict_markers(cache: Repository, commit: str, sides: Sequence[str]) -> list[str]:
    """Files with more marker lines than any side has, since some projects do ship such lines."""

    def markers(revision: str, path: str) -> int:
        return len(_MARKER_LINE.findall(cache.read(revision, path)))

    edited = set.intersection(*(set(cache.changes(side, commit)) for side in sides))
    return [
        path
        for path in sorted(edited)
        if (found := markers(commit, path)) and found > max(markers(side, path) for side in sides)
    ]
