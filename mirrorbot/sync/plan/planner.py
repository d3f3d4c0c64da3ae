"""Decides, from a snapshot alone, whether to propose and what to tell people."""

import shlex

from mirrorbot.results import Outcome
from mirrorbot.settings.model import Method
from mirrorbot.sync.hints import resolve_command
from mirrorbot.sync.observe.snapshot import Snapshot, Trial
from mirrorbot.sync.observe.target import LAST_CLEAN
from mirrorbot.sync.plan.actions import Action, ClosePullRequest, Plan, Push
from mirrorbot.sync.plan.large_files import needs_lfs
from mirrorbot.sync.plan.proposing import followed_marker, propose
from mirrorbot.sync.stored.body import read_record
from mirrorbot.sync.stored.markers import Marker, proposal_branch
from mirrorbot.wording import counted, listed


def plan_sync(snapshot: Snapshot) -> Plan:
    trial = snapshot.trial
    if stop := _paused(snapshot) or _rewritten(snapshot):
        return stop
    # A last clean commit is recorded even if it changes no file, or no run would get past it.
    if trial is None or (trial.candidate.changes_nothing and not snapshot.later_commits):
        return _nothing_to_propose(snapshot)
    if stop := _unwanted(snapshot) or _unsafe(snapshot, trial):
        return stop
    outcome, reason = _state_of_proposal(snapshot, trial)
    warnings: tuple[str, ...] = ()
    if snapshot.rewrite:
        warnings = (f"{_rewrite_news(snapshot)}.",)
    if trial.erased_config:
        warnings += (
            f"The reset removes {trial.erased_config}, so the fork's own rules end with it; keep "
            "them on a default branch that is not reset, or in the owner's .github repository.",
        )
    then_land = outcome is Outcome.PROPOSED and snapshot.lands_by_itself
    return Plan(outcome, reason, propose(snapshot, trial), warnings, then_land)


def has_everything(branch: str, upstream_commit: str) -> str:
    return f"{branch} has every upstream commit up to {upstream_commit[:10]}."


def _held(reason: str) -> Plan:
    return Plan(Outcome.HELD, reason)


def _paused(snapshot: Snapshot) -> Plan | None:
    if not snapshot.is_paused:
        return None
    return _held(
        f"The pull request has the label {snapshot.mirror.hold_label}; remove it to go on."
    )


def _rewrite_news(snapshot: Snapshot) -> str:
    assert snapshot.rewrite
    return (
        f"Upstream rewrote its history: {snapshot.upstream_branch} no longer contains "
        f"{snapshot.rewrite.lost[:10]}"
    )


def _rewritten(snapshot: Snapshot) -> Plan | None:
    if not snapshot.rewrite or snapshot.method is Method.HARDRESET:
        return None
    if not snapshot.bases:
        return _held(
            f"{_rewrite_news(snapshot)}, nor any other commit of the fork's; move the fork's work "
            "over by hand, or use --method hardreset, which keeps a backup."
        )
    if snapshot.consent.accept_rewrite or snapshot.rewrite.accepted:
        return None
    follow = ", or set follow_rewrites" if snapshot.rewrite.only_a_copy else ""
    return _held(
        f"{_rewrite_news(snapshot)}; look it over, then sync with --accept-rewrite{follow}."
    )


def _nothing_to_propose(snapshot: Snapshot) -> Plan:
    fork_branch = snapshot.fork_branch
    if snapshot.persons_proposal and snapshot.later_commits:
        return _held(
            f"{proposal_branch(fork_branch.name)} holds a person's commits, which the bot "
            "will not overwrite; merge or delete that branch so that upstream's new commits can be "
            "proposed."
        )
    actions: list[Action] = []
    if fork_branch.open_pull_request and snapshot.proposal_is_obsolete:
        actions.append(ClosePullRequest("close the pull request, which has nothing left to bring"))
    if snapshot.rewrite:
        values = fork_branch.markers.named({Marker.LOST: None}) | followed_marker(snapshot)
        updates = fork_branch.markers.updates(values)
        actions.append(Push("record upstream's new history", updates))
    reason = has_everything(fork_branch.name, snapshot.target)
    if snapshot.new_commits:
        new = counted(snapshot.new_commits, "new commit")
        reason = f"Upstream's {new} would change no file in {fork_branch.name}."
    return Plan(Outcome.UP_TO_DATE, reason, tuple(actions))


