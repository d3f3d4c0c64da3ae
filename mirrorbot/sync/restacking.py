"""The two methods that copy commits one by one: rebase and replay."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mirrorbot.git.merging import Merge, cherry_pick, merge, merge_keeping, take_paths
from mirrorbot.git.repository import Commit, Repository
from mirrorbot.results import CommitTitle, TakenPatch
from mirrorbot.sync.candidates import Candidate, Materials, adopting
from mirrorbot.sync.provenance import trailer


def rebasing(materials: Materials) -> Candidate:
    """Upstream's new commits on top of the fork."""
    cache, standing = materials.cache, materials.standing
    merged = merge_keeping(cache, standing.view, materials.target, materials.kept)
    if merged.conflicts:
        return materials.conflicted(merged.conflicts)
    if merged.tree == cache.commit(standing.tip).tree:
        return Candidate(standing.tip, changes_nothing=True)
    base = cache.merge_bases(standing.view, materials.target)[0]
    patched = cache.changes(base, standing.tip).keys()
    head = standing.tip
    selection = ("--reverse", "--topo-order", "--no-merges", materials.target, f"^{standing.view}")
    for commit in cache.commits(*selection):
        tree = cache.commit(head).tree
        picked = _settled(cache, cherry_pick(cache, commit, tree), commit, tree, patched)
        picked = take_paths(cache, picked, standing.tip, materials.kept)
        if picked != tree:
            head = cache.copy_commit(commit.sha, picked, head, trailer(commit.sha))
    # The last commit also carries whatever upstream changed in its merge commits.
    head = materials.commit(materials.tracking(merged.tree), [head], materials.title("Record"))
    return Candidate(head, head, "rebase")


def _settled(
    cache: Repository, picked: Merge, commit: Commit, tree: str, patched: Collection[str]
) -> str:
    """The whole range merges cleanly, so a clash on the way is one that upstream later resolved."""
    clashing = picked.conflicts.keys()
    if not clashing:
        return picked.tree
    clean = take_paths(cache, tree, picked.tree, lambda p: p not in clashing and "~" not in p)
    return take_paths(cache, clean, commit.tree, lambda p: p in clashing and p not in patched)


def replaying(
    materials: Materials, own: Sequence[Commit], taken: Sequence[TakenPatch]
) -> Candidate:
    """The fork's own commits on top of upstream, without those that upstream has taken."""
    cache, standing = materials.cache, materials.standing
    patches = [commit for commit in own if len(commit.parents) < 2]
    evidence = {patch.commit: patch.matched_by for patch in taken}
    bottom = patches[0].parents[0] if patches and patches[0].parents else standing.tip
    head = materials.with_kept_paths(materials.target, bottom)
    dropped = []
    for patch in patches:
        tree = cache.commit(head).tree
        picked = cherry_pick(cache, patch, tree)
        was_empty = bool(patch.parents) and cache.commit(patch.parents[0]).tree == patch.tree
        # A looser match than the patch itself drops it only if it no longer applies.
        superseded = evidence.get(patch.sha) == "patch-id" or (
            picked.conflicts and patch.sha in evidence
        )
        if superseded or (picked.tree == tree and not was_empty and not picked.conflicts):
            dropped.append(CommitTitle(patch.sha, patch.title))
        elif picked.conflicts:
            return materials.conflicted(picked.conflicts)
        else:
            head = cache.copy_commit(patch.sha, picked.tree, head)
    head = materials.with_kept_paths(head, standing.tip)
    obstacle = _work_in_merges(materials, own, head)
    return Candidate(head, head, "reset", dropped=tuple(dropped), obstacle=obstacle)


def adopting_stack(
    materials: Materials, head: str, own: Sequence[Commit], taken: Sequence[TakenPatch]
) -> Candidate:
    """A patch stack that a person rebased by hand and pushed as the proposal."""
    cache, standing = materials.cache, materials.standing
    if cache.contains(head, standing.tip):
        return adopting(materials, head, linear=False)
    carried = {(c.authorship, c.title) for c in cache.commits(head, f"^{materials.target}")}
    gone = [c for c in own if len(c.parents) < 2 and (c.authorship, c.title) not in carried]
    candidate = Candidate(
        head, head, "reset", dropped=tuple(CommitTitle(c.sha, c.title) for c in gone)
    )
    upstream_has = {patch.commit for patch in taken}
    tree = cache.commit(head).tree
    for commit in gone:
        if commit.sha not in upstream_has and cherry_pick(cache, commit, tree).tree != tree:
            obstacle = (
                f"The proposal lacks the fork's commit {commit.sha[:10]} ({commit.title}); add it, "
                f"or push the proposal to {standing.branch} yourself if that is meant."
            )
            return replace(candidate, obstacle=obstacle)
    return candidate


def _work_in_merges(materials: Materials, own: Sequence[Commit], head: str) -> str | None:
    """Replaying skips merge commits, and with them anything a person changed in one."""
    cache = materials.cache
    for commit in own:
        if len(commit.parents) < 2 or _is_plain_merge(cache, commit):
            continue
        merged = merge_keeping(cache, materials.standing.view, materials.target, materials.kept)
        if merged.conflicts or merged.tree != cache.commit(head).tree:
            return (
                f"Replaying would lose the changes made in merge commit {commit.sha[:10]}; "
                "turn them into an ordinary commit, or use the merge method."
            )
    return None


def _is_plain_merge(cache: Repository, commit: Commit) -> bool:
    if len(commit.parents) > 2 or not cache.merge_bases(*commit.parents):
        return False
    return merge(cache, *commit.parents).tree == commit.tree
