"""Syncs one branch: observe, plan, apply, report."""

from dataclasses import replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import CHECKED_OUT, RemoteMoved
from mirrorbot.git.folders import refuses_checked_out_branch
from mirrorbot.git.process import GitError
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.connection import Side
from mirrorbot.sync.observe.observer import observe, observe_readiness
from mirrorbot.sync.observe.snapshot import Snapshot
from mirrorbot.sync.outcomes import plan_for_error
from mirrorbot.sync.plan.actions import Plan
from mirrorbot.sync.plan.landing import plan_landing
from mirrorbot.sync.plan.planner import plan_sync
from mirrorbot.sync.steps.leftovers import clear_leftovers


def sync_branch(writer: Writer, blank: SyncResult) -> SyncResult:
    assert blank.branch
    assert blank.upstream_branch
    connection = writer.connection
    writer.snapshot = observe(connection, blank.branch, blank.upstream_branch)
    plan = plan_sync(writer.snapshot)
    writer.warnings += plan.warnings
    try:
        if plan.then_land:
            _require_movable(connection.fork, blank.branch)
        if plan.actions or plan.then_land:
            writer.apply((*clear_leftovers(connection, blank.branch), *plan.actions))
        if plan.then_land:
            plan = plan_landing(writer.snapshot, observe_readiness(connection, writer.snapshot))
            writer.apply(plan.actions)
            writer.warnings += plan.warnings
    except (RemoteMoved, GitError):
        raise  # The caller tries these again.
    except MirrorbotError as error:
        plan = plan_for_error(error)
    return _report(writer, writer.snapshot, plan, blank)


def _require_movable(fork: Side, branch: str) -> None:
    url = fork.endpoint.remote.url
    if fork.listing.default_branch == branch and refuses_checked_out_branch(url):
        raise MirrorbotError(CHECKED_OUT.format(url=url))


def _report(writer: Writer, snapshot: Snapshot, plan: Plan, blank: SyncResult) -> SyncResult:
    cache, fork_branch, trial = writer.connection.cache, snapshot.fork_branch, snapshot.trial
    pull_request = fork_branch.open_pull_request
    arrived = bool(writer.new_tip) or plan.outcome is Outcome.UP_TO_DATE
    lacking = (
        [] if arrived else cache.commits("--first-parent", snapshot.target, f"^{fork_branch.view}")
    )
    result = replace(
        blank,
        outcome=plan.outcome,
        reason=plan.reason,
        before=fork_branch.tip,
        after=writer.new_tip or fork_branch.tip,
        upstream_commit=snapshot.target,
        new_commits=snapshot.new_commits,
        pull_request=pull_request.number if pull_request else None,
        pull_request_url=pull_request.url if pull_request else None,
        proposal_commit=fork_branch.proposal_tip,
        merged_before=snapshot.merged,
        merged_after=(snapshot.target,) if writer.new_tip else snapshot.merged,
        behind=snapshot.later_commits + (0 if arrived else snapshot.new_commits),
        behind_since=min((commit.time for commit in lacking), default=None),
        backup_ref=plan.backup_ref if writer.new_tip else None,
        actions=tuple(writer.done),
        warnings=tuple(writer.warnings),
        retry_at=plan.retry_at,
    )
    if trial is None:
        return result
    return replace(
        result,
        conflicts=trial.conflicts,
        last_clean_commit=trial.last_clean,
        dropped=trial.candidate.dropped if plan.outcome is Outcome.SYNCED else (),
        taken=trial.taken,
        kept_paths=trial.kept_paths,
    )
