"""Merges and cherry-picks without a work tree."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from mirrorbot.git.repository import Commit, Entry, Repository, displayable
from mirrorbot.git.trees import PathFilter, take_paths, with_parents
from mirrorbot.merging.attributes import attributes_of
from mirrorbot.merging.merge import Merge, Owner, Resolver, Sides, Versions
from mirrorbot.results import Conflict

__all__ = ["Merge", "Merger", "Resolver"]

_KIND = re.compile(r"CONFLICT \((submodule|[^)]+)")
# When a file and a folder want one name, git moves the file to `name~commit`.
_MOVED_ASIDE = re.compile(r"~[0-9a-f]{40,64}(_\d+)?$")
_PLAIN_MERGE = [
    ("merge.default", "text"),
    ("merge.renormalize", "false"),
    ("merge.conflictStyle", "merge"),
]


@dataclass(frozen=True)
class Merger:
    cache: Repository
    kept: PathFilter | None = None
    """The paths at which a merge keeps our version."""
    resolver: Resolver | None = None

    def merge(self, ours: str, theirs: str) -> Merge:
        """Merge upstream's commit, `theirs`, into the fork's."""
        merged = _merge_keeping(self.cache, ours, theirs, self.kept)
        return self._resolved(replace(merged, sides=Sides(ours, theirs)))

    def cherry_pick(self, commit: Commit, onto_tree: str, *, owner: Owner = "fork") -> Merge:
        """Apply a commit of `owner`'s to the other side's tree. Kept paths play no part."""
        cache, parents, picked = self.cache, commit.parents[:1], commit.sha
        if parents and cache.commit(parents[0]).tree == onto_tree:
            return Merge(commit.tree, {})
        if not parents:
            parents = (with_parents(cache, cache.empty_tree(), []),)
            picked = with_parents(cache, commit.tree, parents)
        onto = with_parents(cache, onto_tree, parents)
        ends = (commit.sha, onto) if owner == "fork" else (onto, commit.sha)
        merged = _merge(cache, onto, picked, theirs_is=owner)
        return self._resolved(replace(merged, sides=Sides(*ends, picked=owner)))

    def _resolved(self, merged: Merge) -> Merge:
        return self.resolver(merged) if self.resolver and merged.conflicts else merged


def _merge(cache: Repository, ours: str, theirs: str, theirs_is: Owner = "upstream") -> Merge:
    with attributes_of(cache, ours) as in_work_tree:
        arguments = (*in_work_tree, "merge-tree", "--write-tree", "-z", ours, theirs)
        finished = cache.attempt(*arguments, config=_PLAIN_MERGE, env={"GIT_ATTR_NOSYSTEM": "1"})
    tree, _, rest = os.fsdecode(finished.output).partition("\0")
    # Status 1 is also how git reports a commit that it cannot read.
    if finished.status not in (0, 1) or not re.fullmatch("[0-9a-f]{40,64}", tree):
        raise cache.failure("merge-tree", finished)
    if finished.status == 0:
        return Merge(tree, {})
    fields = iter(rest.split("\0"))
    versions = read_stages(iter(fields.__next__, ""), theirs_is)
    kinds = _kinds(fields)
    if not versions and not kinds:
        raise cache.failure("merge-tree", finished)
    # Some conflicts, as over a renamed folder, leave no file unmerged.
    versions = versions or dict.fromkeys(kinds, Versions())
    conflicts = {path: kinds.get(path, "content") for path in versions}
    stops = {path: Conflict(displayable(path), kind) for path, kind in conflicts.items()}
    return Merge(tree, conflicts, stops, versions)


def read_stages(lines: Iterable[str], theirs_is: Owner) -> dict[str, Versions]:
    """Each conflicted file's versions, from lines as `git ls-files --unmerged` prints them."""
    stages: dict[str, dict[str, Entry]] = {}
    aside: dict[str, set[str]] = {}
    for line in lines:
        summary, _, name = line.partition("\t")
        mode, object_id, stage = summary.split()
        path = _MOVED_ASIDE.sub("", name)
        stages.setdefault(path, {})[stage] = Entry(mode, object_id)
        aside.setdefault(path, set()).update({name} - {path})
    fork, upstream = "23" if theirs_is == "upstream" else "32"
    return {
        path: Versions(
            found.get("1"), found.get(fork), found.get(upstream), (*sorted(aside[path]),)
        )
        for path, found in stages.items()
    }


def _kinds(fields: Iterator[str]) -> dict[str, str]:
    """The first kind of conflict that git's messages name for each path."""
    kinds: dict[str, str] = {}
    for count in fields:
        if not count.isdigit():
            break
        named = [_MOVED_ASIDE.sub("", next(fields)) for _ in range(int(count))]
        category, message = next(fields), next(fields)
        if kind := _KIND.match(message) or _KIND.match(category):
            for path in named:
                kinds.setdefault(path, kind[1])
    return kinds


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
    return replace(merged, tree=take_paths(cache, merged.tree, ours, kept))
