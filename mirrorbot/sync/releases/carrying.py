"""Takes one new release branch as far as it can go.

The branch is created last, so it never exists without its patches. A pull request needs a base
before then, and gets one whose name differs only at the end, so that the same protection and
CI filters apply to it:

    upstream's tag T    NEW-unfinished  T               the pull request's base
                        mirrorbot/NEW   T - p' - q'     the proposal
                        NEW             T - p' - q'     once that has landed
"""

import shlex
from dataclasses import replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.merging.merger import Merger
from mirrorbot.render.views import ProposalView
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.settings.model import Method
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.arrivals import changelog_of
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.large_files import large_files
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.describe.description import Findings
from mirrorbot.sync.hints import resolve_command
from mirrorbot.sync.observe.bases import upstream_bases
from mirrorbot.sync.observe.fork_branch import ForkBranch, observe_branch
from mirrorbot.sync.plan.actions import Action, ClosePullRequest, Push
from mirrorbot.sync.plan.large_files import copying
from mirrorbot.sync.refs.leftovers import clear_leftovers
from mirrorbot.sync.releases.stacking import Stacking
from mirrorbot.sync.releases.wording import created, left_behind, not_finished, skipped_patches
from mirrorbot.sync.side_proposal import (
    SideProposal,
    basic_view,
    observe_proposal,
    persons_head,
    put_up,
    standing_if_equal,
    uses_pull_requests,
)
from mirrorbot.sync.stored.carrying import Carrying, read_carrying, write_carrying
from mirrorbot.sync.stored.markers import Marker, Markers

UNFINISHED = "-unfinished"


def plan_carrying(connection: Connection, old: str, target: str, label: str) -> Carrying:
    old_branch = observe_branch(connection, old, [target])
    if not connection.cache.merge_bases(old_branch.view, target):
        raise MirrorbotError(f"{old} has no commit in common with upstream's {label}.")
    bases = tuple(upstream_bases(connection, old_branch, target))
    return Carrying(old, old_branch.tip, target, label, bases, tuple(connection.mirror.keep))


def resumed(connection: Connection, branch: str) -> Carrying:
    """What an unfinished branch is being made from, with any patches that came since."""
    markers = Markers(branch, connection.fork.listing.refs)
    name = markers.name(Marker.CARRIED)
    refs = connection.fork.fetch([name, markers.name(Marker.TARGET)])
    noted = read_carrying(connection.cache, refs[name])
    if connection.fork.branches.get(noted.old_branch, noted.old_tip) == noted.old_tip:
        return noted
    now = plan_carrying(connection, noted.old_branch, noted.target, noted.label)
    return replace(noted, old_tip=now.old_tip, bases=now.bases)


def carry(writer: Writer, blank: SyncResult, carrying: Carrying) -> SyncResult:
    connection, branch, target = writer.connection, blank.branch, carrying.target
    assert branch
    cache, fork, on_forge = connection.cache, connection.fork, uses_pull_requests(connection)
    base = branch + UNFINISHED if on_forge else branch
    tips = fork.fetch([f"refs/heads/{branch}", f"refs/heads/{base}"])
    base_tip = tips.get(f"refs/heads/{base}")
    proposal = observe_proposal(connection, branch, base, target, on_forge=on_forge)
    note = proposal.markers[Marker.CARRIED]
    noted = read_carrying(cache, note) if note else None
    blank = replace(blank, upstream_commit=target)
    if made := tips.get(f"refs/heads/{branch}"):  # By a person, or by a run that then died.
        reason = f"{branch} has been created from {carrying.old_branch}."
        return _finished(writer, replace(blank, reason=reason), carrying, proposal, made)
    if (
        on_forge
        and noted
        and proposal.pull_requests
        and not base_tip
        and not connection.context.consent.redo
    ):
        reason = f"Someone deleted {base}; sync with --redo to carry the patches to {branch} again."
        return replace(blank, outcome=Outcome.SKIPPED, cause=Cause.BRANCH_DELETED, reason=reason)
    if base_tip and not noted:
        raise MirrorbotError(f"The branch {base} is in the way of {branch}; rename or delete it.")

    stacking = Stacking(connection, branch, carrying, base, noted.old_tip if noted else None)
    if base_tip and noted and base_tip != noted.target:
        return _after_merge(writer, blank, stacking, proposal, base_tip)
    if theirs := persons_head(proposal):
        candidate = stacking.adopt(theirs)
    else:
        candidate = stacking.build()
        head = standing_if_equal(connection, proposal, candidate.commit, target)
        candidate = replace(candidate, commit=head, landed=candidate.landed and head)
    findings = stacking.findings(candidate)
    if candidate.obstacle:
        return _told(_held(blank, candidate.obstacle), stacking, candidate, findings)

    # With no patch left there is nothing for a pull request to show.
    on_forge = on_forge and candidate.commit != target
    proposal = replace(proposal, name=base if on_forge else branch, exists=on_forge)
    if not (theirs and noted):
        proposal = _noted(writer, proposal, carrying, base_tip)
    view = _view(stacking, proposal, candidate, findings) if on_forge else None
    lands = connection.mirror.method is not Method.NONE
    view = view and replace(view, lands_by_itself=lands)
    result = put_up(writer, blank, SideProposal(proposal, candidate, target, findings, view, lands))
    result = _told(result, stacking, candidate, findings)
    if result.outcome is not Outcome.SYNCED:
        return result
    landed = writer.refs.get(f"refs/heads/{proposal.name}") or candidate.commit
    return _finished(writer, result, carrying, replace(proposal, pull_requests=()), landed)


