"""Decides whether a sync may be proposed at all, and whether its proposal can land."""

from mirrorbot.git.repository import displayable
from mirrorbot.results import Cause, Outcome
from mirrorbot.sync.describe.sentences import has_everything
from mirrorbot.sync.gate.stops import Stop
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.plan.actions import Action, ClosePullRequest, Plan, Push
from mirrorbot.sync.plan.proposing import followed_marker
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.stored.body import read_record
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.wording import counted


def halt(sync: Sync) -> Stop | None:
    """Find a reason to push nothing."""
    seen, commits = sync.seen, sync.build.range
    if seen.is_paused:
        return Stop(Outcome.HELD, Cause.HOLD_LABEL)
    if seen.rewrite and not sync.build.method.drops_own_commits:
        accepted = seen.consent.accept_rewrite or seen.rewrite.accepted
        if not (accepted and commits.bases):
            return Stop(Outcome.HELD, Cause.UPSTREAM_REWRITTEN)
    if has_nothing_to_propose(sync):
        is_blocked = seen.persons_proposal and commits.later_commits
        return Stop(Outcome.HELD, Cause.PERSONS_PROPOSAL) if is_blocked else None
    return _unwanted(sync) or _unsafe(sync)


def has_nothing_to_propose(sync: Sync) -> bool:
    candidate = sync.build.candidate
    # A step on the way is recorded even if it changes no file, or no run would get past it.
    return not candidate or (candidate.changes_nothing and not sync.build.range.later_commits)


def plan_nothing(sync: Sync) -> Plan:
    """Tidy up after a sync that has nothing to bring."""
    fork_branch, commits = sync.seen.fork_branch, sync.build.range
    actions: list[Action] = []
    if (pull_request := fork_branch.open_pull_request) and sync.seen.proposal_is_covered:
        says = "close the pull request, which has nothing left to bring"
        actions.append(ClosePullRequest(says, pull_request))
    if sync.seen.rewrite:
        markers = fork_branch.markers.with_aliases(sync.upload.aliases)
        values = markers.named({Marker.LOST: None}) | followed_marker(sync)
        actions.append(Push("record upstream's new history", markers.updates(values)))
    reason = has_everything(fork_branch.name, commits.target)
    if commits.new_commits:
        new = counted(commits.new_commits, "new commit")
        reason = f"Upstream's {new} would change no file in {fork_branch.name}."
    return Plan(Outcome.UP_TO_DATE, reason, tuple(actions))


def flaw(sync: Sync) -> Stop | None:
    """Find what a person has to mend before the proposal is worth checking."""
    build, seen = sync.build, sync.seen
    if marked := build.files_with_markers:
        return Stop(Outcome.HELD, Cause.CONFLICT_MARKERS, tuple(map(displayable, marked)))
    if conflicts := sync.candidate.conflicts:
        return Stop(Outcome.CONFLICT, Cause.CONFLICT, tuple(map(displayable, sorted(conflicts))))
    if seen.persons_proposal and not build.lands_by_itself and build.range.later_commits:
        return Stop(Outcome.HELD, Cause.PERSONS_PROPOSAL)
    return None


def _unwanted(sync: Sync) -> Stop | None:
    seen, commits = sync.seen, sync.build.range
    if seen.consent.redo:
        return None
    if commits.repeats_undone and (undone := seen.fork_branch.markers[Marker.UNDONE]):
        return Stop(Outcome.HELD, Cause.UNDONE, (undone[:10],))
    if commits.new_commits and (number := _closed_for(seen.fork_branch, commits.target)):
        is_blocked = seen.persons_proposal and commits.later_commits
        return Stop(Outcome.HELD if is_blocked else Outcome.SKIPPED, Cause.CLOSED, (str(number),))
    return None


def _closed_for(fork_branch: ForkBranch, target: str) -> int | None:
    """Find the pull request with which someone declined this upstream commit."""
    for pull_request in () if fork_branch.open_pull_request else fork_branch.pull_requests:
        proposed = read_record(pull_request.body).upstream or pull_request.head_commit
        if pull_request.state == "closed" and proposed == target:
            return pull_request.number
    return None


def _unsafe(sync: Sync) -> Stop | None:
    own_commits = sync.build.range.work.count
    if sync.seen.mirror.inherited and sync.build.method.drops_own_commits and own_commits:
        detail = (
            f"The hardreset rule is inherited from upstream and would drop the fork's "
            f"{counted(own_commits, 'commit')}; choose another method in the fork's config, or "
            "have the operator's config ask for the reset."
        )
        return Stop(Outcome.HELD, Cause.WOULD_LOSE_WORK, detail=detail)
    if obstacle := sync.candidate.obstacle:
        return Stop(Outcome.HELD, Cause.WOULD_LOSE_WORK, detail=obstacle)
    if sync.upload.obstacle:
        return Stop(Outcome.HELD, Cause.REFUSED, detail=sync.upload.obstacle)
    return None
