"""Plans the push that puts a proposal up, with its markers."""

from dataclasses import replace

from mirrorbot.git.transfer import RefUpdate
from mirrorbot.sync.observe.observation import ProposalHolds
from mirrorbot.sync.plan.actions import Action, AdvanceBranch, Push, StateUpdate
from mirrorbot.sync.plan.large_files import copying
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.stored.markers import Marker, Markers, backup
from mirrorbot.sync.stored.state import State


def plan_proposal(sync: Sync) -> tuple[Action, ...]:
    """Plan only what differs from how things stand, so that a second run writes nothing."""
    actions: list[Action] = [*copying(sync.upload.large_files)]
    # A reset that only takes commits away has nothing to show on a branch.
    if sync.build.range.new_commits:
        actions += _move_branch(sync)
    return tuple(actions)


def plan_saving(sync: Sync) -> tuple[Action, ...]:
    """Plan to keep what this run has learned about a proposal that it did not move."""
    if not sync.build.range.new_commits or _move_branch(sync) or _state(sync) == sync.seen.state:
        return ()
    fork_branch = sync.seen.fork_branch
    says = f"record the state of {fork_branch.proposal}"
    return (Push(says, (), state_update(fork_branch.markers, _state(sync))),)


def state_update(markers: Markers, state: State) -> StateUpdate:
    return StateUpdate(markers.name(Marker.STATE), state, markers[Marker.STATE] or "")


def followed_marker(sync: Sync) -> dict[str, str | None]:
    markers, followed = sync.seen.fork_branch.markers, sync.build.range.followed
    if not followed:
        return {}
    outdated = map(markers.followed_name, markers.followed if sync.seen.rewrite else ())
    return {**dict.fromkeys(outdated), markers.followed_name(sync.seen.upstream_branch): followed}


def _state(sync: Sync) -> State:
    return replace(sync.state, proposal=sync.build.saved)


def _move_branch(sync: Sync) -> list[Action]:
    seen, commits, commit = sync.seen, sync.build.range, sync.candidate.commit
    fork_branch, rewrite = seen.fork_branch, seen.rewrite
    markers, branch = fork_branch.markers.with_aliases(sync.upload.aliases), fork_branch.proposal
    moves = commit != fork_branch.proposal_tip
    values: dict[Marker, str | None] = {
        Marker.PROPOSED: commits.target,
        Marker.REPLAYING: commits.target if sync.build.method.replays else None,
        Marker.LOST: rewrite.lost if rewrite and rewrite.is_at_hand else None,
    }
    if not seen.persons_proposal:
        values[Marker.PUSHED] = commit
    if moves or not markers[Marker.ONTO]:
        values[Marker.ONTO] = fork_branch.tip
        values |= fork_branch.landing.as_markers() if fork_branch.landing else {}
    if commits.repeats_undone:
        values[Marker.UNDONE] = None
    updates = markers.updates(markers.named(values) | followed_marker(sync))
    state = state_update(markers, _state(sync))
    if not moves:
        return [Push(f"record the proposal on {branch}", updates, state)] if updates else []

    actions: list[Action] = []
    if seen.proposal_holds is ProposalHolds.SQUASHED_WORK and fork_branch.proposal_tip:
        updates += (backup(branch, fork_branch.proposal_tip, seen.now),)
    elif sync.upload.is_in_network:
        actions.append(AdvanceBranch(f"move {branch} within the fork network", branch, commit))
    move = RefUpdate(f"refs/heads/{branch}", commit, lease=fork_branch.proposal_tip or "")
    return [*actions, Push(f"push {commit[:10]} to {branch}", (move, *updates), state)]
