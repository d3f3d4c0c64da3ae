"""Plans the writes that put a proposal up: its branch, its markers and its pull request."""

from dataclasses import replace

from mirrorbot.git.transfer import RefUpdate
from mirrorbot.settings.model import Method
from mirrorbot.sync.observe.snapshot import Snapshot, Trial
from mirrorbot.sync.plan.actions import (
    Action,
    AdvanceBranch,
    Decorate,
    EditPullRequest,
    OpenPullRequest,
    Push,
)
from mirrorbot.sync.plan.large_files import copying
from mirrorbot.sync.stored.body import Record, digest, read_record, with_section
from mirrorbot.sync.stored.markers import Marker, backup, proposal_branch


def propose(snapshot: Snapshot, trial: Trial) -> tuple[Action, ...]:
    """Only what differs from how things stand, so that a second run writes nothing."""
    actions: list[Action] = [*copying(trial.large_files)]
    # A reset that only takes commits away has nothing to show on a branch.
    if snapshot.new_commits:
        actions += _move_branch(snapshot, trial)
    if snapshot.pull_request_text:
        actions += _publish(snapshot, trial, *snapshot.pull_request_text)
    return tuple(actions)


def followed_marker(snapshot: Snapshot) -> dict[str, str | None]:
    markers = snapshot.fork_branch.markers
    if not snapshot.followed:
        return {}
    outdated = map(markers.followed_name, markers.followed if snapshot.rewrite else ())
    return {
        **dict.fromkeys(outdated),
        markers.followed_name(snapshot.upstream_branch): snapshot.followed,
    }


def _move_branch(snapshot: Snapshot, trial: Trial) -> list[Action]:
    fork_branch, commit = snapshot.fork_branch, trial.candidate.commit
    markers, branch = fork_branch.markers, proposal_branch(fork_branch.name)
    moves = commit != fork_branch.proposal_tip
    values: dict[Marker, str | None] = {
        Marker.PROPOSED: snapshot.target,
        Marker.REPLAYING: snapshot.target if snapshot.method is Method.REPLAY else None,
        Marker.LOST: snapshot.rewrite.lost
        if snapshot.rewrite and snapshot.rewrite.is_at_hand
        else None,
    }
    if not snapshot.persons_proposal:
        values[Marker.PUSHED] = commit
    if moves or not markers[Marker.ONTO]:
        values[Marker.ONTO] = fork_branch.tip
        values |= fork_branch.landing.as_markers() if fork_branch.landing else {}
    if snapshot.repeats_undone:
        values[Marker.UNDONE] = None
    updates = markers.updates(markers.named(values) | followed_marker(snapshot))
    if not moves:
        return [Push(f"record the proposal on {branch}", updates)] if updates else []

    actions: list[Action] = []
    if snapshot.proposal_only_copy and fork_branch.proposal_tip:
        updates += (backup(branch, fork_branch.proposal_tip, snapshot.now),)
    elif trial.needs_no_upload:
        actions.append(AdvanceBranch(f"move {branch} within the fork network", branch, commit))
    move = RefUpdate(f"refs/heads/{branch}", commit, lease=fork_branch.proposal_tip or "")
    return [*actions, Push(f"push {commit[:10]} to {branch}", (move, *updates))]


def _publish(snapshot: Snapshot, trial: Trial, title: str, text: str) -> list[Action]:
    pull_request, head = snapshot.fork_branch.open_pull_request, trial.candidate.commit
    body = pull_request.body if pull_request else ""
    known = read_record(body)
    decoration = _decoration(snapshot, trial, known)
    record = Record(
        upstream=snapshot.target,
        head=head,
        since=known.since if known.head == head and known.since else int(snapshot.now),
        title=digest(title),
        text=digest(text),
        decorated=_decoration_state(trial) if decoration else known.decorated,
    )
    actions: list[Action] = []
    if pull_request is None:
        # Decoration is recorded only once it is done, so that a crash cannot skip it.
        known = replace(record, decorated="")
        first_body = with_section("", known, text)
        actions.append(
            OpenPullRequest("open a pull request", title, first_body, snapshot.mirror.draft)
        )
    elif known.title and known.title != digest(pull_request.title):
        title = pull_request.title
    actions += [decoration] if decoration else []
    if record != known:
        new_body = with_section(body, record, text)
        actions.append(EditPullRequest("update the pull request", title, new_body))
    return actions


def _decoration_state(trial: Trial) -> str:
    return "conflict" if trial.conflicts else "clean"


def _decoration(snapshot: Snapshot, trial: Trial, known: Record) -> Decorate | None:
    if known.decorated == _decoration_state(trial):
        return None
    mirror, says = snapshot.mirror, "set the pull request's labels and reviewers"
    conflict_labels = (mirror.conflict_label,) if mirror.conflict_label else ()
    wanted = Decorate(says)
    if not known.decorated:
        wanted = Decorate(says, mirror.labels, (), mirror.assignees, mirror.reviewers, mirror.lock)
    if trial.conflicts:
        wanted = replace(
            wanted,
            labels=wanted.labels + conflict_labels,
            reviewers=wanted.reviewers + mirror.conflict_reviewers,
        )
    elif known.decorated:
        wanted = replace(wanted, remove_labels=conflict_labels)
    return None if wanted == Decorate(says) else wanted
