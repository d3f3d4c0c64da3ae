"""Lets a sync merge past the backports whose originals it brings.

upstream   B - X - Y        Y edits the lines of X. Against B, git sees X' and Y as two
fork       B - X'           changes to those lines, so it merges against B with X applied.
"""

from collections.abc import Iterator, Sequence

from mirrorbot.git.repository import Commit, Repository
from mirrorbot.git.trees import take_paths, with_parents
from mirrorbot.merging.merge import Owner
from mirrorbot.merging.merger import Merger
from mirrorbot.sync.stack.content import lacks
from mirrorbot.sync.stack.lines import lines_by_commit
from mirrorbot.sync.stack.twins import picked_from
from mirrorbot.sync.stored.provenance import BACKPORT_TRAILER, backported


def past_backports(cache: Repository, view: str, target: str) -> tuple[str, str]:
    """The two commits to merge in place of the fork's and upstream's."""
    copies = live_backports(cache, view, target)
    bases = cache.merge_bases(view, target) if copies else ()
    if len(bases) != 1:
        return view, target
    tree = cache.commit(bases[0]).tree
    for original in copies:
        picked = Merger(cache).cherry_pick(cache.commit(original), tree)
        tree = tree if picked.conflicts else picked.tree
    # What a backport left out of the original has still to arrive.
    touched = set().union(*cache.paths_by_commit(list(copies.values())).values())
    tree = take_paths(cache, cache.commit(bases[0]).tree, tree, touched.__contains__)
    base = with_parents(cache, tree, bases)
    ours, theirs = (with_parents(cache, cache.commit(c).tree, [c, base]) for c in (view, target))
    return ours, theirs


def live_backports(cache: Repository, view: str, target: str) -> dict[str, Commit]:
    """The fork's copy of each new upstream commit, oldest first, unless a side backed it out."""
    quoting = cache.commits("--reverse", "-F", f"--grep={BACKPORT_TRAILER}: ", view, f"^{target}")
    copies = {original: copy for copy in quoting for original in backported(copy)}
    new = cache.shas("--reverse", "--topo-order", target, f"^{view}") if copies else []
    return {
        sha: copies[sha]
        for sha in new
        if sha in copies
        and not lacks(cache, cache.commit(view).tree, copies[sha])
        and not lacks(cache, cache.commit(target).tree, cache.commit(sha))
    }


def overruled_reverts(
    cache: Repository, own: Sequence[Commit], view: str, target: str, result: str
) -> Iterator[tuple[str, Owner]]:
    """The backported commits that one side has reverted and `result` holds, each with that side.

    A commit and its revert cancel out in a merge, so git takes the other side's copy.
    """
    new = cache.commits("--reverse", "--topo-order", target, f"^{view}") if own else []
    ours, theirs, merged = (cache.commit(each).tree for each in (view, target, result))
    for sha, copy in copies_of(cache, own, new).items():
        original = cache.commit(sha)
        if lacks(cache, theirs, original):
            if not lacks(cache, merged, copy):
                yield sha, "upstream"
        elif lacks(cache, ours, copy) and not lacks(cache, merged, original):
            yield sha, "fork"


def copies_of(
    cache: Repository, own: Sequence[Commit], upstream: Sequence[Commit]
) -> dict[str, Commit]:
    """The fork's copy of each upstream commit that has one, picked with `-x` or without."""
    copies = {sha: copy for copy in own for sha in (*backported(copy), *picked_from(copy))}
    alike = {copy.identity: copy for copy in own}
    unnamed = [c for c in upstream if c.identity in alike and c.sha not in copies]
    lines = lines_by_commit(cache, [*unnamed, *(alike[commit.identity] for commit in unnamed)])
    for original in unnamed:
        if lines[original.sha].is_part_of(lines[alike[original.identity].sha]):
            copies[original.sha] = alike[original.identity]
    return {original.sha: copies[original.sha] for original in upstream if original.sha in copies}
