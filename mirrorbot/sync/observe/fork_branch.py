"""Reads a fork's branch: what it has of upstream, and what became of the last proposal."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mirrorbot.forges.protocol import PullRequest
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.repository import Commit, Repository
from mirrorbot.merging.merger import Merge, Merger
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.stored.aliases import read_aliases
from mirrorbot.sync.stored.markers import BACKUP_PREFIX, Marker, Markers, proposal_branch
from mirrorbot.sync.stored.provenance import tracked_within, view_of


@dataclass(frozen=True)
class Landing:
    upstream: str
    after: str
    before: str | None
    """None when a person landed it in a way that does not show where it began."""
    upstream_before: str | None

    def as_markers(self) -> dict[Marker, str | None]:
        return {
            Marker.SYNCED: self.upstream,
            Marker.AFTER: self.after,
            Marker.BEFORE: self.before,
            Marker.SYNCED_BEFORE: self.upstream_before,
        }


@dataclass(frozen=True)
class ForkBranch:
    name: str
    tip: str
    view: str
    """The tip, with whatever upstream work was squashed or rebased into it as ancestors."""
    markers: Markers
    proposal_tip: str | None = None
    pull_requests: tuple[PullRequest, ...] = ()
    landing: Landing | None = None
    """The latest sync that is still in the branch, whoever landed it."""
    landed_head: str | None = None
    """The proposal commit that a person landed since the markers were written."""
    backups: Mapping[str, str] = field(default_factory=dict)
    """The backup ref of each commit that has one."""
    followed: tuple[str, ...] = ()
    """The commits of the `followed` markers, but for any that upstream has lost."""
    exists: bool = True
    """False for a branch that landing creates. Its tip is then the commit that it starts from."""

    @property
    def proposal(self) -> str:
        """The name of the proposal's branch."""
        return proposal_branch(self.markers.branch)

    @property
    def open_pull_request(self) -> PullRequest | None:
        return next((each for each in self.pull_requests if each.state == "open"), None)


def observe_branch(connection: Connection, branch: str, sources: Sequence[str]) -> ForkBranch:
    """Read the fork's branch, its markers and its proposal.

    `sources` are upstream's commits, as far as the caller knows them.
    """
    cache, fork = connection.cache, connection.fork
    fork.require_branch(branch)
    branch_ref, proposal_ref = f"refs/heads/{branch}", f"refs/heads/{proposal_branch(branch)}"
    refs = fork.fetch([branch_ref, proposal_ref, *Markers.names(branch, fork.listing.refs)])
    if any(fork.listing.refs[name] != sha for name, sha in refs.items()):
        # Half of another run's push would make its proposal look like a person's.
        raise RemoteMoved(f"{branch} or its proposal kept moving; run again.")
    tip, markers = refs[branch_ref], _read_markers(connection, branch, refs)
    if sources:
        fork.transport.fetch_files(list(refs.values()), sources)
    forge = fork.endpoint.forge if connection.mirror.pull_request else None
    pull_requests = tuple(forge.pull_requests(proposal_branch(branch), branch)) if forge else ()

    landing = _recorded_landing(cache, tip, markers)
    recorded = [landing.upstream] if landing else []
    sources = [*sources, *filter(None, (markers[Marker.PROPOSED], markers[Marker.SYNCED]))]
    view = view_of(cache, tip, [*recorded, *tracked_within(cache, tip, sources)])
    fork_branch = ForkBranch(
        branch,
        tip,
        view,
        markers,
        refs.get(proposal_ref),
        pull_requests,
        landing,
        backups={sha: n for n, sha in fork.listing.refs.items() if n.startswith(BACKUP_PREFIX)},
        followed=tuple(filter(cache.resolve, markers.followed.values())),
    )
    return _with_persons_landing(connection, fork_branch, sources)


def upstream_in(cache: Repository, head: str, sources: Sequence[str]) -> str | None:
    """The newest upstream commit that a proposal holds."""
    view = view_of(cache, head, tracked_within(cache, head, sources))
    newest = None
    for source in sources:
        for base in cache.merge_bases(view, source):
            if newest is None or cache.count(base, f"^{newest}") > cache.count(newest, f"^{base}"):
                newest = base
    return newest


def merge_proposal(cache: Repository, tip: str, view: str, head: str, upstream: str) -> Merge:
    """A proposal built on the fork has the right base already; upstream's commit needs the view."""
    return Merger(cache).merge(tip if is_built_on_fork(cache, tip, head, upstream) else view, head)


def is_built_on_fork(cache: Repository, tip: str, head: str, upstream: str) -> bool:
    return any(not cache.contains(upstream, base) for base in cache.merge_bases(tip, head))


