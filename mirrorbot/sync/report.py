"""Makes the result of one round of a sync."""

from dataclasses import replace

from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.describe.sentences import rewrite_news
from mirrorbot.sync.observe.target import LAST_CLEAN
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.proposal import Ending, as_written
from mirrorbot.wording import counted

_NOT_PROPOSED = (Cause.HOLD_LABEL, Cause.UPSTREAM_REWRITTEN, Cause.UNDONE, Cause.CLOSED)


def report(writer: Writer, sync: Sync, ending: Ending, blank: SyncResult) -> SyncResult:
    seen, commits, plan, stop = sync.seen, sync.build.range, ending.plan, ending.stop
    fork_branch, findings = as_written(writer, sync), sync.description.findings
    candidate, search = sync.build.candidate, ending.search
    new_tip = writer.refs.get(f"refs/heads/{fork_branch.name}")
    pull_request = fork_branch.open_pull_request
    # The pull request of a dry run has no number.
    number, url = (
        (pull_request.number or None, pull_request.url or None) if pull_request else (None, None)
    )
    lands = plan.outcome is Outcome.SYNCED
    arrived = bool(new_tip) or plan.outcome is Outcome.UP_TO_DATE
    behind = commits.later_commits + (0 if arrived else commits.new_commits)
    had = [fork_branch.view, *([commits.target] if arrived else [])]
    lacking = (
        writer.connection.cache.commits("--first-parent", seen.wanted, "--not", *had)
        if behind
        else []
    )
    reason, cause = _with_the_rest(sync, ending)
    return replace(
        blank,
        outcome=plan.outcome,
        reason=reason,
        cause=cause,
        news=plan.reason if new_tip else "",
        landed_commits=commits.new_commits if new_tip else 0,
        before=fork_branch.tip,
        after=new_tip or fork_branch.tip,
        upstream_commit=commits.target,
        new_commits=commits.new_commits,
        pull_request=number,
        pull_request_url=url,
        landed_pull_request=number if new_tip else None,
        landed_pull_request_url=url if new_tip else None,
        proposal_commit=fork_branch.proposal_tip,
        waiting_for=stop.awaited if stop else (),
        merged_before=commits.merged,
        merged_after=(commits.target,) if new_tip else commits.merged,
        behind=behind,
        behind_since=min((commit.time for commit in lacking), default=None),
        backup_ref=plan.backup_ref if new_tip else None,
        actions=tuple(writer.done),
        warnings=(*_warnings(sync, ending), *writer.warnings, *plan.warnings),
        retry_at=plan.retry_at,
        conflicts=findings.conflicts,
        at_risk=findings.at_risk,
        last_clean_commit=sync.build.last_clean,
        dropped=candidate.dropped if candidate and lands else (),
        patches=candidate.patches if candidate else (),
        taken=findings.taken,
        kept_paths=findings.kept_paths,
        first_bad=search.first_bad if search else None,
        output=stop.output if stop else "",
    )


def _with_the_rest(sync: Sync, ending: Ending) -> tuple[str, Cause | None]:
    """Add to the reason what upstream has beyond this round's target."""
    plan, count = ending.plan, sync.build.range.later_commits
    later = counted(count, "newer commit")
    if count and plan.outcome is Outcome.SYNCED:
        if sync.seen.mirror.to == LAST_CLEAN and not ending.goes_on:
            rest = f"{later} not yet taken, as the next conflicts"
            return f"{plan.reason[:-1]}; {rest}.", Cause.CONFLICT_AHEAD
        rest = "to be proposed next" if ending.goes_on else "not yet taken"
        return f"{plan.reason[:-1]}; {later} {rest}.", None
    if count and plan.outcome in (Outcome.WAITING, Outcome.PROPOSED) and not ending.search:
        return f"{plan.reason} Upstream has {later}, to be proposed next.", plan.cause
    return plan.reason, plan.cause


def _warnings(sync: Sync, ending: Ending) -> list[str]:
    findings = sync.description.findings
    if ending.plan.cause in _NOT_PROPOSED:
        return []
    if ending.plan.outcome is Outcome.UP_TO_DATE:
        return [*findings.backport_warnings]  # A change and its rollback leave nothing to sync.
    warnings = [f"{rewrite_news(sync.seen)}."] if sync.seen.rewrite else []
    if erased := findings.erased_config:
        warnings.append(
            f"The reset removes {erased}, so the fork's own rules end with it; keep them on a "
            "default branch that is not reset, or in the owner's .github repository."
        )
    return [*warnings, *findings.warnings, *findings.backport_warnings]