def _after_merge(
    writer: Writer, blank: SyncResult, stacking: Stacking, proposal: ForkBranch, merged: str
) -> SyncResult:
    """Create the branch from the pull request's base, once that is known to hold every patch."""
    cache, head = writer.connection.cache, proposal.proposal_tip
    head = head or proposal.markers[Marker.PUSHED]
    # After a squash only the proposal still shows the patches one by one.
    is_squash = (
        head
        and not cache.contains(merged, head)
        and Merger(cache).merge(merged, head).tree == cache.commit(merged).tree
    )
    candidate = stacking.adopt(merged)
    if candidate.obstacle and head and is_squash:
        candidate = stacking.adopt(head)
    findings = stacking.findings(candidate)
    if candidate.obstacle:
        obstacle = f"{proposal.name} cannot become {stacking.branch} yet. {candidate.obstacle}"
        return _told(_held(blank, obstacle), stacking, candidate, findings)
    result = _told(replace(blank, outcome=Outcome.SYNCED), stacking, candidate, findings)
    return _finished(writer, result, stacking.carrying, proposal, merged)


def _noted(
    writer: Writer, proposal: ForkBranch, carrying: Carrying, base_tip: str | None
) -> ForkBranch:
    """Record what the branch is being made from, and give its pull request a base."""
    connection, markers, target = writer.connection, proposal.markers, carrying.target
    # Whatever a deleted branch of this name left behind does not apply to the new one.
    stale = () if markers[Marker.CARRIED] else set(Marker) - {Marker.PUSHED, Marker.RELEASE}
    values: dict[Marker, str | None] = dict.fromkeys(stale)
    values |= {Marker.CARRIED: write_carrying(connection.cache, carrying), Marker.TARGET: target}
    updates = markers.updates(markers.named(values))
    actions: list[Action] = []
    moves_base = proposal.exists and base_tip != target
    if moves_base or markers[Marker.TARGET] != target:
        pointers = large_files(connection.cache, [target], [carrying.old_tip])
        actions += copying(pointers, new_branch_at=target)
    if moves_base:
        updates += (RefUpdate(f"refs/heads/{proposal.name}", target, base_tip or ""),)
    if updates:
        says = f"note that {markers.branch} is being made from {carrying.old_branch}"
        writer.apply((*clear_leftovers(connection, markers.branch), *actions, Push(says, updates)))
    return replace(proposal, markers=markers.after({each.name: each.new for each in updates}))


