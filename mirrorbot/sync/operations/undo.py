"""Puts a branch back where it was before its last sync."""

from dataclasses import replace

from mirrorbot.errors import UsageError
from mirrorbot.git.repository import Commit
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Cause, CommitTitle, Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.apply import DryRun, LiveWriter
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.fork_branch import (
    ForkBranch,
    Landing,
    observe_branch,
    upstream_in,
)
from mirrorbot.sync.operations.losses import Redo
from mirrorbot.sync.outcomes import blank_result, ended_by, worded_for_dry_run
from mirrorbot.sync.plan.actions import Plan, Push
from mirrorbot.sync.selection import makes_branch
from mirrorbot.sync.stored.markers import BACKUP_PREFIX, Marker, backup, proposal_branch
from mirrorbot.wording import counted, listed


def undo_last_sync(
    mirror: Mirror, context: SyncContext, branch: str | None, *, dry_run: bool = False
) -> SyncResult:
    with connect(mirror, context, upstream_optional=True) as connection:
        cache = connection.cache
        fork_branch = observe_branch(connection, branch or _implied_branch(connection), [])
        landing = fork_branch.landing
        squashed = _squashed_proposals(connection, fork_branch)
        at_risk, theirs = [], None
        if landing and landing.before:
            redo = Redo(connection, fork_branch, landing, landing.before)
            at_risk, theirs = redo.lost_commits(list(squashed.values())), redo.persons_proposal
        plan = plan_undo(fork_branch, at_risk, context.clock(), bool(theirs), list(squashed))
        writer = (DryRun if dry_run else LiveWriter)(connection)
        writer.apply(plan.actions)
        result = replace(
            blank_result(mirror, dry_run=dry_run),
            outcome=plan.outcome,
            reason=plan.reason,
            cause=Cause.UNDO,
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


def not_undone(mirror: Mirror, error: Exception, *, dry_run: bool) -> SyncResult:
    """Make the result of an undo that an error stopped. It never waits: no run takes it up."""
    result = ended_by(error, blank_result(mirror, dry_run=dry_run))
    return replace(result, outcome=Outcome.FAILED) if result.outcome is Outcome.WAITING else result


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


def _squashed_proposals(connection: Connection, fork_branch: ForkBranch) -> dict[str, str]:
    """The backups of people's work that came with the last sync and has left the proposal."""
    cache, landing, head = connection.cache, fork_branch.landing, fork_branch.proposal_tip
    if not landing:
        return {}
    folder = f"{BACKUP_PREFIX}{proposal_branch(fork_branch.name)}"
    names = [name for name in fork_branch.backups.values() if name.rpartition("/")[0] == folder]
    return {
        name: saved
        for name, saved in connection.fork.fetch(names).items()
        if upstream_in(cache, saved, [landing.upstream]) == landing.upstream
        and not cache.contains(saved, landing.after)
        and not (head and cache.contains(head, saved))
    }
