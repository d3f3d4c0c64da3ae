"""Reports a followed branch that upstream has deleted, and with `prune` deletes the fork's copy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.listing import HEADS
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.settings.repositories import identity, without_credentials
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import observe_branch
from mirrorbot.sync.observe.ownership import fork_work
from mirrorbot.sync.observe.recorded import recorded_states
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.refs.leftovers import clearing
from mirrorbot.sync.selection import followed_branches, makes_branch, unpaired_branches
from mirrorbot.sync.stored.markers import Marker, Markers, backup
from mirrorbot.wording import counted


@dataclass(frozen=True)
class Deleted:
    upstream_branch: str
    recorded: tuple[str, ...] = ()
    """The newest of its commits that the fork had, by the history of runs."""
    is_told: bool = False


def find_deleted(connection: Connection, pairs: Mapping[str, str]) -> dict[str, Deleted]:
    """The fork's branches whose source is gone, going by their markers and the history of runs."""
    mirror, fork, sources = connection.mirror, connection.fork, connection.upstream.branches
    # An upstream with no branch at all is broken, or being moved.
    if not sources or not (mirror.branches or set(pairs.values()) - sources.keys()):
        return {}
    history, found = _history(connection), {}
    # A branch that is gone on both sides is told once, so that its status does not go stale.
    known = [*fork.branches, *(branch for branch, last in history.items() if not last.is_told)]
    for branch in unpaired_branches(mirror, pairs, known) if mirror.branches else pairs:
        last = history.get(branch)
        names = [*Markers(branch, fork.listing.refs).followed]
        for name in [*names, last.upstream_branch] if last else names:
            is_its_source = (followed_branches(mirror, [name]) or pairs).get(branch) == name
            if is_its_source and not _has_other_rule(connection, branch):
                found[branch] = Deleted(name, last.recorded if last else ())
    return found


def _has_other_rule(connection: Connection, branch: str) -> bool:
    """Whether the branch may be another upstream's, since markers do not say whose it is."""
    own = connection.mirror
    return bool(own.branches) and any(
        (rule.branch == branch or makes_branch(rule, branch))
        and rule.name != own.name
        and identity(rule.fork or "") == identity(own.fork or "")
        and identity(rule.upstream or "") != identity(own.upstream or "")
        for rule in connection.context.config.mirrors
    )


def _history(connection: Connection) -> dict[str, Deleted]:
    """What each branch last followed. A branch that the bot never had to move has no marker."""
    return {
        state.branch: Deleted(
            position.upstream_branch,
            position.merged,
            state.result.cause is Cause.UPSTREAM_BRANCH_DELETED,
        )
        for state in recorded_states(connection)
        if (position := state.position)
        and position.upstream_branch
        and without_credentials(position.upstream) == connection.upstream.endpoint.name
    }


def report_deleted(writer: Writer, blank: SyncResult, deleted: Deleted) -> SyncResult:
    connection, branch, source = writer.connection, blank.branch, deleted.upstream_branch
    assert branch
    tip = connection.fork.branches.get(branch)
    result = replace(
        blank,
        # A rule for one branch has nothing left to sync, and must not pass for working.
        outcome=Outcome.SKIPPED if connection.mirror.branches else Outcome.FAILED,
        cause=Cause.UPSTREAM_BRANCH_DELETED,
        before=tip,
        after=tip,
    )
    news = f"Upstream has deleted its branch {source}"
    if not connection.mirror.branches:
        news += ", so name another with `upstream_branch` or remove the rule"
    if not tip:
        return replace(result, reason=f"{news}; {branch} is gone from the fork too.")
    if not connection.mirror.prune:
        return replace(result, reason=f"{news}; the fork's {branch} stays unless `prune` is set.")
    if why := _why_it_stays(connection, branch, deleted):
        return replace(result, reason=f"{news}; the fork's {branch} stays, since {why}.")
    # A listing is shared by a whole pass, and may be older than the branch.
    connection.upstream.known_listing = None
    if source in connection.upstream.branches:
        raise RemoteMoved(f"Upstream's {source} keeps coming and going; run again.")
    saved = backup(branch, tip, connection.context.clock())
    updates = (saved, *clearing(connection, branch), RefUpdate(HEADS + branch, None, lease=tip))
    writer.apply((Push(f"back up and delete {branch}", updates),))
    return replace(
        result,
        reason=f"{news}; the fork's {branch} was deleted too, and saved as {saved.name}.",
        after=tip if blank.dry_run else None,
        backup_ref=None if blank.dry_run else saved.name,
        actions=tuple(writer.done),
    )


def _why_it_stays(connection: Connection, branch: str, deleted: Deleted) -> str | None:
    cache, mirror = connection.cache, connection.mirror
    if branch == connection.fork.listing.default_branch:
        return "it is the default branch"
    seen = observe_branch(connection, branch, [])
    labels = seen.open_pull_request.labels if seen.open_pull_request else ()
    if mirror.hold_label.casefold() in map(str.casefold, labels):
        return f"its pull request has the label {mirror.hold_label}"
    head = seen.proposal_tip
    if head and head != seen.markers[Marker.PUSHED] and not cache.contains(seen.tip, head):
        return "a person has pushed to its proposal"
    named = [seen.markers.followed.get(deleted.upstream_branch), *deleted.recorded]
    named += [seen.landing.upstream] if seen.landing else []
    upstreams = [commit for commit in named if commit and cache.resolve(commit)]
    if not upstreams:
        return "it does not show which of its commits were upstream's"
    own = fork_work(cache, seen.tip, seen.view, upstreams, mirror.keep).count
    return f"it has {counted(own, 'commit')} of the fork's own" if own else None
