"""Decides which release branches a run has to make, and from which earlier ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.target import fetch_upstream_tip, resolve_target, version_order
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.releases.carrying import carry, plan_carrying, resumed
from mirrorbot.sync.releases.stacking import is_unfinished
from mirrorbot.sync.selection import LAST_CLEAN, release_branches, release_tag
from mirrorbot.sync.stored.markers import Marker, Markers


@dataclass(frozen=True)
class Release:
    tag: str
    branch: str


def is_being_made(connection: Connection, branch: str) -> bool:
    """Whether the branch is new, and is to get the patches of another."""
    markers = Markers(branch, connection.fork.listing.refs)
    if connection.context.consent.carry_from and not markers[Marker.TARGET]:
        return True
    is_asked_for = connection.context.consent.carry_from or release_tag(connection.mirror, branch)
    is_new = branch not in connection.fork.branches
    return is_unfinished(connection, branch) or bool(is_asked_for and is_new)


def make_branch(writer: Writer, blank: SyncResult) -> SyncResult:
    """Make the branch that `--from` or `--branch` asks for, or go on with an unfinished one."""
    connection, branch, source = writer.connection, blank.branch, blank.upstream_branch
    assert branch
    assert source
    old, to = connection.context.consent.carry_from, connection.mirror.to
    names_target = to not in (None, LAST_CLEAN)
    if is_unfinished(connection, branch):
        carrying = resumed(connection, branch)
        if not old or (old == carrying.old_branch and not names_target):
            return carry(writer, blank, carrying)
    elif branch in connection.fork.branches:
        raise MirrorbotError(f"{branch} exists already, and --from only creates a branch.")
    elif not old:
        return _named_release(writer, blank, branch)
    if old not in connection.fork.branches:
        problem = "is not finished yet" if is_unfinished(connection, old) else "was not found"
        raise MirrorbotError(f"Branch {old} {problem}; name one that the fork has with --from.")
    target = resolve_target(connection, fetch_upstream_tip(connection, source))
    label = (to if isinstance(to, str) else ", ".join(to)) if to and names_target else source
    carrying = plan_carrying(connection, old, target, label)
    return carry(writer, blank, replace(carrying, stays=names_target))


def _named_release(writer: Writer, blank: SyncResult, branch: str) -> SyncResult:
    connection = writer.connection
    if not (release := next((r for r in _releases(connection) if r.branch == branch), None)):
        raise MirrorbotError(f"Upstream has no tag {release_tag(connection.mirror, branch)}.")
    if _is_settled(branch, connection.fork.listing.refs) and not connection.context.consent.redo:
        reason = (
            f"{branch} was deleted, or is older than `releases`; sync with --redo to create it."
        )
        return replace(blank, outcome=Outcome.SKIPPED, cause=Cause.BRANCH_DELETED, reason=reason)
    return make_release(writer, blank, release=release, awaited=())


def due_releases(connection: Connection) -> list[Release]:
    """The releases that lack their branch and are to have one, oldest first."""
    releases, refs = _releases(connection), connection.fork.listing.refs
    made = [each for each in releases if each.branch in connection.fork.branches]
    passed = _passed_over(connection, releases)

    def is_due(at: int, release: Release) -> bool:
        if release in made or release in passed or _is_settled(release.branch, refs):
            return False
        if not made:
            return at == len(releases) - 1  # It is held, with advice on how to begin.
        if at > releases.index(made[-1]):
            return True
        return at > releases.index(made[0]) and not _builds_on(connection, made[-1], release)

    return [
        release
        for at, release in enumerate(releases)
        if is_unfinished(connection, release.branch) or is_due(at, release)
    ]


def note_releases(writer: Writer, so_far: SyncResult) -> SyncResult:
    """Mark the release branches that people made, so that a deletion will show."""
    connection = writer.connection
    releases, refs, cache = _releases(connection), connection.fork.listing.refs, connection.cache
    made = [each for each in releases if each.branch in connection.fork.branches]
    if _has_begun(releases, refs):
        made = [each for each in made if not _is_settled(each.branch, refs)]
    if unmarked := [*made, *_passed_over(connection, releases)]:
        mark = cache.write_commit(cache.empty_tree(), [], "mirrorbot does not create this\n")
        names = (Markers(each.branch, {}).name(Marker.RELEASE) for each in unmarked)
        updates = tuple(RefUpdate(name, mark, "") for name in names)
        writer.apply([Push("note which release branches exist", updates)])
    return replace(so_far, actions=(*so_far.actions, *writer.done))


def make_release(
    writer: Writer, blank: SyncResult, *, release: Release, awaited: Collection[str]
) -> SyncResult:
    """Carry the patches to one new release.

    `awaited` are the earlier releases' branches that this run has left unfinished.
    """
    connection = writer.connection
    if is_unfinished(connection, release.branch):
        return carry(writer, blank, resumed(connection, release.branch))
    releases = _releases(connection)
    earlier = [each.branch for each in releases[: releases.index(release)]]
    old = next(
        (b for b in reversed(earlier) if b in connection.fork.branches or b in awaited), None
    )
    if old and old in awaited:
        reason = f"{release.branch} will be made from {old}, once that has been created."
        return replace(blank, outcome=Outcome.WAITING, reason=reason, waiting_for=(old,))
    if not old:
        reason = (
            f"The fork has no release branch to take patches from; make the first with `mirrorbot "
            f"sync {blank.fork} --branch {release.branch} --from BRANCH --to {release.tag}`."
        )
        return replace(blank, outcome=Outcome.HELD, cause=Cause.REFUSED, reason=reason)
    if not (target := _commit_of(connection, release)):
        reason = f"Upstream's tag {release.tag} does not point to a commit."
        return replace(blank, outcome=Outcome.SKIPPED, reason=reason)
    return carry(writer, blank, plan_carrying(connection, old, target, release.tag))


def _releases(connection: Connection) -> list[Release]:
    if not connection.mirror.releases:
        return []
    branches = release_branches(connection.mirror, connection.upstream.listing.under("refs/tags/"))
    return [Release(tag, branches[tag]) for tag in sorted(branches, key=version_order)]


def _is_settled(branch: str, refs: Mapping[str, str]) -> bool:
    markers = Markers(branch, refs)
    return any(markers[kind] for kind in (Marker.RELEASE, Marker.TARGET, Marker.SYNCED))


def _has_begun(releases: list[Release], refs: Mapping[str, str]) -> bool:
    return any(Markers(each.branch, refs)[Marker.RELEASE] for each in releases)


def _passed_over(connection: Connection, releases: list[Release]) -> list[Release]:
    """At the first run, the tags in the gaps between release branches, which are history."""
    branches = connection.fork.branches
    made = [at for at, release in enumerate(releases) if release.branch in branches]
    if not made or _has_begun(releases, connection.fork.listing.refs):
        return []
    return [each for each in releases[made[0] : made[-1]] if each.branch not in branches]


def _builds_on(connection: Connection, later: Release, earlier: Release) -> bool:
    tip, commit = _commit_of(connection, later), _commit_of(connection, earlier)
    return bool(tip and commit and connection.cache.contains(tip, commit))


def _commit_of(connection: Connection, release: Release) -> str | None:
    name = f"refs/tags/{release.tag}"
    return connection.cache.resolve(connection.upstream.fetch([name])[name])
