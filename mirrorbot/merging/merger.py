"""Merges and cherry-picks without a work tree."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from mirrorbot.git.repository import Commit, Repository, TreeEntry, displayable
from mirrorbot.git.trees import PathFilter, take_paths, with_parents
from mirrorbot.merging.attributes import attributes_of
from mirrorbot.merging.merge import Merge, Owner, Resolver, Sides, Versions
from mirrorbot.results import Conflict

__all__ = ["Merge", "Merger", "Resolver", "forge_merges_to"]

_KIND = re.compile(r"CONFLICT \((submodule|[^)]+)")
# When a file and a folder want one name, git moves the file to `name~commit`.
_MOVED_ASIDE = re.compile(r"~[0-9a-f]{40,64}(_\d+)?$")


@dataclass(frozen=True)
class Merger:
    cache: Repository
    kept: PathFilter | None = None
    """The paths at which a merge keeps our version."""
    resolver: Resolver | None = None

    def merge(self, ours: str, theirs: str, *, theirs_is: Owner = "upstream") -> Merge:
        merged = _merge_keeping(self.cache, ours, theirs, theirs_is, self.kept)
        sides = Sides(ours, theirs) if theirs_is == "upstream" else Sides(theirs, ours)
        return self._resolved(replace(merged, sides=replace(sides, incoming=theirs_is)))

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
        return self._resolved(replace(merged, sides=Sides(*ends, incoming=owner, is_pick=True)))

    def _resolved(self, merged: Merge) -> Merge:
        return self.resolver(merged) if self.resolver and merged.conflicts else merged


def forge_merges_to(cache: Repository, ours: str, theirs: str, tree: str) -> bool:
    """Whether a forge, which goes by ancestry alone and ignores attributes, would make `tree`."""
    finished = cache.attempt("merge-tree", "--write-tree", "--no-messages", ours, theirs)
    return finished.status == 0 and finished.output.decode().strip() == tree


def _merge(cache: Repository, ours: str, theirs: str, theirs_is: Owner) -> Merge:
    with attributes_of(cache, ours) as in_work_tree:
        arguments = (*in_work_tree, "merge-tree", "--write-tree", "-z", ours, theirs)
        finished = cache.attempt(*arguments)
    tree, _, rest = os.fsdecode(finished.output).partition("\0")
    # Status 1 is also how git reports a commit that it cannot read.
    if finished.status not in (0, 1) or not re.fullmatch("[0-9a-f]{40,64}", tree):
        raise cache.failure("merge-tree", finished)
    if finished.status == 0:
        return Merge(tree, {})
    fields = iter(rest.split("\0"))
    versions = read_stages(iter(fields.__next__, ""), theirs_is)
    kinds: dict[str, str] = {}
    for kind, paths in _named_conflicts(fields):
        for path in paths:
            kinds.setdefault(path, kind)
        # Some conflicts, as over a renamed folder, leave no file unmerged.
        if versions.keys().isdisjoint(paths):
            versions |= dict.fromkeys(paths, Versions())
    if not versions:
        raise cache.failure("merge-tree", finished)
    conflicts = {path: kinds.get(path, "content") for path in versions}
    stops = {path: Conflict(displayable(path), kind) for path, kind in conflicts.items()}
    return Merge(tree, conflicts, stops, versions)


def read_stages(lines: Iterable[str], theirs_is: Owner) -> dict[str, Versions]:
    """Each conflicted file's versions, from lines as `git ls-files --unmerged` prints them."""
    by_path: dict[str, list[str]] = {}
    for line in lines:
        by_path.setdefault(_MOVED_ASIDE.sub("", line.partition("\t")[2]), []).append(line)
    order = "123" if theirs_is == "upstream" else "132"
    versions = {}
    for path, unmerged in by_path.items():
        fields = [(*head.split(), name) for head, _, name in (u.partition("\t") for u in unmerged)]
        stages = {stage: TreeEntry(mode, object_id) for mode, object_id, stage, _ in fields}
        base, fork, upstream = map(stages.get, order)
        aside = sorted({name for *_, name in fields} - {path})
        versions[path] = Versions(base, fork, upstream, tuple(aside), tuple(unmerged))
    return versions


def _named_conflicts(fields: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
    """The kind and the paths of each conflict in git's messages."""
    for count in fields:
        if not count.isdigit():
            break
        named = [_MOVED_ASIDE.sub("", next(fields)) for _ in range(int(count))]
        category, message = next(fields), next(fields)
        if kind := _KIND.match(message) or _KIND.match(category):
            yield kind[1], named


def _merge_keeping(
    cache: Repository, ours: str, theirs: str, theirs_is: Owner, kept: PathFilter | None
) -> Merge:
    """Merge, with our version of the kept paths.

    They go into the base and their side first. Restoring them afterwards would leak our
    edits into a file that they renamed out of the kept folder.
    """
    if kept is None:
        return _merge(cache, ours, theirs, theirs_is)

    def disguise(commit: str, parents: Sequence[str]) -> str:
        return with_parents(
            cache, take_paths(cache, cache.commit(commit).tree, ours, kept), parents
        )

    bases = [disguise(base, [base]) for base in cache.merge_bases(ours, theirs)]
    merged = _merge(
        cache,
        with_parents(cache, cache.commit(ours).tree, bases),
        disguise(theirs, bases),
        theirs_is,
    )
    return replace(merged, tree=take_paths(cache, merged.tree, ours, kept))
