"""The rebase method: upstream's new commits, copied onto the fork."""

from collections.abc import Collection
from dataclasses import replace

from mirrorbot.git.repository import Commit, Repository
from mirrorbot.git.trees import take_paths
from mirrorbot.merging.merger import Merge, Merger
from mirrorbot.sync.build.candidates import Candidate, Materials
from mirrorbot.sync.stack.backported import live_backports
from mirrorbot.sync.stored.provenance import trailer


def rebasing(materials: Materials) -> Candidate:
    """Upstream's new commits on top of the fork."""
    cache, fork_branch = materials.cache, materials.fork_branch
    merged = materials.merge()
    if merged.conflicts:
        return materials.conflicted(merged)

    def recorded(head: str) -> Candidate:
        """The last commit also carries whatever upstream changed in its merge commits."""
        head = materials.commit(materials.tracking(merged.tree), [head], materials.title("Record"))
        return Candidate(head, head, "rebase", stops=merged.stops)

    if merged.tree == cache.commit(fork_branch.tip).tree:
        return replace(recorded(fork_branch.tip), changes_nothing=not merged.stops)
    base = cache.merge_bases(fork_branch.view, materials.target)[0]
    patched = cache.changes(base, fork_branch.tip).keys()
    head = fork_branch.tip
    selection = (
        "--reverse",
        "--topo-order",
        "--no-merges",
        materials.target,
        f"^{fork_branch.view}",
    )
    backported = live_backports(cache, fork_branch.view, materials.target)
    for commit in (each for each in cache.commits(*selection) if each.sha not in backported):
        tree = cache.commit(head).tree
        picked = _settled(
            cache, Merger(cache).cherry_pick(commit, tree, owner="upstream"), commit, tree, patched
        )
        picked = take_paths(cache, picked, fork_branch.tip, materials.kept)
        if picked != tree:
            head = materials.committer.copy(commit.sha, picked, head, trailer(commit.sha))
    return recorded(head)


def _settled(
    cache: Repository, picked: Merge, commit: Commit, tree: str, patched: Collection[str]
) -> str:
    """Get past a conflict on the way. The last commit puts in the merge's version of the file."""
    clashing = picked.conflicts.keys()
    if not clashing:
        return picked.tree
    clean = take_paths(cache, tree, picked.tree, lambda p: p not in clashing and "~" not in p)
    return take_paths(cache, clean, commit.tree, lambda p: p in clashing and p not in patched)
