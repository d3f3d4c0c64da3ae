"""Builds the commit that each method would propose. Nothing here leaves the cache."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mirrorbot.forges.protocol import LandingStyle
from mirrorbot.git.committing import Committer
from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import PathFilter, entries_from, take_paths
from mirrorbot.merging.merger import Merge, Merger, forge_merges_to
from mirrorbot.results import CommitTitle, Conflict, PatchAccount
from mirrorbot.sync.build.persons_work import revived_by_merge
from mirrorbot.sync.observe.fork_branch import ForkBranch, merge_proposal
from mirrorbot.sync.stack.backported import past_backports
from mirrorbot.sync.stored.provenance import (
    KEEPING_TITLE,
    is_keeping_commit,
    trailer,
    with_tracked_file,
)


@dataclass(frozen=True)
class Candidate:
    commit: str
    """The tip of the proposal branch."""
    landed: str | None = None
    """The branch's next tip if it is landed by a push; None when it cannot be landed."""
    style: LandingStyle | Literal["reset"] = "merge"
    conflicts: Mapping[str, str] = field(default_factory=dict)
    """The files left for a person, each with its kind of conflict."""
    stops: Mapping[str, Conflict] = field(default_factory=dict)
    """Every file at which git stops, resolved or not."""
    patches: tuple[PatchAccount, ...] = ()
    """What a replay made of each of the fork's patches."""
    changes_nothing: bool = False
    dropped: tuple[CommitTitle, ...] = ()
    obstacle: str | None = None
    """Why it must not be used, as a sentence."""
    needs_a_push: bool = False
    """A forge would merge it wrongly, not knowing what was squashed in earlier."""
    stack_so_far: str | None = None
    """Where a replay stood when it met a conflict."""
    patches_left: tuple[str, ...] = ()
    """What it had yet to put on that, starting with the patch that conflicts."""


@dataclass(frozen=True)
class Materials:
    cache: Repository
    fork_branch: ForkBranch
    target: str
    source: str
    """Upstream's branch as commit titles name it."""
    merger: Merger
    committer: Committer

    @property
    def kept(self) -> PathFilter | None:
        return self.merger.kept

    def obstacle(self, fault: str) -> str:
        """Say what is wrong with a person's proposal, and the ways out."""
        return (
            f"The proposal {fault}, delete the proposal's branch to start again, or push it to "
            f"{self.fork_branch.name} yourself if that is meant."
        )

    def title(self, verb: str) -> str:
        return f"{verb} {self.source} at {self.target[:10]}"

    def commit(self, tree: str, parents: list[str], title: str) -> str:
        return self.committer.commit(tree, parents, f"{title}\n\n{trailer(self.target)}\n")

    @property
    def trailers(self) -> str:
        """The body of a commit that a forge makes for us."""
        return self.committer.with_trailers(trailer(self.target)).strip()

    def merge(self) -> Merge:
        """Merge the target into the fork's branch."""
        return self.merger.merge(*past_backports(self.cache, self.fork_branch.view, self.target))

    def with_kept_paths(self, commit: str, source: str) -> str:
        """`commit`, plus one more that restores the kept paths if any differ."""
        tree = self.cache.commit(commit).tree
        restored = take_paths(self.cache, tree, source, self.kept)
        if restored == tree:
            return commit
        return self.commit(restored, [commit], KEEPING_TITLE)

    def conflicted(self, merged: Merge) -> Candidate:
        commit = self.with_kept_paths(self.target, self.fork_branch.tip)
        return Candidate(commit, conflicts=merged.conflicts, stops=merged.stops)

    def tracking(self, tree: str) -> str:
        return with_tracked_file(self.cache, tree, self.fork_branch.name, self.target)


def merging(
    materials: Materials, *, proposes_upstream: bool, fast_forward: bool = False
) -> Candidate:
    """Merge upstream into the fork. The proposal is that merge, or else upstream's own commit."""
    cache, fork_branch, target = materials.cache, materials.fork_branch, materials.target
    merged = materials.merge()
    if merged.conflicts:
        return materials.conflicted(merged)
    style: LandingStyle = "fast-forward" if fast_forward else "merge"
    is_behind = cache.contains(target, fork_branch.tip)
    # Upstream's commit will not do if a forge would merge it differently from us.
    as_it_is = (
        (is_behind or (proposes_upstream and not fast_forward))
        and fork_branch.view == fork_branch.tip
        and not merged.stops
        and not _differs_in_kept_paths(materials)
        and (is_behind or forge_merges_to(cache, fork_branch.tip, target, merged.tree))
    )
    if as_it_is and fast_forward:
        return Candidate(target, target, style)
    joined = materials.commit(merged.tree, [fork_branch.tip, target], materials.title("Merge"))
    return Candidate(target if as_it_is else joined, joined, style, stops=merged.stops)


def squashing(materials: Materials) -> Candidate:
    tip, merged = materials.fork_branch.tip, materials.merge()
    if merged.conflicts:
        return materials.conflicted(merged)
    commit = materials.commit(materials.tracking(merged.tree), [tip], materials.title("Sync"))
    # A resolution that keeps the fork's side still skips a change, which has to be told.
    unchanged = merged.tree == materials.cache.commit(tip).tree and not merged.stops
    return Candidate(commit, commit, "squash", stops=merged.stops, changes_nothing=unchanged)


def resetting(materials: Materials) -> Candidate:
    cache, tip = materials.cache, materials.fork_branch.tip
    commit = materials.with_kept_paths(materials.target, tip)
    only_kept_paths_differ = (
        commit != materials.target
        and cache.commit(commit).tree == cache.commit(tip).tree
        and cache.contains(tip, materials.target)
    )
    dropped = tuple(
        CommitTitle(each.sha, each.title)
        for each in cache.commits(tip, f"^{commit}")
        # Every reset makes that one anew.
        if not is_keeping_commit(each)
    )
    unchanged = commit == tip or only_kept_paths_differ
    return Candidate(commit, commit, "reset", changes_nothing=unchanged, dropped=dropped)


def adopting(materials: Materials, head: str, *, linear: bool) -> Candidate:
    """Take a proposal as it is, and land it as a forge would merge or squash it."""
    cache, tip, view = materials.cache, materials.fork_branch.tip, materials.fork_branch.view
    merged = merge_proposal(cache, tip, view, head, materials.target)
    if merged.conflicts:
        return Candidate(head, conflicts=merged.conflicts)
    if back := revived_by_merge(cache, materials.fork_branch, materials.target, head, merged.tree):
        fault = f"still has {back.sha[:10]} ({back.title}), which the fork has taken out; revert it"
        return Candidate(head, head, obstacle=materials.obstacle(fault))
    needs_a_push = not cache.contains(head, tip) and not forge_merges_to(
        cache, tip, head, merged.tree
    )
    if linear:
        tree = materials.tracking(merged.tree)
        squashed = materials.commit(tree, [tip], materials.title("Sync"))
        return Candidate(head, squashed, "squash", needs_a_push=needs_a_push)
    if cache.contains(head, tip):
        return Candidate(head, head, "merge")
    joined = materials.commit(merged.tree, [tip, head], materials.title("Merge"))
    return Candidate(head, joined, "merge", needs_a_push=needs_a_push)


def _differs_in_kept_paths(materials: Materials) -> bool:
    cache, tip, kept = materials.cache, materials.fork_branch.tip, materials.kept
    if kept is None:
        return False
    others = (materials.target, *cache.merge_bases(tip, materials.target))
    return any(entries_from(cache, other, tip, kept) for other in others)
