"""Lays out a conflicted sync in a folder, for a person to finish."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from mirrorbot.errors import UsageError
from mirrorbot.git.repository import Repository
from mirrorbot.git.workspace import Workspace
from mirrorbot.results import Conflict
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.build.builder import Build, Builder, build_towards
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.describe.description import find_out
from mirrorbot.sync.observe.fork_branch import is_built_on_fork, observe_branch
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.observer import observe, observe_towards
from mirrorbot.sync.observe.rewrites import Rewrite
from mirrorbot.sync.selection import branch_pairs
from mirrorbot.sync.stored.aliases import read_aliases
from mirrorbot.sync.stored.markers import Marker, Markers, proposal_branch
from mirrorbot.sync.stored.provenance import is_keeping_commit


@dataclass(frozen=True)
class Layout:
    conflicts: tuple[Conflict, ...]
    proposal_branch: str
    commands: tuple[tuple[str, ...], ...]
    """To be run in the folder once the files are fixed."""


def lay_out_conflict(
    mirror: Mirror, context: SyncContext, folder: Path, *, from_proposal: bool
) -> Layout | None:
    """None when there is no conflict."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} already holds something; name a new folder with --into.")
    mirror = mirror.model_copy(update={"blobless": False})  # A work tree needs the files.
    with connect(mirror, context, upstream_optional=True) as connection:
        seen = _observe_proposal(connection) if from_proposal else None
        build = seen and build_towards(replace(connection, mirror=seen.mirror), seen)
        if not (build and build.candidate) and connection.has_upstream:
            seen = observe(connection, *_only_pair(connection))
            build = build_towards(connection, seen)
        if not (seen and build):
            raise UsageError(
                f"{mirror.name} has no proposal to resolve; run `mirrorbot sync` first, or name "
                "the upstream with --upstream."
            )
        if build.files_with_markers:
            return _lay_out_markers(connection, seen, build, Workspace(folder))
        if not build.candidate or not build.candidate.conflicts:
            return None
        return _lay_out(replace(connection, mirror=seen.mirror), seen, build, Workspace(folder))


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


def _remotes(connection: Connection) -> dict[str, str]:
    remotes = {"origin": connection.fork.endpoint.remote.url}
    if connection.has_upstream:
        remotes["upstream"] = connection.upstream.endpoint.remote.url
    return remotes


def _lay_out_markers(
    connection: Connection, seen: Observation, build: Build, workspace: Workspace
) -> Layout:
    assert build.candidate
    branch, head = proposal_branch(seen.fork_branch.name), build.candidate.commit
    workspace.create(connection.cache, branch, head, head, _remotes(connection))
    files = tuple(Conflict(path, "conflict markers") for path in build.files_with_markers)
    finish = ("git", "commit", "--all", "--message", "Remove conflict markers")
    return Layout(files, branch, (finish, ("git", "push", "origin", f"HEAD:refs/heads/{branch}")))


def _lay_out(
    connection: Connection, seen: Observation, build: Build, workspace: Workspace
) -> Layout:
    assert build.candidate
    cache, fork_branch = connection.cache, seen.fork_branch
    materials, candidate = Builder(connection, seen, build.range.target).materials, build.candidate
    head, theirs = fork_branch.proposal_tip, candidate.stack_so_far or candidate.commit
    branch, ours = proposal_branch(fork_branch.name), fork_branch.tip
    replays = bool(candidate.stack_so_far)
    if (
        fork_branch.view != ours
        and not replays
        and not is_built_on_fork(cache, ours, theirs, build.range.target)
    ):
        # Without this, git would raise again every conflict that earlier squashes settled.
        title = "Note the upstream commits that were squashed in earlier"
        ours = materials.commit(cache.commit(ours).tree, [ours, *build.range.bases], title)
    workspace.create(cache, branch, ours, theirs, _remotes(connection))
    if replays:
        workspace.start_rebase(theirs, candidate.patches_left)
    else:
        workspace.start_merge(
            theirs, f"Resolve the conflicts with upstream's {build.range.target[:10]}"
        )

    lease = (
        [f"--force-with-lease={branch}:{head}"] if head and not cache.contains(theirs, head) else []
    )
    finish = ("git", "rebase", "--continue") if replays else ("git", "commit", "--no-edit")
    push = ("git", "push", *lease, "origin", f"HEAD:refs/heads/{branch}")
    return Layout(
        find_out(cache, seen, build, candidate).conflicts,
        branch,
        (("git", "add", "--all"), finish, push),
    )
