"""The two methods that copy commits one by one: rebase and replay."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.git.trees import take_paths, with_parents
from mirrorbot.merging.merger import Merge, Merger
from mirrorbot.results import CommitTitle, TakenPatch
from mirrorbot.sync.build.candidates import Candidate, Materials, adopting
from mirrorbot.sync.build.taken import patch_ids
from mirrorbot.sync.observe.ownership import ForkWork
from mirrorbot.sync.stored.provenance import is_tracked_path, trailer
from mirrorbot.wording import listed


def rebasing(materials: Materials) -> Candidate:
    """Upstream's new commits on top of the fork."""
    cache, fork_branch = materials.cache, materials.fork_branch
    merged = materials.merger.merge(fork_branch.view, materials.target)
    if merged.conflicts:
        return materials.conflicted(merged)

    def recorded(head: str) -> Candidate:
        """The last commit also carries whatever upstream changed in its merge commits."""
        head = materials.commit(materials.tracking(merged.tree), [head], materials.title("Record"))
        return Candidate(head, head, "rebase")

    if merged.tree == cache.commit(fork_branch.tip).tree:
        return replace(recorded(fork_branch.tip), changes_nothing=True)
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
    for commit in cache.commits(*selection):
        tree = cache.commit(head).tree
        picked = _settled(cache, Merger(cache).cherry_pick(commit, tree), commit, tree, patched)
        picked = take_paths(cache, picked, fork_branch.tip, materials.kept)
        if picked != tree:
            head = materials.committer.copy(commit.sha, picked, head, trailer(commit.sha))
    return recorded(head)


def _settled(
    cache: Repository, picked: Merge, commit: Commit, tree: str, patched: Collection[str]
) -> str:
    """The whole range merges cleanly, so a clash on the way is one that upstream later resolved."""
    clashing = picked.conflicts.keys()
    if not clashing:
        return picked.tree
    clean = take_paths(cache, tree, picked.tree, lambda p: p not in clashing and "~" not in p)
    return take_paths(cache, clean, commit.tree, lambda p: p in clashing and p not in patched)


def checked_stack(
    materials: Materials,
    work: ForkWork,
    taken: Sequence[TakenPatch],
    persons_head: str | None,
    lost_upstream: str | None,
) -> Candidate:
    """The fork's patches on top of upstream, by the bot or by a person, if that loses nothing."""
    cache, fork_branch = materials.cache, materials.fork_branch
    if persons_head and cache.contains(persons_head, fork_branch.tip):
        return adopting(materials, persons_head, linear=False)
    if persons_head:
        stack = _adopting_stack(materials, persons_head, work.own, taken)
    else:
        stack = replaying(materials, work.own, taken)
    unreplayed = [*work.carriers, *(commit for commit in work.own if len(commit.parents) > 1)]
    if fork_branch.view != fork_branch.tip and fork_branch.landing:
        unreplayed.append(cache.commit(fork_branch.landing.after))
    if stack.conflicts or stack.obstacle or not unreplayed:
        return stack
    astray = _unlike_a_merge(materials, stack, lost_upstream)
    if persons_head:
        astray -= _settled_by_hand(materials, persons_head, work.own)
    if not astray:
        return stack
    touched = cache.paths_by_commit(unreplayed)
    culprit = max(reversed(unreplayed), key=lambda commit: len(astray & touched[commit.sha]))
    obstacle = (
        f"Replaying would lose changes to {listed(tuple(map(displayable, sorted(astray))), 3)}, as "
        f"the merge or squash {culprit.sha[:10]} holds more than a patch; turn them into an "
        "ordinary commit, or use the merge method."
    )
    return replace(stack, obstacle=obstacle)


