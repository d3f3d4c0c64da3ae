"""Lays out a conflicted sync in a folder, for a person to finish."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from mirrorbot.errors import UsageError
from mirrorbot.git.repository import Repository
from mirrorbot.git.workspace import Workspace
from mirrorbot.results import Conflict
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.build.candidates import is_keeping_commit
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.fork_branch import is_built_on_fork, observe_branch
from mirrorbot.sync.observe.observer import observe, observe_towards
from mirrorbot.sync.observe.rewrites import Rewrite
from mirrorbot.sync.observe.snapshot import Snapshot
from mirrorbot.sync.observe.trial import materials_for
from mirrorbot.sync.selection import branch_pairs
from mirrorbot.sync.stored.markers import Marker, Markers, proposal_branch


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
        snapshot = _observe_proposal(connection) if from_proposal else None
        if not (snapshot and snapshot.trial) and connection.has_upstream:
            snapshot = observe(connection, *_only_pair(connection))
        if snapshot is None:
            raise UsageError(
                f"{mirror.name} has no proposal to resolve; run `mirrorbot sync` first, or name "
                "the upstream with --upstream."
            )
        if snapshot.trial and snapshot.trial.files_with_markers:
            return _lay_out_markers(connection, snapshot, Workspace(folder))
        if not snapshot.trial or not snapshot.trial.conflicts:
            return None
        return _lay_out(connection, snapshot, Workspace(folder))


def _observe_proposal(connection: Connection) -> Snapshot | None:
    """The fork's markers say which upstream commit is proposed, so upstream is not needed."""
    fork = connection.fork
    branch = connection.mirror.branch or fork.default_branch()
    name = Markers(branch, {}).name(Marker.PROPOSED)
    if not (proposed := fork.fetch([name]).get(name)):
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


def _lay_out_markers(connection: Connection, snapshot: Snapshot, workspace: Workspace) -> Layout:
    assert snapshot.trial
    branch, head = proposal_branch(snapshot.fork_branch.name), snapshot.trial.candidate.commit
    workspace.create(connection.cache, branch, head, head, _remotes(connection))
    files = tuple(Conflict(path, "conflict markers") for path in snapshot.trial.files_with_markers)
    finish = ("git", "commit", "--all", "--message", "Remove conflict markers")
    return Layout(files, branch, (finish, ("git", "push", "origin", f"HEAD:refs/heads/{branch}")))


def _lay_out(connection: Connection, snapshot: Snapshot, workspace: Workspace) -> Layout:
    assert snapshot.trial
    cache, fork_branch = connection.cache, snapshot.fork_branch
    materials, candidate = materials_for(connection, snapshot), snapshot.trial.candidate
    head, theirs = fork_branch.proposal_tip, candidate.stack_so_far or candidate.commit
    branch, ours = proposal_branch(fork_branch.name), fork_branch.tip
    replays = bool(candidate.stack_so_far)
    if (
        fork_branch.view != ours
        and not replays
        and not is_built_on_fork(cache, ours, theirs, snapshot.target)
    ):
        # Without this, git would raise again every conflict that earlier squashes settled.
        title = "Note the upstream commits that were squashed in earlier"
        ours = materials.commit(cache.commit(ours).tree, [ours, *snapshot.bases], title)
    workspace.create(cache, branch, ours, theirs, _remotes(connection))
    if replays:
        workspace.start_rebase(theirs, candidate.patches_left)
    else:
        workspace.start_merge(
            theirs, f"Resolve the conflicts with upstream's {snapshot.target[:10]}"
        )

    lease = (
        [f"--force-with-lease={branch}:{head}"] if head and not cache.contains(theirs, head) else []
    )
    finish = ("git", "rebase", "--continue") if replays else ("git", "commit", "--no-edit")
    push = ("git", "push", *lease, "origin", f"HEAD:refs/heads/{branch}")
    return Layout(snapshot.trial.conflicts, branch, (("git", "add", "--all"), finish, push))