def _unwanted(snapshot: Snapshot) -> Plan | None:
    if snapshot.consent.redo:
        return None
    fork_branch = snapshot.fork_branch
    if snapshot.repeats_undone and (undone := fork_branch.markers[Marker.UNDONE]):
        return _held(
            f"The sync to {undone[:10]} was undone; sync with --redo to bring it in again."
        )
    if fork_branch.open_pull_request or not snapshot.new_commits:
        return None
    for pull_request in fork_branch.pull_requests:
        proposed = read_record(pull_request.body).upstream or pull_request.head_commit
        if pull_request.state != "closed" or proposed != snapshot.target:
            continue
        closed = f"Pull request {pull_request.number} for upstream's {proposed[:10]} was closed"
        if snapshot.persons_proposal and snapshot.later_commits:
            return _held(
                f"{closed} with a person's commits on {proposal_branch(fork_branch.name)}; reopen "
                "it, or delete that branch so that upstream's new commits can be proposed."
            )
        return Plan(
            Outcome.SKIPPED,
            f"{closed} unmerged; reopen it, sync with --redo, or wait for upstream to move.",
        )
    return None


def _unsafe(snapshot: Snapshot, trial: Trial) -> Plan | None:
    if snapshot.mirror.inherited and snapshot.method is Method.HARDRESET and snapshot.own_commits:
        return _held(
            f"The hardreset rule is inherited from upstream and would drop the fork's "
            f"{counted(snapshot.own_commits, 'commit')}; choose another method in the fork's "
            "config, or have the operator's config ask for the reset."
        )
    if not trial.can_copy_large_files:
        return _held(needs_lfs(trial.large_files))
    return _held(trial.candidate.obstacle) if trial.candidate.obstacle else None


def _state_of_proposal(snapshot: Snapshot, trial: Trial) -> tuple[Outcome, str]:
    proposal = proposal_branch(snapshot.fork_branch.name)
    new = counted(snapshot.new_commits, "upstream commit")
    if trial.files_with_markers:
        files = listed(trial.files_with_markers, 5)
        return Outcome.HELD, f"{proposal} has conflict markers in {files}; remove them and push."
    if trial.conflicts:
        fork, branch = snapshot.mirror.fork or "FORK", snapshot.fork_branch.name
        command = shlex.join(resolve_command(fork, branch, snapshot.method))
        paths = tuple(conflict.path for conflict in trial.conflicts)
        clean = ", or sync with --to last-clean" if trial.last_clean else ""
        if snapshot.mirror.to == LAST_CLEAN and not snapshot.persons_proposal:
            clean = ", since no earlier one syncs cleanly either"
        return Outcome.CONFLICT, (
            f"Syncing {new} conflicts in {counted(len(paths), 'file')} ({listed(paths, 3)}); "
            f"run `{command}`{clean}."
        )
    if snapshot.persons_proposal and not snapshot.lands_by_itself:
        if snapshot.later_commits:
            later = counted(snapshot.later_commits, "newer upstream commit")
            return Outcome.HELD, (
                f"A person has pushed to {proposal}, so the bot will not add {later} to it; "
                "merge it, or delete the branch."
            )
        return Outcome.PROPOSED, f"{proposal} holds {new} and a person's work, ready to merge."
    why = f"the method is {snapshot.method}"
    if snapshot.method is Method.AUTO:
        why = f"the fork has {counted(snapshot.own_commits, 'commit')} of its own"
    return Outcome.PROPOSED, f"{proposal} holds {new} for a person to merge, since {why}."