def replaying(
    materials: Materials, own: Sequence[Commit], taken: Sequence[TakenPatch]
) -> Candidate:
    """The fork's own commits on top of upstream, without those that upstream has taken."""
    cache, fork_branch = materials.cache, materials.fork_branch
    patches = [commit for commit in own if len(commit.parents) < 2]
    twins = {patch.commit: patch.upstream_commit for patch in taken}
    identical = {patch.commit for patch in taken if patch.matched_by == "patch-id"}
    bottom = patches[0].parents[0] if patches and patches[0].parents else fork_branch.tip
    head = materials.with_kept_paths(materials.target, bottom)
    dropped = []
    for at, patch in enumerate(patches):
        tree = cache.commit(head).tree
        picked = Merger(cache).cherry_pick(patch, tree)
        was_empty = bool(patch.parents) and cache.commit(patch.parents[0]).tree == patch.tree
        superseded = patch.sha in identical or _gives_way(cache, picked, tree, twins.get(patch.sha))
        if superseded or (picked.tree == tree and not was_empty and not picked.conflicts):
            dropped.append(CommitTitle(patch.sha, patch.title))
        elif picked.conflicts:
            left = tuple(p.sha for p in patches[at:] if p.sha not in identical)
            stopped = materials.conflicted(picked)
            return replace(stopped, stack_so_far=head, patches_left=left)
        else:
            head = materials.committer.copy(patch.sha, picked.tree, head)
    head = materials.with_kept_paths(head, fork_branch.tip)
    return Candidate(head, head, "reset", dropped=tuple(dropped))


def _gives_way(cache: Repository, picked: Merge, tree: str, twin: str | None) -> bool:
    """To upstream's looser match, if it no longer applies and adds nothing in other files."""
    if not (twin and picked.conflicts):
        return False
    covered = cache.paths_by_commit([cache.commit(twin)])[twin] | picked.conflicts.keys()
    return cache.changes(tree, picked.tree).keys() <= covered


def _adopting_stack(
    materials: Materials, head: str, own: Sequence[Commit], taken: Sequence[TakenPatch]
) -> Candidate:
    """A patch stack that a person rebased by hand and pushed as the proposal."""
    cache, fork_branch = materials.cache, materials.fork_branch
    patches = [commit for commit in own if len(commit.parents) < 2]
    gone = _without_a_copy(cache, patches, cache.commits(head, f"^{materials.target}"))
    candidate = Candidate(
        head, head, "reset", dropped=tuple(CommitTitle(c.sha, c.title) for c in gone)
    )
    upstream_has = {patch.commit for patch in taken}
    tree = cache.commit(head).tree
    for commit in gone:
        if commit.sha not in upstream_has and Merger(cache).cherry_pick(commit, tree).tree != tree:
            obstacle = (
                f"The proposal lacks the fork's commit {commit.sha[:10]} ({commit.title}); add it, "
                f"delete the proposal's branch to start again, or push it to {fork_branch.name} "
                "yourself if that is meant."
            )
            return replace(candidate, obstacle=obstacle)
    return candidate


def _without_a_copy(
    cache: Repository, patches: Sequence[Commit], stack: Sequence[Commit]
) -> list[Commit]:
    """Each commit of the stack stands for one patch, and not for one amended since."""
    ids = patch_ids(cache, [commit.sha for commit in (*patches, *stack)])
    unpaired, unused = list(patches), list(stack)
    for exactly in (True, False):
        for patch in tuple(unpaired):
            for copy in (commit for commit in unused if commit.identity == patch.identity):
                if ids.get(copy.sha) == ids.get(patch.sha) if exactly else copy.time >= patch.time:
                    unpaired.remove(patch)
                    unused.remove(copy)
                    break
    return unpaired


def _unlike_a_merge(materials: Materials, stack: Candidate, lost_upstream: str | None) -> set[str]:
    """Replaying skips merges and squashes, and with them whatever a person changed in one."""
    cache, ours, theirs = materials.cache, materials.fork_branch.view, materials.target
    if lost_upstream:
        # What upstream took back is meant to go, so its new history counts as following the old.
        bases = cache.merge_bases(ours, lost_upstream)
        theirs = with_parents(cache, cache.commit(theirs).tree, bases)
    merged = Merger(cache, materials.kept).merge(ours, theirs)
    dropped = cache.paths_by_commit([cache.commit(each.commit) for each in stack.dropped])
    superseded = merged.conflicts.keys() & set().union(*dropped.values())
    differing = cache.changes(stack.commit, merged.tree).keys() | merged.conflicts.keys()
    return {path for path in differing - superseded if not is_tracked_path(path)}


def _settled_by_hand(materials: Materials, head: str, own: Sequence[Commit]) -> set[str]:
    """The paths that a person's stack changes otherwise than the fork's patches do."""
    cache = materials.cache
    stack = cache.commits("--no-merges", head, f"^{materials.target}")
    ids = patch_ids(cache, [commit.sha for commit in (*stack, *own)])
    originals = {ids.get(commit.sha) for commit in own}
    edited = [commit for commit in stack if ids.get(commit.sha) not in originals]
    return set().union(*cache.paths_by_commit(edited).values())
