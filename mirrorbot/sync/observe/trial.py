"""Tries a sync in the cache and gathers what there is to say about it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mirrorbot.git import lfs
from mirrorbot.git.repository import Repository, displayable
from mirrorbot.merging.conflict_markers import added_conflict_markers
from mirrorbot.merging.merger import Merger
from mirrorbot.render.escaping import inert
from mirrorbot.results import TakenPatch
from mirrorbot.settings.files import CONFIG_PATHS
from mirrorbot.settings.model import Method
from mirrorbot.sync.arrivals import changelog_of
from mirrorbot.sync.build import candidates, restacking
from mirrorbot.sync.build.candidates import Candidate, Materials
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.build.taken import taken_patches
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.ownership import ForkWork, keep_filter
from mirrorbot.sync.observe.snapshot import Snapshot, Trial
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.sync.stored.provenance import tracked_commits, tracked_path


def run_trial(connection: Connection, snapshot: Snapshot, work: ForkWork) -> Trial:
    cache, fork_branch = connection.cache, snapshot.fork_branch
    materials = materials_for(connection, snapshot)
    divergence = Divergence(cache, fork_branch.view, snapshot.target, work.own)
    taken = taken_patches(
        divergence,
        snapshot.mirror.changelog.origin_labels,
        lambda: _rolled_back(connection, snapshot),
    )
    candidate = _candidate(snapshot, materials, work, taken)
    skipped = candidates.skipped_paths(materials, snapshot.bases, candidate.landed)
    trial = Trial(
        candidate,
        materials.title("Sync" if candidate.style == "squash" else "Merge"),
        rewrites_branch=bool(
            candidate.landed and not cache.contains(candidate.landed, fork_branch.tip)
        ),
        taken=taken + _taken_by_content(snapshot, candidate, taken),
        kept_paths=tuple(map(displayable, skipped)),
        left_behind=_left_behind(cache, snapshot, candidate, work),
        erased_config=_erased_config(cache, snapshot, candidate),
    )
    if candidate.conflicts:
        trial = replace(trial, conflicts=divergence.explain(candidate.conflicts))
    if snapshot.persons_proposal:
        marked = added_conflict_markers(cache, candidate.commit, [fork_branch.tip, snapshot.target])
        trial = replace(trial, files_with_markers=tuple(map(displayable, marked)))
    elif candidate.conflicts:

        def probe(commit: str) -> Collection[str]:
            earlier = replace(materials, target=commit)
            if snapshot.method is not Method.REPLAY:
                return candidates.merging(earlier, fast_forward=False).conflicts
            there = [p for p in taken if cache.contains(commit, p.upstream_commit or commit)]
            return restacking.replaying(earlier, work.own, there).conflicts

        trial = replace(trial, last_clean=divergence.last_clean(candidate.conflicts, probe))
    # A person may have pushed upstream's commits, and that leaves their large files behind.
    if (candidate.commit, snapshot.target) == (
        fork_branch.proposal_tip,
        fork_branch.markers[Marker.PROPOSED],
    ):
        return trial
    return _with_upload(connection, snapshot, trial)


def materials_for(connection: Connection, snapshot: Snapshot) -> Materials:
    globs, tracked = list(snapshot.mirror.keep), tracked_path(snapshot.fork_branch.name)
    tracks = snapshot.method in (Method.SQUASH, Method.REBASE)
    # An upstream that is itself synced by squashing has a file of the same name.
    if tracks and tracked in tracked_commits(connection.cache, snapshot.target):
        globs.append(f"/{tracked}")
    source = inert(f"{connection.upstream.endpoint.owner}:{snapshot.upstream_branch}")
    cache, fork_branch, target = connection.cache, snapshot.fork_branch, snapshot.target
    merger = Merger(cache, keep_filter(globs), resolver_for(connection, fork_branch, target))
    return Materials(cache, fork_branch, target, source, merger, committer_for(connection))


def _candidate(
    snapshot: Snapshot, materials: Materials, work: ForkWork, taken: Sequence[TakenPatch]
) -> Candidate:
    method, head = snapshot.method, snapshot.fork_branch.proposal_tip
    if method is Method.REPLAY:
        rewrite = snapshot.rewrite
        lost_upstream = rewrite.lost if rewrite and rewrite.is_at_hand else None
        persons_head = head if snapshot.persons_proposal else None
        return restacking.checked_stack(materials, work, taken, persons_head, lost_upstream)
    if snapshot.persons_proposal and head:
        return candidates.adopting(materials, head, linear=method in (Method.SQUASH, Method.REBASE))
    match method:
        case Method.SQUASH:
            return candidates.squashing(materials)
        case Method.REBASE:
            return restacking.rebasing(materials)
        case Method.HARDRESET:
            return candidates.resetting(materials)
        case _:
            is_copy = method is Method.AUTO and not work.count
            return candidates.merging(materials, fast_forward=is_copy)


def _taken_by_content(
    snapshot: Snapshot, candidate: Candidate, taken: Sequence[TakenPatch]
) -> tuple[TakenPatch, ...]:
    """Replaying also finds the patches that upstream squashed together."""
    if snapshot.method is not Method.REPLAY or candidate.obstacle:
        return ()
    matched, fork_branch = {patch.commit for patch in taken}, snapshot.fork_branch
    if fork_branch.landing and fork_branch.view != fork_branch.tip:
        matched.add(fork_branch.landing.after)  # A person's squash of upstream's work is no patch.
    return tuple(
        TakenPatch(commit.commit, commit.title, None, "content")
        for commit in candidate.dropped
        if commit.commit not in matched
    )


def _left_behind(
    cache: Repository, snapshot: Snapshot, candidate: Candidate, work: ForkWork
) -> int:
    if snapshot.method is not Method.REPLAY or candidate.style != "reset":
        return 0
    leaving = cache.shas(snapshot.fork_branch.tip, f"^{candidate.commit}")
    return len(set(leaving).difference(commit.sha for commit in (*work.own, *work.carriers)))


def _erased_config(cache: Repository, snapshot: Snapshot, candidate: Candidate) -> str | None:
    if snapshot.mirror.origin == "operator" or snapshot.method is not Method.HARDRESET:
        return None
    had = {path for path in CONFIG_PATHS if cache.read(snapshot.fork_branch.tip, path)}
    return min((path for path in had if not cache.read(candidate.commit, path)), default=None)


def _rolled_back(connection: Connection, snapshot: Snapshot) -> set[str]:
    view = snapshot.fork_branch.view
    bases = snapshot.bases or [view]
    changelog = changelog_of(connection, [snapshot.target], bases)
    return {c for each in changelog.changes if each.status == "rolled-back" for c in each.commits}


def _with_upload(connection: Connection, snapshot: Snapshot, trial: Trial) -> Trial:
    cache, fork_branch, forge = (
        connection.cache,
        snapshot.fork_branch,
        connection.fork.endpoint.forge,
    )
    large_files = lfs.new_pointers(cache, [snapshot.target], [fork_branch.view])
    in_network = bool(forge and forge.describe().parent)
    only_advances = not fork_branch.proposal_tip or cache.contains(
        snapshot.target, fork_branch.proposal_tip
    )
    return replace(
        trial,
        large_files=large_files,
        can_copy_large_files=not large_files or lfs.is_installed(cache),
        needs_no_upload=in_network and only_advances and trial.candidate.commit == snapshot.target,
    )