def _finished(
    writer: Writer, result: SyncResult, carrying: Carrying, proposal: ForkBranch, tip: str
) -> SyncResult:
    connection, branch = writer.connection, proposal.markers.branch
    connection.note_fork_changed()
    fork, base, target = connection.fork, branch + UNFINISHED, carrying.target
    fork.fetch([f"refs/heads/{base}", f"refs/heads/{branch}"])
    markers = Markers(branch, fork.listing.refs)
    values: dict[Marker, str | None] = dict.fromkeys(set(Marker) - {Marker.RELEASE})
    values |= {Marker.SYNCED: target, Marker.AFTER: tip, Marker.PUSHED: markers[Marker.PUSHED]}
    values[Marker.TARGET] = target if carrying.stays else None
    head = fork.listing.refs.get(f"refs/heads/{proposal.proposal}")
    if not connection.cache.contains(tip, target):
        values |= {Marker.SYNCED: None, Marker.AFTER: None}
    updates = markers.updates(markers.named(values))
    if head and head == markers[Marker.PUSHED] == carrying.old_tip:
        updates += (RefUpdate(f"refs/heads/{proposal.proposal}", None, head),)
    is_made = branch in fork.branches or (result.dry_run and not proposal.exists)
    updates += () if is_made else (RefUpdate(f"refs/heads/{branch}", tip, ""),)
    says = f"record the target of {branch}" if is_made else f"create {branch} at {tip[:10]}"
    writer.apply([Push(says, updates)])
    if pull_request := proposal.open_pull_request:
        writer.apply([ClosePullRequest("close the pull request", pull_request)])
    if (left := fork.branches.get(base)) and connection.cache.contains(tip, left):
        try:
            writer.apply([Push(f"delete {base}", (RefUpdate(f"refs/heads/{base}", None, left),))])
        except MirrorbotError as error:
            writer.warnings.append(f"{base} is no longer needed, but was not deleted: {error}")
    return replace(
        result,
        outcome=Outcome.SYNCED,
        cause=None,
        news="" if result.dry_run else result.reason,
        after=None if result.dry_run else tip,
        # The new branch's history is not news, so digests start from here.
        merged_before=(target,),
        merged_after=(target,),
        behind=0,
        actions=tuple(writer.done),
        warnings=(*dict.fromkeys((*result.warnings, *writer.warnings)),),
    )


def _held(blank: SyncResult, reason: str) -> SyncResult:
    return replace(blank, outcome=Outcome.HELD, cause=Cause.WOULD_LOSE_WORK, reason=reason)


def _told(
    result: SyncResult, stacking: Stacking, candidate: Candidate, findings: Findings
) -> SyncResult:
    """Put the result in terms of the new branch, which has no tip yet."""
    cache, carrying = stacking.connection.cache, stacking.carrying
    if result.outcome is Outcome.SYNCED:
        reason = created(stacking, candidate, findings)
    else:
        command = shlex.join(_resolve_command(stacking))
        reason = not_finished(result, stacking, candidate, command)
    return replace(
        result,
        reason=reason,
        before=None,
        after=None,
        upstream_commit=carrying.target,
        new_commits=cache.count(carrying.target, "--not", *stacking.merge_bases),
        conflicts=findings.conflicts,
        taken=findings.taken,
        kept_paths=findings.kept_paths,
        patches=candidate.patches,
        dropped=skipped_patches(candidate) if result.outcome is Outcome.SYNCED else (),
        merged_before=stacking.merge_bases,
        merged_after=stacking.merge_bases,
    )


def _resolve_command(stacking: Stacking) -> tuple[str, ...]:
    return resolve_command(stacking.connection.mirror.fork or "", stacking.branch, Method.AUTO)


def _view(
    stacking: Stacking, proposal: ForkBranch, candidate: Candidate, findings: Findings
) -> ProposalView:
    connection, carrying = stacking.connection, stacking.carrying
    changelog = changelog_of(connection, [carrying.target], stacking.merge_bases, for_readers=True)
    view = basic_view(connection, proposal, findings, carrying.label, carrying.target, changelog)
    left_out = left_behind(candidate, findings)
    return replace(
        view,
        branch=stacking.branch,
        method=Method.REPLAY,
        carried_from=carrying.old_branch,
        resolve_command=_resolve_command(stacking),
        patches=candidate.patches,
        notes=(*view.notes, *([f"It leaves out {left_out}."] if left_out else [])),
    )