def _read_markers(connection: Connection, branch: str, refs: Mapping[str, str]) -> Markers:
    cache = connection.cache
    aliases = read_aliases(cache, refs.values())
    if aliases and cache.lacking(list(aliases)) and connection.has_upstream:
        connection.upstream.fetch_branches_and_tags()
    return Markers(
        branch, refs, aliases, frozenset(cache.lacking(list(aliases)) if aliases else ())
    )


def _recorded_landing(cache: Repository, tip: str, markers: Markers) -> Landing | None:
    upstream, after = markers[Marker.SYNCED], markers[Marker.AFTER]
    if upstream and after and cache.contains(tip, after):
        return Landing(upstream, after, markers[Marker.BEFORE], markers[Marker.SYNCED_BEFORE])
    return None


def _with_persons_landing(
    connection: Connection, fork_branch: ForkBranch, sources: Sequence[str]
) -> ForkBranch:
    cache, onto = connection.cache, fork_branch.markers[Marker.ONTO]
    if not onto or onto == fork_branch.tip:
        return fork_branch
    since = cache.commits("--first-parent", "--reverse", fork_branch.tip, f"^{onto}")
    had = [fork_branch.landing.upstream] if fork_branch.landing else []
    had += tracked_within(cache, onto, sources)
    for head in _proposal_heads(connection, fork_branch, since):
        upstream = upstream_in(cache, head, sources)
        if not upstream or cache.contains(view_of(cache, onto, had), upstream):
            continue
        if arrival := _arrival(cache, onto, since, head, upstream, had):
            earlier = cache.merge_bases(view_of(cache, onto, had), upstream)
            before = _tip_before(cache, arrival, head, onto)
            return replace(
                fork_branch,
                view=view_of(cache, fork_branch.view, [upstream]),
                landing=Landing(upstream, arrival.sha, before, next(iter(earlier), None)),
                landed_head=head,
            )
    return fork_branch


def _proposal_heads(
    connection: Connection, fork_branch: ForkBranch, since: list[Commit]
) -> list[str]:
    heads = [fork_branch.proposal_tip, fork_branch.markers[Marker.PUSHED]]
    recent = {commit.sha for commit in since}
    for pull_request in fork_branch.pull_requests:
        if pull_request.state == "merged" and pull_request.merge_commit in recent:
            heads.insert(1, _merged_head(connection, pull_request, heads))
    return [head for head in dict.fromkeys(heads) if head]


def _merged_head(
    connection: Connection, pull_request: PullRequest, known: Sequence[str | None]
) -> str | None:
    """The branch may have been deleted or moved on since; the forge keeps what was merged."""
    if pull_request.head_commit in known:
        return pull_request.head_commit
    ref, fork = f"refs/pull/{pull_request.number}/head", connection.fork
    try:
        return fork.transport.fetch(fork.listing, [ref])[ref]
    except RemoteMoved:  # The forge has no such ref.
        return connection.cache.resolve(pull_request.head_commit)


def _arrival(
    cache: Repository, onto: str, since: list[Commit], head: str, upstream: str, had: Sequence[str]
) -> Commit | None:
    """The first commit that holds all of the proposal.

    The evidence is content, never the forge's word or a marker: believing wrongly that
    upstream's changes have arrived would skip them for good.
    """
    if since and cache.contains(since[-1].sha, head):
        return since[bisect_left(since, True, key=lambda c: cache.contains(c.sha, head))]

    def compared_with(commit: Commit) -> tuple[set[str], set[str]]:
        """The paths in which it lacks the proposal, and those of them that conflict."""
        merged = merge_proposal(cache, commit.sha, view_of(cache, commit.sha, had), head, upstream)
        return {*cache.changes(commit.tree, merged.tree), *merged.conflicts}, {*merged.conflicts}

    touched = cache.paths_by_commit(since)
    if not compared_with(cache.commit(onto))[0]:
        # Any commit holds a proposal that changes no file, but only an empty one is its squash.
        return next((c for c in since if not touched[c.sha] and not compared_with(c)[0]), None)
    lacking: set[str] | None = None
    for commit in since:
        # The proposal cannot have arrived in a commit that touches nothing that was lacking.
        if lacking is not None and not lacking & touched[commit.sha]:
            continue
        lacking, conflicts = compared_with(commit)
        # `git merge --squash` lists the commits, which vouches for conflicts resolved by hand.
        vouched = f"\ncommit {head}\n" in commit.message and lacking <= conflicts
        if vouched or not lacking:
            return commit
    return None


def _tip_before(cache: Repository, arrival: Commit, head: str, onto: str) -> str | None:
    if arrival.sha == head:
        return onto
    if len(arrival.parents) > 1 or arrival.parents == (onto,):
        return arrival.parents[0]
    return None
