"""Copies a backport's commits onto the fork's branch."""

from collections.abc import Sequence
from dataclasses import replace

from mirrorbot.git.repository import Commit, displayable
from mirrorbot.merging.merger import Merger
from mirrorbot.results import CommitTitle, Conflict
from mirrorbot.sync.backports.needs import PrerequisiteSearch, Series
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.describe.description import Findings
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.side_proposal import persons_head, standing_if_equal
from mirrorbot.sync.stack.content import holds
from mirrorbot.sync.stack.picking import Stack
from mirrorbot.sync.stack.twins import uncopied
from mirrorbot.sync.stored.provenance import backport_trailers

KEY_PREFIX = "backport-"


def key_of(commit: str, branch: str) -> str:
    """What a backport's proposal and markers are named after, in place of a branch."""
    return f"{KEY_PREFIX}{commit[:10]}/{branch}"


def build_backport(
    connection: Connection, search: PrerequisiteSearch, series: Series, proposal: ForkBranch
) -> Candidate:
    """The copies on the branch's tip, or what a person has made of them.

    If they conflict, the proposal is the copies on an upstream commit that the fork has, where
    they do apply. A forge then shows the conflict, and cannot merge half of the change.
    """
    cache, tip = connection.cache, proposal.tip
    if head := persons_head(proposal):
        merged = Merger(cache).merge(tip, head)
        if merged.conflicts:
            return Candidate(head, conflicts=merged.conflicts, stops=merged.stops)
        return Candidate(head, cache.write_commit(merged.tree, [tip, head], "Merge\n"))
    resolver = resolver_for(connection, search.fork_branch, series.commits[-1].sha)
    stack = _copied(connection, search, series.commits, tip, Merger(cache, resolver=resolver))
    if stack.stopped_at:
        apart = _copied(connection, search, series.on_base, series.base, Merger(cache))
        head = standing_if_equal(connection, proposal, apart.head, series.base)
        return Candidate(head, conflicts=stack.conflicts, stops=stack.stops)
    head = standing_if_equal(connection, proposal, stack.head, tip)
    return Candidate(head, head, stops=stack.stops)


def left_out_by_person(
    search: PrerequisiteSearch, series: Series, proposal: ForkBranch
) -> list[Commit]:
    """The change's own commits of which a person's version of the proposal shows no sign."""
    if not (head := persons_head(proposal)):
        return []
    cache, change = search.cache, [c for c in series.commits if c.sha not in series.needed]
    made = cache.commits(head, f"^{series.base}")
    lacking = uncopied(cache, change, made, search.origin_labels)
    tree = cache.commit(head).tree
    return [c for c in lacking if not holds(cache, tree, search.stripped(c))]


def _copied(
    connection: Connection,
    search: PrerequisiteSearch,
    commits: Sequence[Commit],
    onto: str,
    merger: Merger,
) -> Stack:
    stack = Stack(merger, committer_for(connection), onto, owner="upstream")
    for commit in commits:
        stack.pick(commit, backport_trailers(commit.sha), stand_in=search.stripped(commit))
    return stack


def findings_of(search: PrerequisiteSearch, series: Series, candidate: Candidate) -> Findings:
    cache = search.cache
    skipped = {
        path
        for commit in series.commits
        for path in cache.changes(search.stripped(commit).tree, commit.tree)
    }
    conflicts = explained(search, series.commits, series.base, candidate)
    return Findings(conflicts, kept_paths=tuple(map(displayable, sorted(skipped))))


def explained(
    search: PrerequisiteSearch, commits: Sequence[Commit], base: str, candidate: Candidate
) -> tuple[Conflict, ...]:
    """Each conflict, with the backported commits and the fork's that touched the file."""
    if not candidate.stops:
        return ()
    cache, fork_branch = search.cache, search.fork_branch
    own = cache.commits("--reverse", "--topo-order", fork_branch.tip, f"^{base}")
    divergence = Divergence(cache, fork_branch.view, commits[-1].sha, own)
    paths = cache.paths_by_commit(commits)
    kinds = {path: stop.kind for path, stop in candidate.stops.items()}
    return tuple(
        replace(
            candidate.stops[path],
            fork_commits=conflict.fork_commits,
            earlier_paths=conflict.earlier_paths,
            upstream_commits=tuple(
                CommitTitle(commit.sha, commit.title)
                for commit in reversed(commits)
                if paths[commit.sha] & {path, *conflict.earlier_paths}
            ),
        )
        for path, conflict in zip(sorted(kinds), divergence.explain(kinds), strict=True)
    )
