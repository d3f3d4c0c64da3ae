"""Which of the fork's own commits are still patches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from mirrorbot.git.repository import Commit, Repository
from mirrorbot.merging.merger import Merger
from mirrorbot.sync.stack.content import Fate, fates, holds, lacks, without
from mirrorbot.sync.stack.lines import ChangedLines, Line, lines_between, lines_by_commit


def live_patches(cache: Repository, tip: str, own: Sequence[Commit]) -> list[Commit]:
    """The fork's commits, oldest first, without merges and what it reverted or merged away."""
    patches = [commit for commit in own if len(commit.parents) < 2]
    lines = lines_by_commit(cache, patches)
    gone = _reverted(cache, patches, lines)
    patches = [patch for patch in patches if patch.sha not in gone]
    if patches and (join := _last_merge_of_upstream(cache, tip, own)):
        gone = _merged_away(cache, patches, lines, *join)
    return [patch for patch in patches if patch.sha not in gone]


def reverted(cache: Repository, commits: Sequence[Commit]) -> set[str]:
    """Of these commits, oldest first, the reverts and what they undid."""
    return _reverted(cache, commits, lines_by_commit(cache, commits))


def _last_merge_of_upstream(
    cache: Repository, tip: str, own: Sequence[Commit]
) -> tuple[Commit, str] | None:
    """The fork's newest merge of upstream, and its parent that has none of the fork's commits."""
    branch = {commit.sha for commit in own}
    merges = []
    first = own[0].sha
    for commit in cache.commits("--reverse", "--topo-order", "--ancestry-path", tip, f"^{first}"):
        branch.add(commit.sha)
        merges += [commit] if len(commit.parents) > 1 else []
    joins = ((m, parent) for m in reversed(merges) for parent in m.parents if parent not in branch)
    return next(joins, None)


def _reverted(
    cache: Repository, patches: Sequence[Commit], lines: Mapping[str, ChangedLines]
) -> set[str]:
    """Each commit that does nothing but undo earlier patches, with those patches.

    The newest go first, so that a reverted revert leaves the patch itself.
    """
    # A patch is filed under one of its lines, so that a revert finds it without a search.
    filed: defaultdict[tuple[bool, Line], list[int]] = defaultdict(list)
    for at, patch in enumerate(patches):
        if changed := lines[patch.sha]:
            filed[bool(changed.added), max(changed.added or changed.removed)].append(at)
    gone: set[str] = set()
    for at, revert in reversed(list(enumerate(patches))):
        if revert.sha in gone or not revert.parents:
            continue
        undone = lines[revert.sha].reversed
        keys = [*((True, line) for line in undone.added), *((False, n) for n in undone.removed)]
        earlier = sorted((i for key in keys for i in filed.get(key, ()) if i < at), reverse=True)
        parts = [
            patches[i]
            for i in earlier
            if patches[i].sha not in gone and lines[patches[i].sha].is_part_of(undone)
        ]
        if undone.touched <= {line for part in parts for line in lines[part.sha].touched}:
            gone |= _undone_by(cache, revert, parts)
    return gone


def _undone_by(cache: Repository, revert: Commit, newest_first: Sequence[Commit]) -> set[str]:
    undone, tree = {revert.sha}, cache.commit(revert.parents[0]).tree if newest_first else ""
    for patch in newest_first:
        if cache.contains(revert.sha, patch.sha) and (left := without(cache, tree, patch)) != tree:
            undone, tree = undone | {patch.sha}, left
            if tree == revert.tree:
                return undone
    return set()


def _merged_away(
    cache: Repository,
    patches: Sequence[Commit],
    lines: Mapping[str, ChangedLines],
    merge: Commit,
    upstream: str,
) -> set[str]:
    """The patches that merges, up to this one of `upstream`, replaced with upstream's version."""
    before_merge = set(cache.shas(merge.sha, f"^{upstream}"))
    patches = [patch for patch in patches if patch.sha in before_merge]
    paths = cache.paths_by_commit(patches)
    differing = cache.changes(upstream, merge.sha).keys() & set().union(*paths.values())
    surviving = lines_between(cache, cache.commit(upstream).tree, merge.tree, differing).touched
    gone: set[str] = set()
    edited_later: set[Line] = set()
    titles: dict[str, Commit] = {}
    for patch in reversed(patches):
        own, touched = lines[patch.sha], paths[patch.sha]
        if not touched or not edited_later.isdisjoint(own.added):
            is_gone = False  # A later patch needs its lines.
        elif differing.isdisjoint(touched):
            is_gone = _was_overruled(cache, patch, touched, merge.tree)
        else:
            is_gone = surviving.isdisjoint(own.touched) and lacks(cache, merge.tree, patch)
        if is_gone or (patch.title in titles and _was_discarded(cache, patch, titles[patch.title])):
            gone.add(patch.sha)
        else:
            edited_later |= own.touched & own.removed.keys()
            titles[patch.title] = patch
    return gone


def _was_overruled(cache: Repository, patch: Commit, paths: set[str], tree: str) -> bool:
    """Whether the tree, whose `paths` are as upstream has them, is without the patch."""
    picked = Merger(cache).cherry_pick(patch, tree)
    # It may live on in a file that was renamed.
    in_place = cache.changes(tree, picked.tree).keys() | picked.conflicts.keys() <= paths
    return in_place and not fates(cache, tree, picked) <= {Fate.HELD}


def _was_discarded(cache: Repository, patch: Commit, again: Commit) -> bool:
    """Whether a merge took the patch out before it was made again."""
    return any(
        lacks(cache, merge.tree, patch)
        and any(holds(cache, cache.commit(parent).tree, patch) for parent in merge.parents)
        for merge in cache.commits("--merges", "--ancestry-path", again.sha, f"^{patch.sha}")
    )
