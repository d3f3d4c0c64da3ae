"""Takes a proposal that is no sync through the same gate: a backport, or a new release branch."""

from dataclasses import dataclass, replace

from mirrorbot.changelog.model import Changelog
from mirrorbot.merging.conflict_markers import added_conflict_markers
from mirrorbot.merging.merge import Owner
from mirrorbot.render.proposals import render_proposal
from mirrorbot.render.views import ProposalView
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Method
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.build.builder import Build
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.methods import METHODS
from mirrorbot.sync.build.ranges import Range
from mirrorbot.sync.build.upload import upload_for
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.describe.description import Description, Findings
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.observation import Observation, ProposalHolds
from mirrorbot.sync.observe.ownership import ForkWork
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.progress.choice import Choice
from mirrorbot.sync.proposal import carry_out
from mirrorbot.sync.report import report
from mirrorbot.sync.stored.body import room_in
from mirrorbot.sync.stored.markers import Marker, Markers, proposal_branch
from mirrorbot.sync.stored.state import State, read_state


@dataclass(frozen=True)
class SideProposal:
    fork_branch: ForkBranch
    """The branch that it is to land on, with the proposal's own markers."""
    candidate: Candidate
    stands_on: str
    """The newest upstream commit in its history."""
    findings: Findings
    view: ProposalView | None
    """None if it has no pull request."""
    lands_by_itself: bool = False


def observe_proposal(
    connection: Connection, key: str, base: str, tip: str, *, on_forge: bool
) -> ForkBranch:
    """The branch `base`, with the proposal and the markers that are filed under `key`."""
    fork, proposal_ref = connection.fork, f"refs/heads/{proposal_branch(key)}"
    refs = fork.fetch([proposal_ref, *Markers.names(key, fork.listing.refs)])
    forge = fork.endpoint.forge if on_forge else None
    pull_requests = tuple(forge.pull_requests(proposal_branch(key), base)) if forge else ()
    return ForkBranch(base, tip, tip, Markers(key, refs), refs.get(proposal_ref), pull_requests)


def persons_head(fork_branch: ForkBranch) -> str | None:
    """The proposal's tip, if it is not what the bot put there."""
    head = fork_branch.proposal_tip
    return None if head == fork_branch.markers[Marker.PUSHED] else head


def uses_pull_requests(connection: Connection) -> bool:
    return bool(connection.mirror.pull_request and connection.fork.endpoint.forge)


def standing_if_equal(
    connection: Connection, fork_branch: ForkBranch, built: str, base: str
) -> str:
    """The standing proposal, if it is `built` but for signatures, which differ every time."""
    cache, head = connection.cache, fork_branch.proposal_tip
    if not head or head == built or not connection.mirror.signing_key:
        return built
    old, new = ([(c.tree, c.message) for c in cache.commits(t, f"^{base}")] for t in (head, built))
    return head if old == new else built


def basic_view(
    connection: Connection,
    fork_branch: ForkBranch,
    findings: Findings,
    source: str,
    commit: str,
    changelog: Changelog,
) -> ProposalView:
    fork, upstream = connection.fork.endpoint, connection.upstream.endpoint
    by_person = "Someone has pushed to this branch, so the bot no longer moves it."
    return ProposalView(
        fork=fork.name,
        branch=fork_branch.name,
        proposal_branch=fork_branch.proposal,
        upstream=upstream.name,
        upstream_owner=upstream.owner,
        upstream_branch=source,
        upstream_commit=commit,
        method=Method.NONE,
        changelog=changelog,
        upstream_web_url=upstream.web_url,
        fork_web_url=fork.web_url,
        conflicts=findings.conflicts,
        at_risk=findings.at_risk,
        kept_paths=findings.kept_paths,
        notes=(*([by_person] if persons_head(fork_branch) else []), *findings.backport_warnings),
    )


def put_up(writer: Writer, blank: SyncResult, proposal: SideProposal) -> SyncResult:
    """Push the proposal, open its pull request, ask the gate, and land it if that is allowed."""
    connection, fork_branch, candidate = writer.connection, proposal.fork_branch, proposal.candidate
    cache, context, target = connection.cache, connection.context, proposal.stands_on
    theirs = persons_head(fork_branch)
    seen = Observation(
        connection.mirror.model_copy(update={"bisect": False, "to": None}),
        context.consent,
        context.clock(),
        fork_branch,
        blank.upstream_branch or "",
        upstream_tip=target,
        wanted=target,
        method=Method.MERGE if proposal.lands_by_itself else Method.NONE,
        uses_pull_requests=proposal.view is not None,
        proposal_holds=ProposalHolds.PERSONS_WORK if theirs else ProposalHolds.BOTS_WORK,
        state=read_state(cache, fork_branch.markers[Marker.STATE]),
    )
    count = max(cache.count(candidate.commit, f"^{fork_branch.view}"), 1)
    marked = added_conflict_markers(cache, theirs, [fork_branch.tip, target]) if theirs else ()
    build = Build(
        Range(target, ForkWork((), (), 0), new_commits=count),
        METHODS[seen.method],
        proposal.lands_by_itself,
        candidate,
        title=f"Merge {fork_branch.proposal}",
        message=committer_for(connection).with_trailers("").strip(),
        contains_tip=cache.contains(candidate.commit, fork_branch.tip),
        files_with_markers=tuple(marked),
    )
    description = Description(proposal.findings, _text(connection, proposal))
    sync = Sync(seen, build, State(), description, upload_for(connection, seen, build))
    result = report(writer, sync, carry_out(writer, sync, Choice(build, State())), blank)
    # How far the branch is behind upstream is a sync's business.
    return replace(
        result, merged_before=(), merged_after=(), behind=None, behind_since=None, news=""
    )


def _text(connection: Connection, proposal: SideProposal) -> tuple[str, str] | None:
    if not proposal.view:
        return None
    pull_request = proposal.fork_branch.open_pull_request
    room = room_in(pull_request.body if pull_request else "")
    return render_proposal(proposal.view, room=room, templates=connection.context.config.templates)


@dataclass(frozen=True)
class Picks:
    """Commits that a person has to put onto another, for `resolve` to lay out."""

    proposal: str
    """The branch to push the result to."""
    proposal_tip: str | None
    source: str
    """A commit whose history holds the commits."""
    onto: str
    commits: tuple[str, ...]
    """Oldest first. The first one conflicts."""
    findings: Findings
    owner: Owner
    """Whose commits they are."""
