"""Decides whether a standing proposal may land, and plans the landing."""

from dataclasses import replace

from mirrorbot.forges.protocol import Readiness
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Outcome
from mirrorbot.settings.model import Method
from mirrorbot.sync.observe.fork_branch import Landing
from mirrorbot.sync.observe.snapshot import Snapshot, Trial
from mirrorbot.sync.plan.actions import Action, ClosePullRequest, LandPullRequest, Plan, Push
from mirrorbot.sync.plan.proposing import followed_marker
from mirrorbot.sync.stored.body import read_record
from mirrorbot.sync.stored.markers import Marker, backup, proposal_branch
from mirrorbot.wording import counted, listed

_SECONDS_BETWEEN_LOOKS = 300
_VERBS = {
    "merge": "Merged {new} into {branch}",
    "squash": "Squashed {new} into {branch}",
    "rebase": "Rebased {new} onto {branch}",
    "fast-forward": "Fast-forwarded {branch} by {new}",
}


def plan_landing(snapshot: Snapshot, readiness: Readiness | None) -> Plan:
    trial = snapshot.trial
    assert trial
    if readiness and (stop := _gate(snapshot, readiness)):
        return stop
    fork_branch, candidate = snapshot.fork_branch, trial.candidate
    assert candidate.landed
    backups = []
    if snapshot.method in (Method.HARDRESET, Method.REPLAY):
        backups.append(backup(fork_branch.name, fork_branch.tip, snapshot.now))
    if snapshot.persons_proposal and candidate.style == "squash":
        backups.append(backup(proposal_branch(fork_branch.name), candidate.commit, snapshot.now))

    actions: list[Action]
    if snapshot.pull_request_text and candidate.style != "reset" and not candidate.needs_a_push:
        # A forge may keep the landing waiting for many runs, which need only one backup.
        backups = [replace(b, name=fork_branch.backups.get(b.new or "", b.name)) for b in backups]
        actions = [
            *(Push(f"save {b.name}", (b,)) for b in backups if b.new not in fork_branch.backups),
            LandPullRequest(f"land the pull request ({candidate.style})", candidate.style),
        ]
    else:
        # Even a fast-forward needs the lease, or it would restore what someone just took off.
        move = RefUpdate(f"refs/heads/{fork_branch.name}", candidate.landed, fork_branch.tip)
        updates = (*backups, move, *landing_markers(snapshot, fork_branch.tip, candidate.landed))
        saved = "".join(f"save {each.name}, then " for each in backups)
        actions = [Push(f"{saved}set {fork_branch.name} to {candidate.landed[:10]}", updates)]
        if snapshot.pull_request_text or fork_branch.open_pull_request:
            actions.append(ClosePullRequest("close the pull request"))
    backup_ref = backups[0].name if backups else None
    reason = _news(snapshot, trial, backup_ref)
    warnings = _unchecked(snapshot, readiness) if readiness else ()
    return Plan(Outcome.SYNCED, reason, tuple(actions), warnings, backup_ref=backup_ref)


def landing_markers(snapshot: Snapshot, before: str, after: str) -> tuple[RefUpdate, ...]:
    markers = snapshot.fork_branch.markers
    values = Landing(snapshot.target, after, before, next(iter(snapshot.bases), None)).as_markers()
    values |= dict.fromkeys([Marker.PROPOSED, Marker.REPLAYING, Marker.ONTO, Marker.LOST])
    if snapshot.persons_proposal:
        # Their work is in the branch or in a backup now, so the proposal branch is free again.
        values[Marker.PUSHED] = snapshot.fork_branch.proposal_tip
    if snapshot.repeats_undone:
        values[Marker.UNDONE] = None
    return markers.updates(markers.named(values) | followed_marker(snapshot))


def _gate(snapshot: Snapshot, readiness: Readiness) -> Plan | None:
    mirror, now = snapshot.mirror, snapshot.now

    def decisive(checks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(c for c in checks if c in readiness.required or not mirror.merge_unstable)

    def waiting(reason: str, until: float = now + _SECONDS_BETWEEN_LOOKS) -> Plan:
        return Plan(Outcome.WAITING, reason, retry_at=until)

    started = {*readiness.passed, *readiness.pending, *readiness.failing}
    absent = tuple(check for check in readiness.required if check not in started)
    grace_ends = _proposed_at(snapshot) + mirror.check_grace.total_seconds()
    if failing := decisive(readiness.failing):
        return Plan(Outcome.HELD, f"Checks are failing: {listed(failing, 5)}; fix or rerun them.")
    if pending := decisive(readiness.pending):
        return waiting(f"Waiting for checks to finish: {listed(pending, 5)}.")
    if absent and now < grace_ends:
        return waiting(f"Waiting for required checks to start: {listed(absent, 5)}.", grace_ends)
    if absent:
        return Plan(
            Outcome.HELD,
            f"Required checks never started: {listed(absent, 5)}; start them, or change the "
            "branch's protection.",
        )
    if readiness.blockers:
        return Plan(Outcome.HELD, f"The pull request needs {listed(readiness.blockers, 5)}.")
    if _unchecked(snapshot, readiness) and now < grace_ends:
        return waiting("Waiting for the fork's checks to start.", grace_ends)
    if readiness.awaiting:
        return waiting(f"Waiting for {listed(readiness.awaiting, 5)}.")
    return None


def _proposed_at(snapshot: Snapshot) -> float:
    pull_request = snapshot.fork_branch.open_pull_request
    record = read_record(pull_request.body if pull_request else "")
    return record.since if record.head == snapshot.fork_branch.proposal_tip else snapshot.now


def _unchecked(snapshot: Snapshot, readiness: Readiness) -> tuple[str, ...]:
    started = readiness.passed or readiness.pending or readiness.failing
    if started or not readiness.expects_checks or snapshot.mirror.merge_unstable:
        return ()
    return ("No check started within the grace period, so the proposal landed unchecked.",)


def _news(snapshot: Snapshot, trial: Trial, backup_ref: str | None) -> str:
    branch, candidate = snapshot.fork_branch.name, trial.candidate
    new = counted(snapshot.new_commits, "upstream commit")
    if candidate.style == "fast-forward" and candidate.commit != snapshot.target:
        news = _VERBS["merge"].format(new=new, branch=branch)  # The proposal is a merge commit.
    elif candidate.style != "reset":
        news = _VERBS[candidate.style].format(new=new, branch=branch)
    elif snapshot.method is Method.REPLAY:
        news = f"Replayed the fork's commits on top of {new}"
    else:
        news = f"Reset {branch} to upstream's {snapshot.target[:10]}, taking in {new}"
    if trial.left_behind:
        news += f", leaving out {counted(trial.left_behind, 'upstream commit')} of its old base"
    if candidate.dropped:
        titles = tuple(f"{each.commit[:10]} {each.title[:60]}" for each in candidate.dropped)
        news += f", dropping {counted(len(titles), 'commit')} ({listed(titles, 3)})"
    if backup_ref and (trial.rewrites_branch or candidate.style == "squash"):
        news += f"; the backup is {backup_ref}"
    if snapshot.later_commits:
        news += f"; {counted(snapshot.later_commits, 'newer commit')} not yet taken"
    return f"{news}."
