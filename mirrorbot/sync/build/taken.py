"""Which of the fork's patches upstream has taken."""

from collections.abc import Collection, Sequence

from mirrorbot.git.repository import Commit, Repository
from mirrorbot.results import TakenPatch
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.stack.content import holds, without
from mirrorbot.sync.stack.lines import ChangedLines, lines_between, lines_by_commit
from mirrorbot.sync.stack.twins import Twin, twins_by_message, twins_by_patch_id


def taken_patches(
    divergence: Divergence, origin_labels: Sequence[str] | None
) -> tuple[TakenPatch, ...]:
    """The patches that upstream's new commits have put into the target's tree, whole."""
    cache, target = divergence.cache, divergence.target
    patches = [commit for commit in divergence.own if len(commit.parents) < 2]
    bases = cache.merge_bases(divergence.view, target) if patches else ()
    if not bases:
        return ()
    twins = find_twins(divergence, patches, origin_labels)
    taken = held_since(cache, patches, bases[0], target, twins)
    return tuple(
        TakenPatch(patch.sha, patch.title, twin.commit.sha, twin.matched_by)
        if (twin := twins.get(patch.sha))
        else TakenPatch(patch.sha, patch.title, None, "content")
        for patch in patches
        if patch.sha in taken
    )


def find_twins(
    divergence: Divergence, patches: Sequence[Commit], origin_labels: Sequence[str] | None
) -> dict[str, Twin]:
    """For each patch that has one, the new upstream commit that looks like a version of it."""
    same = twins_by_patch_id(divergence.cache, patches, divergence.new, divergence.paths)
    return twins_by_message(patches, divergence.new, origin_labels) | same


def held_since(
    cache: Repository, patches: Sequence[Commit], base: str, target: str, likely: Collection[str]
) -> set[str]:
    """The patches that `target` holds and `base` did not. The `likely` ones are always tried.

    The newest are tried first, and taken out of the tree when they are found. That uncovers a
    patch whose lines a later one rewrote, and leaves nothing for an older copy to match.
    """
    paths = cache.paths_by_commit(patches)
    changed = cache.changes(base, target).keys()
    patches = [p for p in patches if paths[p.sha] and (p.sha in likely or paths[p.sha] <= changed)]
    if not patches:
        return set()
    now, then = cache.commit(target).tree, cache.commit(base).tree
    lines = lines_by_commit(cache, patches)
    upstream = lines_between(cache, then, now, set().union(*(paths[p.sha] for p in patches)))
    explained = upstream.touched
    taken: dict[str, ChangedLines] = {}
    for patch in reversed(patches):
        own = lines[patch.sha]
        plausible = patch.sha in likely or own.touched & own.added.keys() <= explained
        if not plausible or not holds(cache, now, patch):
            continue
        if holds(cache, then, patch):
            then = without(cache, then, patch)
        elif own not in taken.values():
            taken[patch.sha] = own
        now = without(cache, now, patch)
        explained |= own.touched
    return set(taken)
