"""Puts a branch back where it was before its last sync."""

from dataclasses import replace

from mirrorbot.errors import UsageError
from mirrorbot.git.repository import BOT_EMAIL, Commit, Repository
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.merging.merger import Merger
from mirrorbot.results import CommitTitle, Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.apply import DryRun, LiveWriter
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.fork_branch import (
    ForkBranch,
    Landing,
    merge_proposal,
    observe_branch,
    upstream_in,
)
from mirrorbot.sync.observe.ownership import made_by_bot
from mirrorbot.sync.outcomes import blank_result, worded_for_dry_run
from mirrorbot.sync.plan.actions import Plan, Push
from mirrorbot.sync.selection import makes_branch
from mirrorbot.sync.stored.markers import BACKUP_PREFIX, Marker, backup, proposal_branch
from mirrorbot.sync.stored.provenance import carries_upstream, is_tracked_path, view_of
from mirrorbot.wording import counted, listed


def undo_last_sync(
    mirror: Mirror, context: SyncContext, branch: str | None, *, dry_run: bool = False
) -> SyncResult:
    with connect(mirror, context, upstream_optional=True) as connection:
        cache = connection.cache
        fork_branch = observe_branch(connection, branch or _implied_branch(connection), [])
        landing = fork_branch.landing
        theirs = _persons_proposal(cache, fork_branch)
        at_risk = (
            _other_work(cache, fork_branch, landing, theirs) if landing and landing.before else []
        )
        squashed = _squashed_proposals(connection, fork_branch)
        plan = plan_undo(fork_branch, at_risk, context.clock(), bool(theirs), squashed)
        writer = (DryRun if dry_run else LiveWriter)(connection)
        writer.apply(plan.actions)
        result = replace(
            blank_result(mirror, dry_run=dry_run),
            outcome=plan.outcome,
            reason=plan.reason,
            branch=fork_branch.name,
            before=fork_branch.tip,
            after=fork_branch.tip,
            actions=tuple(writer.done),
        )
        if plan.actions and landing and landing.before and not dry_run:
            dropped = cache.commits(fork_branch.tip, f"^{landing.before}")
            result = replace(
                result,
                after=landing.before,
                merged_after=(landing.upstream_before or landing.before,),
                backup_ref=plan.backup_ref,
                dropped=tuple(CommitTitle(commit.sha, commit.title) for commit in dropped),
            )
        return worded_for_dry_run(mirror, result)


def _implied_branch(connection: Connection) -> str:
    mirror, default = connection.mirror, connection.fork.default_branch()
    if mirror.branches and not makes_branch(mirror, default):
        globs = ", ".join(mirror.branches)
        raise UsageError(f"{mirror.name} syncs {globs}; name the branch to undo with --branch.")
    return default


def plan_undo(
    fork_branch: ForkBranch,
    at_risk: list[Commit],
    now: float,
    persons_proposal: bool,
    squashed: list[str],
) -> Plan:
    branch, landing, markers = fork_branch.name, fork_branch.landing, fork_branch.markers
    if markers[Marker.AFTER] and not landing:
        return Plan(
            Outcome.HELD, f"{branch} was rewritten after its last sync; restore it by hand."
        )
    if not landing:
        return Plan(Outcome.SKIPPED, f"{branch} has no recorded sync to undo.")
    if not landing.before:
        return Plan(
            Outcome.SKIPPED,
            f"{branch} has no earlier tip on record: its last sync created it (delete it to undo "
            "that), was undone already, or was rebased in by hand.",
        )
    if at_risk:
        names = tuple(f"{commit.sha[:10]} {commit.title[:60]}" for commit in at_risk)
        return Plan(
            Outcome.HELD,
            f"Undoing would lose {counted(len(names), 'later commit')} on {branch} "
            f"({listed(names, 3)}); use `git revert` instead.",
        )
    saved = backup(branch, fork_branch.tip, now)
    earlier = Landing(landing.upstream_before or landing.before, landing.before, None, None)
    values = earlier.as_markers() | {Marker.UNDONE: landing.upstream}
    kept = ""
    if persons_proposal:
        values[Marker.PUSHED] = None  # Their work is unlanded again, and theirs to keep.
        kept = f", which uses the work that people left on {proposal_branch(branch)}"
    if squashed:
        kept += (
            f"; people's commits that it squashed in will not return, but are in {listed(squashed)}"
        )
    move = RefUpdate(f"refs/heads/{branch}", landing.before, lease=fork_branch.tip)
    says = f"save {saved.name}, then set {branch} to {landing.before[:10]}"
    return Plan(
        Outcome.SYNCED,
        f"Put {branch} back to {landing.before[:10]}; the backup is {saved.name}, and syncs "
        f"hold until one is run with --redo{kept}.",
        (Push(says, (saved, move, *markers.updates(markers.named(values)))),),
        backup_ref=saved.name,
    )


