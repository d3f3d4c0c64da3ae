"""Finds the branches that certainly have nothing new, all at once. When in doubt, one has.

A full sync of a branch starts git some twenty times, which is too much for hundreds of them.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from mirrorbot.git.listing import HEADS
from mirrorbot.git.repository import Repository
from mirrorbot.settings.model import Method
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.target import fetch_upstream_tips, former_name
from mirrorbot.sync.selection import release_tag
from mirrorbot.sync.stored.markers import Marker, Markers, marked_branch, proposal_branch

_UNFINISHED = (Marker.LOST, Marker.UNDONE, Marker.TARGET, Marker.CARRIED)


@dataclass(frozen=True)
class Unchanged:
    tip: str
    upstream_tip: str
    proposal_tip: str | None


def find_unchanged(connection: Connection, pairs: Mapping[str, str]) -> dict[str, Unchanged]:
    """The branches that hold upstream's tip and have no proposal, rewrite or undo to deal with."""
    mirror, fork, cache = connection.mirror, connection.fork, connection.cache
    if mirror.to:
        return {}
    # The cache has to follow upstream all the same: digests read it, and rewrites show in it.
    upstream_tips = fetch_upstream_tips(connection, set(pairs.values()))
    rewritten, markers = cache.refs("refs/former/"), _markers_by_branch(fork.listing.refs)
    has_pull_requests = mirror.pull_request and fork.endpoint.forge
    branches, quiet = fork.listing.branches, {}
    for branch, source in pairs.items():
        if branch not in branches or source not in upstream_tips or release_tag(mirror, branch):
            continue
        seen = Unchanged(
            branches[branch], upstream_tips[source], branches.get(proposal_branch(branch))
        )
        may_have_pull_request = has_pull_requests and seen.proposal_tip
        is_rewritten = former_name(source) in rewritten and not markers[branch].followed
        if not (may_have_pull_request or is_rewritten) and _is_quiet(markers[branch], source, seen):
            quiet[branch] = seen
    copies = {branch: seen for branch, seen in quiet.items() if seen.tip == seen.upstream_tip}
    if mirror.method is Method.HARDRESET:
        return copies
    patched = {branch: seen for branch, seen in quiet.items() if branch not in copies}
    return copies | _holding_upstream(connection, patched, markers)


def _markers_by_branch(refs: Mapping[str, str]) -> dict[str, Markers]:
    grouped: dict[str | None, dict[str, str]] = defaultdict(dict)
    for name, sha in refs.items():
        grouped[marked_branch(name)][name] = sha
    found = {branch: Markers(branch, own) for branch, own in grouped.items() if branch}
    return defaultdict(lambda: Markers("", {}), found)


def _is_quiet(markers: Markers, source: str, seen: Unchanged) -> bool:
    """Whether the markers and the proposal speak of nothing but upstream's present tip."""
    return (
        markers.followed in ({}, {source: seen.upstream_tip})
        and markers[Marker.PROPOSED] in (None, seen.upstream_tip)
        and seen.proposal_tip in (None, seen.tip, markers[Marker.PUSHED])
        and not any(markers[each] for each in _UNFINISHED)
    )


def _holding_upstream(
    connection: Connection, patched: Mapping[str, Unchanged], markers: Mapping[str, Markers]
) -> dict[str, Unchanged]:
    """The branches that descend from upstream's tip, or from the sync that brought it."""
    proofs = {}
    for branch, seen in patched.items():
        is_synced = markers[branch][Marker.SYNCED] == seen.upstream_tip
        proofs[branch] = (is_synced and markers[branch][Marker.AFTER]) or seen.upstream_tip
    holding = {branch: seen for branch, seen in patched.items() if seen.tip == proofs[branch]}
    if not (moved := {branch: seen for branch, seen in patched.items() if branch not in holding}):
        return holding
    cache = connection.cache
    connection.fork.fetch(HEADS + branch for branch in moved)
    parents = _own_history(cache, moved.values())
    # With no marker, only its tracked file can show that a squashed commit was rewritten.
    tracking = _with_tracked_files(
        cache, [s.tip for b, s in moved.items() if not markers[b].followed]
    )
    return holding | {
        branch: seen
        for branch, seen in moved.items()
        if seen.tip not in tracking and _reaches(parents, seen.tip, proofs[branch])
    }


def _own_history(cache: Repository, branches: Collection[Unchanged]) -> dict[str, list[str]]:
    """The parents of each commit that these branches have and upstream's have not."""
    asked = "".join(f"{seen.tip}\n^{seen.upstream_tip}\n" for seen in branches)
    lines = cache.text("rev-list", "--parents", "--stdin", stdin=asked.encode()).splitlines()
    return {commit: parents for commit, *parents in map(str.split, lines)}


def _with_tracked_files(cache: Repository, commits: list[str]) -> set[str]:
    asked = "".join(f"{commit}:.mirrorbot\n" for commit in commits).encode()
    answers = cache.text("cat-file", "--batch-check", stdin=asked).splitlines() if asked else []
    return {c for c, answer in zip(commits, answers, strict=True) if not answer.endswith("missing")}


def _reaches(parents: Mapping[str, list[str]], tip: str, wanted: str) -> bool:
    queue, visited = [tip], {tip}
    while queue and wanted not in visited:
        new = set(parents.get(queue.pop(), ())) - visited
        queue += new
        visited |= new
    return wanted in visited
