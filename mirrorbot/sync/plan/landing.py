"""Plans the landing of a proposal that has passed the gate."""

from dataclasses import replace

from mirrorbot.forges.protocol import LandingStyle, Readiness
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Outcome
from mirrorbot.sync.describe.sentences import news_of
from mirrorbot.sync.observe.fork_branch import ForkBranch, Landing
from mirrorbot.sync.plan.actions import Action, ClosePullRequest, LandPullRequest, Plan, Push
from mirrorbot.sync.plan.proposing import followed_marker, state_update
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.stored.markers import Marker, backup
from mirrorbot.sync.stored.state import State


def plan_landing(
    sync: Sync, fork_branch: ForkBranch, readiness: Readiness | None, state: State
) -> Plan:
    """Plan to land the proposal, which stands as `fork_branch` shows, and to leave `state`."""
    seen, candidate = sync.seen, sync.candidate
    assert candidate.landed
    backups = []
    if sync.build.rewrites_branch or candidate.style == "reset":
        backups.append(backup(fork_branch.name, fork_branch.tip, seen.now))
    if seen.persons_proposal and candidate.style == "squash":
        backups.append(backup(fork_branch.proposal, candidate.commit, seen.now))

    actions: list[Action]
    pull_request = fork_branch.open_pull_request
    if pull_request and lands_through_forge(sync):
        # A forge may keep the landing waiting for many runs, which need only one backup.
        saved = fork_branch.backups
        backups = [replace(each, name=saved.get(each.new or "", each.name)) for each in backups]
        styles = _styles(sync, readiness or Readiness())
        # The forge's answers showed the branch a moment ago, unless they came before the build.
        was_just_seen = (
            readiness
            and readiness.base_tip == fork_branch.tip
            and (fork_branch.proposal_tip != seen.fork_branch.proposal_tip)
        )
        actions = [
            *(Push(f"save {each.name}", (each,)) for each in backups if each.new not in saved),
            LandPullRequest(
                f"land the pull request ({styles[0]})",
                pull_request,
                candidate.commit,
                fork_branch.name,
                styles,
                sync.build.title,
                sync.build.message,
                None if was_just_seen else fork_branch.tip,
            ),
        ]
    else:
        # Even a fast-forward needs the lease, or it would restore what someone just took off.
        lease = fork_branch.tip if fork_branch.exists else ""
        move = RefUpdate(f"refs/heads/{fork_branch.name}", candidate.landed, lease)
        record = plan_record(sync, fork_branch, fork_branch.tip, candidate.landed, state)
        first = "".join(f"save {each.name}, then " for each in backups)
        says = f"{first}set {fork_branch.name} to {candidate.landed[:10]}"
        actions = [Push(says, (*backups, move, *record.updates), record.state)]
        actions += (
            [ClosePullRequest("close the pull request", pull_request)] if pull_request else []
        )
    backup_ref = backups[0].name if backups else None
    news = news_of(seen, sync.build, sync.description.findings, backup_ref)
    return Plan(Outcome.SYNCED, news, tuple(actions), backup_ref=backup_ref)


def lands_through_forge(sync: Sync) -> bool:
    candidate, has_pull_request = sync.candidate, bool(sync.description.pull_request)
    return has_pull_request and candidate.style != "reset" and not candidate.needs_a_push


def plan_record(sync: Sync, fork_branch: ForkBranch, before: str, after: str, state: State) -> Push:
    """Plan the markers that say where a landing took the branch."""
    markers, commits = fork_branch.markers.with_aliases(sync.upload.aliases), sync.build.range
    values = Landing(commits.target, after, before, next(iter(commits.bases), None)).as_markers()
    values |= dict.fromkeys([Marker.PROPOSED, Marker.REPLAYING, Marker.ONTO, Marker.LOST])
    if sync.seen.persons_proposal:
        # Their work is in the branch or in a backup now, so the proposal branch is free again.
        values[Marker.PUSHED] = fork_branch.proposal_tip
    if commits.repeats_undone:
        values[Marker.UNDONE] = None
    updates = markers.updates(markers.named(values) | followed_marker(sync))
    return Push("record the landing", updates, state_update(markers, state))


def _styles(sync: Sync, readiness: Readiness) -> tuple[LandingStyle, ...]:
    """List the ways to ask the forge, best first. A fast-forward lands the very commit."""
    mirror, candidate = sync.seen.mirror, sync.candidate
    assert candidate.style != "reset"
    prefers_our_commit = {
        "fast-forward": False,
        "rebase": True,  # A forge's own rebase has limits.
        "merge": mirror.proposal == "merged",
        # A forge signs its own squash, which is better than an unsigned one of ours.
        "squash": bool(mirror.committer or mirror.signoff or mirror.signing_key),
    }[candidate.style]
    can_fast_forward = candidate.landed == candidate.commit and not readiness.has_merge_queue
    return (
        ("fast-forward", candidate.style)
        if prefers_our_commit and can_fast_forward
        else (candidate.style,)
    )
