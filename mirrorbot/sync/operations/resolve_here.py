"""Applies the resolutions to a merge, rebase or cherry-pick that someone has in progress."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mirrorbot.git.local import LocalRepository
from mirrorbot.git.repository import Repository, TreeEntry, displayable
from mirrorbot.git.stopped import Operation, StoppedCheckout
from mirrorbot.git.trees import entries_at, read_blobs
from mirrorbot.home import Home
from mirrorbot.merging.built_in import built_in_rules
from mirrorbot.merging.conflict_markers import without_labels
from mirrorbot.merging.merge import Merge, Owner
from mirrorbot.merging.merger import Merger, read_stages
from mirrorbot.results import Conflict, Trust
from mirrorbot.sync.operations.local_history import Clone
from mirrorbot.sync.operations.preview import Configure, unconfigured
from mirrorbot.sync.stored.markers import PROPOSAL_PREFIX

_EDITED = "You have edited this file, so it was left alone."
_MERGED_OTHERWISE = "Git merged this file with other options than mirrorbot's."


@dataclass(frozen=True)
class Applied:
    operation: Operation
    commit: str
    """The commit that is merged or picked."""
    owner: Owner
    """Whose that commit was taken to be."""
    conflicts: tuple[Conflict, ...]
    suggested: Mapping[str, str]
    """The file that holds each path's suggestion."""


def resolve_here(
    checkout: StoppedCheckout, home: Home, configure: Configure = unconfigured
) -> Applied:
    operation, commit = checkout.operation()
    local = LocalRepository(checkout.root)
    head, clone = local.commit("HEAD"), Clone(local)
    with local.borrowed() as cache:
        owner = _owner_of(cache, clone, operation, head, commit)
        fork, upstream = (commit, head) if owner == "fork" else (head, commit)
        merger = Merger(cache)
        if operation == "merge":
            stopped = merger.merge(head, commit, theirs_is=owner)
        else:
            stopped = merger.cherry_pick(cache.commit(commit), cache.commit(head).tree, owner=owner)
        guess = checkout.rebase_target() or upstream
        # With no remote to go by, the other side is upstream, unless it is the fork's own line.
        known = [] if clone.upstream_tips or clone.has_landed(cache, guess) else [guess]
        synced = [head] if owner == "upstream" else []
        rules = built_in_rules(cache, home, fork, upstream, lambda: clone.history(synced, known))
        unmerged = read_stages(checkout.unmerged(), owner)
        same = {
            p: k for p, k in stopped.conflicts.items() if stopped.versions[p] == unmerged.get(p)
        }
        stopped = replace(stopped, conflicts=same, stops={p: stopped.stops[p] for p in same})
        resolver = configure(rules)
        merged = resolver(stopped) if resolver and same else stopped
        stops = {
            path: _unless_edited(cache, checkout, stopped, path, merged.stops[path])
            if path in same
            else Conflict(displayable(path), "unmerged", note=_MERGED_OTHERWISE)
            for path in sorted(unmerged)
        }
        done = [path for path, stop in stops.items() if stop.is_resolved]
        entries = entries_at(cache, merged.tree, done)
        checkout.stage({path: _copied(cache, checkout, entries.get(path)) for path in done})
        suggested = write_suggestions(cache, checkout, stops)
    return Applied(operation, commit, owner, tuple(stops.values()), suggested)


def write_suggestions(
    cache: Repository, checkout: StoppedCheckout, stops: Mapping[str, Conflict]
) -> dict[str, str]:
    """Write each suggestion beside its file, and return the names."""
    blobs = {
        path: stop.resolution.blob
        for path, stop in stops.items()
        if stop.resolution and stop.resolution.blob and not stop.is_resolved
    }
    contents = read_blobs(cache, blobs.values())
    return {
        displayable(path): displayable(checkout.write_beside(path, contents[blob]))
        for path, blob in blobs.items()
    }


def _owner_of(
    cache: Repository, clone: Clone, operation: Operation, head: str, commit: str
) -> Owner:
    """Whose the incoming commit is. It matters, since only the fork's deletions stand."""
    if clone.is_upstreams(cache, commit):
        return "upstream"
    if operation == "merge":
        is_on_proposal = clone.local.ref_name("HEAD").startswith(f"refs/heads/{PROPOSAL_PREFIX}")
        is_reversed = clone.is_upstreams(cache, head) or (
            is_on_proposal and clone.has_landed(cache, commit)
        )
        return "fork" if is_reversed else "upstream"
    is_a_patch = operation == "rebase" or clone.upstream_tips or clone.has_landed(cache, commit)
    return "fork" if is_a_patch else "upstream"


def _unless_edited(
    cache: Repository, checkout: StoppedCheckout, stopped: Merge, path: str, stop: Conflict
) -> Conflict:
    """The resolution of a file that someone has edited is only suggested."""
    if not (stop.resolution and stop.is_resolved) or stopped.versions[path].mode == "160000":
        return stop
    current = checkout.current(path)
    # Only git's default strategy notes what it wrote.
    if current == checkout.as_git_left_it(path) is not None or (
        current is not None
        and without_labels(current) == without_labels(cache.read(stopped.tree, path))
    ):
        return stop
    return replace(stop, resolution=replace(stop.resolution, trust=Trust.SUGGESTION), note=_EDITED)


def _copied(
    cache: Repository, checkout: StoppedCheckout, entry: TreeEntry | None
) -> TreeEntry | None:
    if entry and entry.mode != "160000":
        checkout.add_blob(read_blobs(cache, [entry.object_id])[entry.object_id])
    return entry
