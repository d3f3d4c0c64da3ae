"""Finds the conflict that `resolve` is asked about: a sync's, a release's or a backport's."""

import re
from dataclasses import replace
from pathlib import Path

from mirrorbot.errors import UsageError
from mirrorbot.git.repository import Repository
from mirrorbot.merging.merger import Merger
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.backports.resolving import backport_picks
from mirrorbot.sync.build.builder import Build, Builder, build_towards
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.describe.description import find_out
from mirrorbot.sync.observe.fork_branch import ForkBranch, is_built_on_fork, observe_branch
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.observer import observe, observe_towards
from mirrorbot.sync.observe.rewrites import Rewrite
from mirrorbot.sync.operations.layouts import Layout, lay_out_markers, lay_out_merge, lay_out_picks
from mirrorbot.sync.releases.stacking import is_unfinished, release_picks
from mirrorbot.sync.selection import branch_pairs
from mirrorbot.sync.side_proposal import Picks
from mirrorbot.sync.stored.aliases import read_aliases
from mirrorbot.sync.stored.markers import Marker, Markers
from mirrorbot.sync.stored.provenance import is_keeping_commit


def lay_out_conflict(
    mirror: Mirror,
    context: SyncContext,
    folder: Path,
    *,
    from_proposal: bool,
    backport: str | None = None,
) -> Layout | None:
    """Lay the conflict out in a new folder. Returns None if there is none."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} already holds something; name a new folder with --into.")
    mirror = mirror.model_copy(update={"blobless": False})  # A work tree needs the files.
    with connect(mirror, context, upstream_optional=True) as connection:
        branch = mirror.branch or connection.fork.default_branch()
        if is_unfinished(connection, branch):
            return _lay_out_other(connection, branch, release_picks(connection, branch), folder)
        seen, build = (None, None) if backport else _sync_in_question(connection, from_proposal)
        if seen and build and (layout := _lay_out_sync(connection, seen, build, folder)):
            return layout
        picks = backport_picks(connection, branch, backport)
        if not (picks or backport or build):
            raise UsageError(
                f"{mirror.name} has no proposal to resolve; run `mirrorbot sync` first, or name "
                "the upstream with --upstream."
            )
        return _lay_out_other(connection, branch, picks, folder)


def _sync_in_question(
    connection: Connection, from_proposal: bool
) -> tuple[Observation | None, Build | None]:
    seen = _observe_proposal(connection) if from_proposal else None
    build = build_towards(replace(connection, mirror=seen.mirror), seen) if seen else None
    if not (build and build.candidate) and connection.has_upstream:
        seen = observe(connection, *_only_pair(connection))
        build = build_towards(connection, seen)
    return seen, build


def _observe_proposal(connection: Connection) -> Observation | None:
    """The fork's markers say which upstream commit is proposed, so upstream is not needed."""
    fork = connection.fork
    branch = connection.mirror.branch or fork.default_branch()
    name = Markers(branch, {}).name(Marker.PROPOSED)
    if not (proposed := fork.fetch([name]).get(name)) or read_aliases(connection.cache, [proposed]):
        return None
    fork_branch = observe_branch(connection, branch, [proposed])
    mirror, markers = connection.mirror, fork_branch.markers
    as_proposed = {
        "method": Method.REPLAY if markers[Marker.REPLAYING] else mirror.method,
        "keep": mirror.keep or _kept_by_proposal(connection.cache, markers, proposed),
    }
    connection = replace(connection, mirror=mirror.model_copy(update=as_proposed))
    lost = markers[Marker.LOST]
    rewrite = Rewrite(lost, only_a_copy=False, former_tips=(lost,)) if lost else None
    return observe_towards(connection, fork_branch, "upstream", proposed, proposed, rewrite)


def _kept_by_proposal(cache: Repository, markers: Markers, proposed: str) -> tuple[str, ...]:
    """Globs for the paths that the proposal restores, since `--keep` may not be given again."""
    head = cache.commit(markers[Marker.PUSHED] or proposed)
    if not is_keeping_commit(head) or head.parents != (proposed,):
        return ()
    return tuple("/" + re.sub(r"[^\w/]", r"\\\g<0>", p) for p in cache.changes(proposed, head.sha))


def _only_pair(connection: Connection) -> tuple[str, str]:
    pairs = branch_pairs(connection)
    if len(pairs) > 1:
        raise UsageError(f"Choose a branch with --branch: {', '.join(pairs)}.")
    return next(iter(pairs.items()))


def _lay_out_sync(
    connection: Connection, seen: Observation, build: Build, folder: Path
) -> Layout | None:
    connection = replace(connection, mirror=seen.mirror)
    cache, fork_branch, target = connection.cache, seen.fork_branch, build.range.target
    candidate, branch = build.candidate, fork_branch.proposal
    if candidate and build.files_with_markers:
        return lay_out_markers(
            connection, branch, candidate.commit, build.files_with_markers, folder
        )
    if not candidate or not (candidate.conflicts or candidate.stops):
        return None
    findings = find_out(cache, seen, build, candidate)
    if not candidate.conflicts:
        return Layout(findings.conflicts, branch, ())
    materials = Builder(connection, seen, target).materials
    resolver = materials.merger.resolver and resolver_for(
        connection, fork_branch, target, at_once=True
    )
    ours, theirs = fork_branch.tip, candidate.commit
    if onto := candidate.stack_so_far:
        head, patches = fork_branch.proposal_tip, candidate.patches_left
        picks = Picks(branch, head, ours, onto, patches, findings, "fork")
        layout = lay_out_picks(connection, fork_branch.name, picks, target, resolver, folder)
        return replace(layout, purpose="replay")
    if fork_branch.view != ours and not is_built_on_fork(cache, ours, theirs, target):
        # Without this, the result would not say that earlier squashes are merged.
        title = "Note the upstream commits that were squashed in earlier"
        ours = materials.commit(cache.commit(ours).tree, [ours, *build.range.bases], title)
    if seen.persons_proposal:
        merged = Merger(cache, resolver=resolver).merge(ours, theirs)
    else:
        merged = replace(materials, merger=replace(materials.merger, resolver=resolver)).merge()
    message = f"Resolve the conflicts with upstream's {target[:10]}"
    return lay_out_merge(
        connection, fork_branch, (ours, theirs), message, merged, findings.conflicts, folder
    )


def _lay_out_other(
    connection: Connection, branch: str, picks: Picks | None, folder: Path
) -> Layout | None:
    """Lay out a backport, whose commits are upstream's, or the patches of a release branch."""
    if picks is None:
        return None
    tip, upstream = (
        (picks.source, picks.onto) if picks.owner == "fork" else (picks.onto, picks.source)
    )
    fork_branch = ForkBranch(branch, tip, tip, Markers(branch, {}))
    resolver = resolver_for(connection, fork_branch, upstream, at_once=True)
    layout = lay_out_picks(connection, branch, picks, upstream, resolver, folder)
    return replace(layout, purpose="release" if picks.owner == "fork" else "backport")
