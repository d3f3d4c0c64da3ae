"""Puts a merge or a rebase in a folder, with all that mirrorbot can resolve done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mirrorbot.git.repository import Repository
from mirrorbot.git.stopped import StoppedCheckout
from mirrorbot.git.trees import entries_at, read_blobs
from mirrorbot.git.workspace import Workspace
from mirrorbot.merging.conflict_markers import with_owners
from mirrorbot.merging.merge import Resolver
from mirrorbot.merging.merger import Merge, Merger
from mirrorbot.results import Conflict
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.operations.resolve_here import write_suggestions
from mirrorbot.sync.side_proposal import Picks

_ADD = ("git", "add", "--all")


@dataclass(frozen=True)
class Layout:
    conflicts: tuple[Conflict, ...]
    proposal_branch: str
    commands: tuple[tuple[str, ...], ...]
    """To be run in the folder once the files are fixed. With none, no folder was needed."""
    suggested: Mapping[str, str] = field(default_factory=dict)
    """The file that holds each path's suggestion."""
    purpose: Literal["merge", "replay", "release", "backport"] = "merge"


def lay_out_markers(
    connection: Connection, branch: str, head: str, paths: Sequence[str], folder: Path
) -> Layout:
    Workspace(folder, connection.cache).create(branch, head, head, _remotes(connection))
    files = tuple(Conflict(path, "conflict markers") for path in paths)
    finish = ("git", "commit", "--all", "--message", "Remove conflict markers")
    return Layout(files, branch, (finish, ("git", "push", "origin", f"HEAD:refs/heads/{branch}")))


def lay_out_merge(
    connection: Connection,
    fork_branch: ForkBranch,
    ends: tuple[str, str],
    message: str,
    merged: Merge,
    explained: Sequence[Conflict],
    folder: Path,
) -> Layout:
    """Make a folder in which a person can finish the merge.

    `merged` is shown as the merge of the two commits in `ends`, ours first.
    """
    cache, branch, (ours, theirs) = connection.cache, fork_branch.proposal, ends
    workspace = Workspace(folder, cache)
    workspace.create(branch, ours, theirs, _remotes(connection))
    workspace.start_merge(theirs, message)
    push = _push(cache, "HEAD", branch, fork_branch.proposal_tip, theirs)
    commands = (_ADD, ("git", "commit", "--no-edit"), push)
    return Layout(
        _as_laid_out(explained, merged), branch, commands, _show(cache, workspace, merged)
    )


def lay_out_picks(
    connection: Connection,
    branch: str,
    picks: Picks,
    upstream: str,
    resolver: Resolver | None,
    folder: Path,
) -> Layout:
    """A rebase, stopped at the first of the commits. `branch` is where the result will land."""
    cache, onto = connection.cache, picks.onto
    first, tree = cache.commit(picks.commits[0]), cache.commit(onto).tree
    merged = Merger(cache, resolver=resolver).cherry_pick(first, tree, owner=picks.owner)
    workspace = Workspace(folder, cache)
    # The branch stays at the proposal until the rebase ends, so no half of it can be pushed.
    name, start = picks.proposal, picks.proposal_tip or onto
    workspace.create(name, start, onto, _remotes(connection))
    push = _push(cache, f"refs/heads/{name}", name, picks.proposal_tip, onto)
    workspace.copy_history(connection.fork.transport.namespace, branch, upstream)
    workspace.start_rebase(onto, picks.commits, picks.source)
    return Layout(
        _as_laid_out(picks.findings.conflicts, merged),
        name,
        (_ADD, ("git", "rebase", "--continue"), push),
        _show(cache, workspace, merged),
    )


def _push(
    cache: Repository, source: str, branch: str, head: str | None, built_on: str
) -> tuple[str, ...]:
    replaces = head and not cache.contains(built_on, head)
    lease = [f"--force-with-lease={branch}:{head}"] if replaces else []
    return ("git", "push", *lease, "origin", f"{source}:refs/heads/{branch}")


def _remotes(connection: Connection) -> dict[str, str]:
    remotes = {"origin": connection.fork.endpoint.remote.git_url}
    if connection.has_upstream:
        remotes["upstream"] = connection.upstream.endpoint.remote.git_url
    return remotes


def _show(cache: Repository, workspace: Workspace, merged: Merge) -> dict[str, str]:
    """Put the merge in the folder, and the suggestions beside their files."""
    assert merged.sides
    entries = entries_at(cache, merged.tree, merged.conflicts)
    files = {path: entry for path, entry in entries.items() if entry.mode.startswith("100")}
    contents = read_blobs(cache, (entry.object_id for entry in files.values()))
    for path, entry in files.items():
        labelled = with_owners(contents[entry.object_id], merged.sides.incoming)
        files[path] = replace(entry, object_id=cache.write_object("blob", labelled))
    unmerged = [line for path in merged.conflicts for line in merged.versions[path].unmerged]
    workspace.show(cache.edit_tree(merged.tree, files), unmerged)
    return write_suggestions(cache, StoppedCheckout(workspace.folder), merged.stops)


def _as_laid_out(explained: Sequence[Conflict], merged: Merge) -> tuple[Conflict, ...]:
    """The folder's own conflicts with their commits, and what earlier patches had resolved."""
    conflicts = {conflict.path: conflict for conflict in explained if conflict.is_resolved}
    known = {conflict.path: conflict for conflict in explained}
    for stop in merged.stops.values():
        conflicts[stop.path] = replace(
            known.get(stop.path, stop), resolution=stop.resolution, note=stop.note
        )
    return tuple(conflicts[path] for path in sorted(conflicts))
