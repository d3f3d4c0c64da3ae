"""Gives the pull request's templates what they need."""

from mirrorbot.render.proposals import render_proposal
from mirrorbot.render.views import ProposalView
from mirrorbot.sync.arrivals import changelog_of
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.hints import resolve_command
from mirrorbot.sync.observe.snapshot import Snapshot
from mirrorbot.sync.stored.body import room_in
from mirrorbot.sync.stored.markers import proposal_branch


def pull_request_text(connection: Connection, snapshot: Snapshot) -> tuple[str, str]:
    fork_branch, trial = snapshot.fork_branch, snapshot.trial
    fork, upstream = connection.fork.endpoint, connection.upstream.endpoint
    assert trial
    marked_against = fork_branch.view if snapshot.own_commits else None
    view = ProposalView(
        fork=fork.name,
        branch=fork_branch.name,
        proposal_branch=proposal_branch(fork_branch.name),
        upstream=upstream.name,
        upstream_owner=upstream.owner,
        upstream_branch=snapshot.upstream_branch,
        upstream_commit=snapshot.target,
        method=snapshot.method,
        changelog=changelog_of(connection, [snapshot.target], snapshot.bases, fork=marked_against),
        upstream_web_url=upstream.web_url,
        fork_web_url=fork.web_url,
        lands_by_itself=snapshot.lands_by_itself,
        resolve_command=resolve_command(fork.name, fork_branch.name, snapshot.method),
        conflicts=trial.conflicts,
        last_clean_commit=trial.last_clean,
        kept_paths=trial.kept_paths,
        taken=trial.taken,
        dropped=trial.candidate.dropped,
        notes=_notes(snapshot),
    )
    pull_request = fork_branch.open_pull_request
    room = room_in(pull_request.body if pull_request else "")
    return render_proposal(view, room=room, templates=connection.context.config.templates)


def _notes(snapshot: Snapshot) -> tuple[str, ...]:
    notes = []
    if snapshot.rewrite:
        notes.append(f"Upstream rewrote its history: {snapshot.rewrite.lost[:10]} is gone.")
    if snapshot.persons_proposal:
        notes.append("Someone has pushed to this branch, so the bot no longer moves it.")
    if snapshot.later_commits:
        notes.append("Upstream has newer commits, which will be proposed once this has landed.")
    return tuple(notes)
