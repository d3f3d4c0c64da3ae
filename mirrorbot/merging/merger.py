"""Merges and cherry-picks without a work tree."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.git.trees import PathFilter, take_paths, with_parents
from mirrorbot.results import Conflict

_KIND = re.compile(r"CONFLICT \((submodule|[^)]+)")
# When a file and a folder want one name, git moves the file to `name~commit`.
_MOVED_ASIDE = re.compile(r"~[0-9a-f]{40,64}(_\d+)?$")


@dataclass(frozen=True)
class Merge:
    tree: str
    """Holds the resolved files, and conflict markers in the files of `conflicts`."""
    conflicts: Mapping[str, str]
    """The files left for a person, each with its kind of conflict."""
    stops: Mapping[str, Conflict] = field(default_factory=dict)
    """Every file at which git stops, resolved or not."""


Resolver = Callable[[Merge], Merge]


@dataclass(frozen=True)
class Merger:
    cache: Repository
    kept: PathFilter | None = None
    """The paths at which a merge keeps our version."""
    resolver: Resolver | None = None

    def merge(self, ours: str, theirs: str) -> Merge:
        merged = _merge_keeping(self.cache, ours, theirs, self.kept)
        return self.resolver(merged) if self.resolver else merged

    def cherry_pick(self, commit: Commit, onto_tree: str) -> Merge:
        """Apply a commit to a tree. Kept paths play no part."""
        picked = _cherry_pick(self.cache, commit, onto_tree)
        return self.resolver(picked) if self.resolver else picked


def _merge(cache: Repository, ours: str, theirs: str) -> Merge:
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
    conflicts = {path: kinds.get(path, "content") for path in paths or kinds}
    stops = {path: Conflict(displayable(path), kind) for path, kind in conflicts.items()}
    return Merge(tree, conflicts, stops)


def _cherry_pick(cache: Repository, commit: Commit, onto_tree: str) -> Merge:
    if commit.parents and cache.commit(commit.parents[0]).tree == onto_tree:
        return Merge(commit.tree, {})
    if commit.parents:
        return _merge(cache, with_parents(cache, onto_tree, commit.parents[:1]), commit.sha)
    nothing = [with_parents(cache, cache.empty_tree(), [])]
    return _merge(
        cache, with_parents(cache, onto_tree, nothing), with_parents(cache, commit.tree, nothing)
    )


def _merge_keeping(cache: Repository, ours: str, theirs: str, kept: PathFilter | None) -> Merge:
    """Merge, with our version of the kept paths.

    They go into the base and their side first. Restoring them afterwards would leak our
    edits into a file that they renamed out of the kept folder.
    """
    if kept is None:
        return _merge(cache, ours, theirs)

    def disguise(commit: str, parents: Sequence[str]) -> str:
        return with_parents(
            cache, take_paths(cache, cache.commit(commit).tree, ours, kept), parents
        )

    bases = [disguise(base, [base]) for base in cache.merge_bases(ours, theirs)]
    merged = _merge(
        cache, with_parents(cache, cache.commit(ours).tree, bases), disguise(theirs, bases)
    )
    return Merge(take_paths(cache, merged.tree, ours, kept), merged.conflicts, merged.stops)