def _persons_proposal(cache: Repository, fork_branch: ForkBranch) -> str | None:
    """The proposal's tip, if it is a person's and holds what the last sync brought in."""
    landing, head = fork_branch.landing, fork_branch.proposal_tip
    if not (landing and landing.before and head) or landing.upstream == landing.upstream_before:
        return None
    known = [
        landing.before,
        landing.upstream,
        *filter(None, [fork_branch.markers[Marker.PROPOSED]]),
    ]
    if cache.commit(head).committer_email == BOT_EMAIL or made_by_bot(cache, head, known):
        return None
    return head


def _squashed_proposals(connection: Connection, fork_branch: ForkBranch) -> list[str]:
    """The backups of people's work that came with the last sync and has left the proposal."""
    cache, landing, head = connection.cache, fork_branch.landing, fork_branch.proposal_tip
    if not landing:
        return []
    folder = f"{BACKUP_PREFIX}{proposal_branch(fork_branch.name)}"
    names = [name for name in fork_branch.backups.values() if name.rpartition("/")[0] == folder]
    return [
        name
        for name, saved in connection.fork.fetch(names).items()
        if upstream_in(cache, saved, [landing.upstream]) == landing.upstream
        and not cache.contains(saved, landing.after)
        and not (head and cache.contains(head, saved))
    ]


def _other_work(
    cache: Repository, fork_branch: ForkBranch, landing: Landing, persons_proposal: str | None
) -> list[Commit]:
    """Commits that undoing would take off the branch although the sync did not make them."""
    later = cache.commits(fork_branch.tip, f"^{landing.after}")
    within = cache.commits(landing.after, f"^{landing.before}", f"^{landing.upstream}")

    def is_a_loss(commit: Commit) -> bool:
        if commit.committer_email == BOT_EMAIL or carries_upstream(commit):
            return False
        is_still_proposed = persons_proposal and cache.contains(persons_proposal, commit.sha)
        if is_still_proposed and cache.contains(commit.sha, landing.upstream):
            return False  # Made on the proposal, unlike the branch's work that was merged into it.
        if len(commit.parents) < 2:
            # A person's squash of the proposal is the sync itself; a commit on top of one is not.
            if within != [commit] or fork_branch.landed_head == commit.sha:
                return True
            return not _is_plain_squash(cache, commit, landing, persons_proposal)
        return not is_still_proposed and not _is_plain_merge(cache, commit)

    return later + [commit for commit in within if is_a_loss(commit)]


def _is_plain_squash(
    cache: Repository, commit: Commit, landing: Landing, persons_proposal: str | None
) -> bool:
    """Whether it changes nothing but what a redo would bring back."""
    assert landing.before
    view = view_of(cache, landing.before, filter(None, [landing.upstream_before]))
    head = persons_proposal or landing.upstream
    merged = merge_proposal(cache, landing.before, view, head, landing.upstream)
    changed = cache.changes(landing.before, commit.sha).keys()
    return all(map(is_tracked_path, changed & cache.changes(merged.tree, commit.sha).keys()))


def _is_plain_merge(cache: Repository, commit: Commit) -> bool:
    if len(commit.parents) > 2 or not cache.merge_bases(*commit.parents):
        return False
    return Merger(cache).merge(*commit.parents).tree == commit.tree
