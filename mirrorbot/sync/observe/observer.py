"""Observes one branch."""

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.repository import Repository
from mirrorbot.settings.model import Method
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch, observe_branch, upstream_in
from mirrorbot.sync.observe.observation import Observation, ProposalHolds
from mirrorbot.sync.observe.ownership import made_by_bot
from mirrorbot.sync.observe.remembered import remembered_target
from mirrorbot.sync.observe.rewrites import Rewrite, find_rewrite
from mirrorbot.sync.observe.target import fetch_upstream_tip, resolve_target
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.sync.stored.state import State, read_state


def observe(connection: Connection, branch: str, upstream_branch: str) -> Observation:
    upstream_tip = fetch_upstream_tip(connection, upstream_branch)
    wanted = remembered_target(connection, branch) or resolve_target(connection, upstream_tip)
    fork_branch = observe_branch(connection, branch, list(dict.fromkeys([wanted, upstream_tip])))
    rewrite = find_rewrite(connection, fork_branch, upstream_branch, upstream_tip)
    if rewrite:
        _require_current(connection, upstream_branch, upstream_tip)
    return observe_towards(connection, fork_branch, upstream_branch, upstream_tip, wanted, rewrite)


def observe_towards(
    connection: Connection,
    fork_branch: ForkBranch,
    upstream_branch: str,
    upstream_tip: str,
    wanted: str,
    rewrite: Rewrite | None,
) -> Observation:
    """Finish an observation for a caller that knows upstream's side already."""
    cache, mirror = connection.cache, connection.mirror
    if not rewrite and not cache.merge_bases(fork_branch.view, wanted):
        raise MirrorbotError(
            f"{connection.fork.endpoint.name} and {connection.upstream.endpoint.name} have "
            "unrelated histories, with no commit in common; check the upstream and both branches, "
            "or join them once with `git merge --allow-unrelated-histories`."
        )
    follows = rewrite and rewrite.only_a_copy and mirror.follow_rewrites
    state = read_state(cache, fork_branch.markers[Marker.STATE])
    holds, proposed = _read_proposal(cache, fork_branch, wanted, state)
    marked = fork_branch.markers[Marker.PROPOSED]
    is_covered = holds is ProposalHolds.LANDED_WORK or (
        holds is ProposalHolds.BOTS_WORK
        and (
            rewrite
            or not marked
            or any(cache.contains(c, marked) for c in (wanted, fork_branch.view))
        )
    )
    return Observation(
        mirror,
        connection.context.consent,
        connection.context.clock(),
        fork_branch,
        upstream_branch,
        upstream_tip,
        wanted,
        Method.HARDRESET if follows else mirror.method,
        uses_pull_requests=bool(mirror.pull_request and connection.fork.endpoint.forge),
        rewrite=rewrite,
        proposal_holds=holds,
        proposed=proposed,
        proposal_is_covered=bool(is_covered),
        state=state,
    )


def _require_current(connection: Connection, branch: str, tip: str) -> None:
    """List upstream again: another run may have synced beyond our look, which is no rewrite."""
    connection.upstream.known_listing = None
    if connection.upstream.branches.get(branch) != tip:
        raise RemoteMoved(f"Upstream's {branch} kept moving; the next run will pick that up.")


def _read_proposal(
    cache: Repository, fork_branch: ForkBranch, wanted: str, state: State
) -> tuple[ProposalHolds, str | None]:
    """Tell whose work is on the proposal branch, and which upstream commit it holds."""
    head, markers = fork_branch.proposal_tip, fork_branch.markers
    pushed, proposed = markers[Marker.PUSHED], markers[Marker.PROPOSED]
    if not head:
        return ProposalHolds.NOTHING, None
    if cache.contains(fork_branch.tip, head):
        return ProposalHolds.LANDED_WORK, None
    if state.proposal and state.proposal.head == head:
        return ProposalHolds.BOTS_WORK, proposed if proposed == state.proposal.upstream else None
    if head == pushed:
        return ProposalHolds.BOTS_WORK, proposed
    sources = [wanted, *filter(None, [proposed])]
    # A run may have died between moving the branch and its markers, but it never moves it back.
    if made_by_bot(cache, head, [fork_branch.tip, *sources, *fork_branch.followed]) and not (
        pushed and cache.contains(pushed, head)
    ):
        return ProposalHolds.BOTS_WORK, None
    if head == fork_branch.landed_head:
        return ProposalHolds.SQUASHED_WORK, None
    return ProposalHolds.PERSONS_WORK, upstream_in(cache, head, sources)
