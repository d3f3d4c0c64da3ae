"""Lists the patches that a fork carries, and how each stands with upstream."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.git.committing import Committer
from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.git.trees import take_paths, with_parents
from mirrorbot.merging.merger import Merger
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.build.taken import find_twins, held_since
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.bases import work_on_any_release
from mirrorbot.sync.observe.fork_branch import ForkBranch, observe_branch
from mirrorbot.sync.observe.ownership import ForkWork, keep_filter
from mirrorbot.sync.operations.lookup import require_related, the_branch
from mirrorbot.sync.stack.backported import past_backports
from mirrorbot.sync.stack.carried import live_patches
from mirrorbot.sync.stack.content import lacks
from mirrorbot.sync.stack.lines import lines_by_commit
from mirrorbot.sync.stack.picking import Stack, restack
from mirrorbot.sync.stack.twins import Twin, backports

RUNS_READ = 2000
_MERGES_REDONE = 30
_FILES_NAMED = 10


@dataclass(frozen=True)
class Patch:
    commit: str
    title: str
    author: str
    authored_at: int
    """In epoch seconds."""
    files: tuple[str, ...]
    status: Literal["carried", "taken", "differs"]
    upstream_commit: str | None
    """Upstream's version of it, where that is known."""
    conflicts: tuple[str, ...]
    """The paths at which it would stop on upstream's tip."""


@dataclass(frozen=True)
class CostlyFile:
    path: str
    conflicts: int
    """The number of past syncs in which it conflicted."""
    patches: tuple[str, ...]
    """The commits of the listed patches that change it."""


@dataclass(frozen=True)
class PatchList:
    mirror: str
    branch: str
    upstream_commit: str
    patches: tuple[Patch, ...]
    """Oldest first."""
    costly_files: tuple[CostlyFile, ...]


def list_patches(
    mirror: Mirror, context: SyncContext, past_results: Iterable[SyncResult] = ()
) -> PatchList:
    """List the patches of the mirror's branch. `past_results` are its recorded runs."""
    with connect(mirror, context) as connection:
        branch, source = the_branch(connection)
        tip = connection.upstream.fetch_branch(source)
        fork_branch = observe_branch(connection, branch, [tip])
        require_related(connection, fork_branch, tip)
        work = work_on_any_release(connection, fork_branch, tip)
        patches = _describe(connection, fork_branch, work, tip)
        past = [result for result in past_results if result.branch == branch]
        costly = _costly_files(connection, work, patches, past)
        return PatchList(mirror.name, branch, tip, patches, costly)


def _describe(
    connection: Connection, fork_branch: ForkBranch, work: ForkWork, tip: str
) -> tuple[Patch, ...]:
    cache, mirror = connection.cache, connection.mirror
    patches = _without_repeats(cache, live_patches(cache, fork_branch.tip, work.own))
    if not patches:
        return ()
    # A fork that merges has older patches than its merge base, and upstream may have those too.
    bottom = patches[0].parents[:1] or (fork_branch.view,)
    base = (cache.merge_bases(bottom[0], tip) or cache.merge_bases(fork_branch.view, tip))[0]
    since = Divergence(cache, base, tip, patches)
    twins = _namesakes(since, patches) | find_twins(since, patches, mirror.changelog.origin_labels)
    taken, tree = held_since(cache, patches, base, tip, twins), cache.commit(tip).tree
    rest = [patch for patch in patches if patch.sha not in taken]
    dropped = taken | backports(cache, rest, twins, tree)
    stops, also_taken = _stops(connection, fork_branch, patches, dropped, tip)
    taken |= also_taken - dropped
    # A backport is upstream's own work again once a sync has brought its original.
    arrived = {
        sha for sha in dropped - taken if cache.contains(fork_branch.view, twins[sha].commit.sha)
    }
    patches = [patch for patch in patches if patch.sha not in arrived]
    taken |= dropped  # As in a replay, also where upstream has edited a backport's lines since.
    authors = _authors(cache, patches)

    def describe(patch: Commit) -> Patch:
        twin = twins.get(patch.sha)
        if twin and patch.sha not in taken and lacks(cache, tree, twin.commit):
            twin = None  # Upstream has backed it out.
        return Patch(
            patch.sha,
            patch.title,
            authors[patch.sha],
            int(patch.authorship.rpartition(" ")[2] or 0),
            tuple(map(displayable, sorted(since.paths[patch.sha]))),
            "taken" if patch.sha in taken else "differs" if twin else "carried",
            twin.commit.sha if twin else None,
            tuple(map(displayable, sorted(stops.get(patch.sha, ())))),
        )

    return tuple(map(describe, patches))


def _without_repeats(cache: Repository, patches: Sequence[Commit]) -> list[Commit]:
    """Of a commit that came in on two branches, only the newer copy."""
    counts = Counter(patch.identity for patch in patches)
    lines = lines_by_commit(cache, [patch for patch in patches if counts[patch.identity] > 1])
    repeats = {
        one
        for at, one in enumerate(lines)
        for other in list(lines)[at + 1 :]
        if lines[one] == lines[other] and not cache.contains(other, one)
    }
    return [patch for patch in patches if patch.sha not in repeats]


def _namesakes(since: Divergence, patches: Sequence[Commit]) -> dict[str, Twin]:
    """Upstream's commits with a patch's title, and with its author or some of its lines too."""
    titled = {identify(patch.message).title or patch.title: patch for patch in patches}
    pairs = [
        (patch, commit)
        for commit in since.new
        for title, patch in titled.items()
        if title in commit.title
        and since.paths[patch.sha] & since.paths.get(commit.sha, set())
        and title in (commit.title, identify(commit.message).title)
    ]
    lines = lines_by_commit(since.cache, list({c.sha: c for pair in pairs for c in pair}.values()))
    return {
        patch.sha: Twin(commit, "title")
        for patch, commit in pairs
        if patch.authorship.rpartition(" ")[0] == commit.authorship.rpartition(" ")[0]
        or lines[patch.sha].touched & lines[commit.sha].touched
    }


def _stops(
    connection: Connection,
    fork_branch: ForkBranch,
    patches: Sequence[Commit],
    dropped: set[str],
    tip: str,
) -> tuple[Mapping[str, Iterable[str]], set[str]]:
    """Replay the patches for their conflicts, and for those that turn out to be upstream's.

    Where syncs have been merged over a patch, its old conflicts are settled. It stops only
    where the next merge would.
    """
    cache, view = connection.cache, fork_branch.view
    kept = keep_filter(connection.mirror.keep)
    base = cache.merge_bases(view, tip)[0]
    on_top = set(cache.shas("--ancestry-path", fork_branch.tip, f"^{base}"))
    older = [patch for patch in patches if patch.sha not in on_top]
    stops: dict[str, Iterable[str]] = {}
    if older and (conflicts := Merger(cache, kept).merge(view, tip).conflicts):
        for conflict in Divergence(cache, view, tip, older).explain(conflicts):
            for each in conflict.fork_commits:
                stops[each.commit] = [*stops.get(each.commit, ()), conflict.path]
    # Later patches may edit the lines of older ones, which therefore go first.
    paths = cache.paths_by_commit(patches)
    needed = set().union(*(paths[patch.sha] for patch in patches if patch.sha in on_top))
    tried = [p for p in patches if p.sha in on_top or p.sha in stops or paths[p.sha] & needed]
    onto = with_parents(cache, take_paths(cache, cache.commit(tip).tree, base, kept), [tip])
    stack = Stack(Merger(cache), Committer(cache), onto)
    taken = restack(stack, tried, dropped)
    return {
        sha: [path for path in picked.conflicts if sha in on_top or path in stops.get(sha, ())]
        for sha, picked in stack.picks.items()
    }, taken


def _authors(cache: Repository, patches: Sequence[Commit]) -> dict[str, str]:
    asked = "".join(f"{patch.sha}\n" for patch in patches).encode()
    options = ("--no-walk", "--no-commit-header", "--format=%H %an", "--stdin")
    lines = cache.output("rev-list", *options, stdin=asked).decode(errors="replace").split("\n")
    return {sha: name for sha, _, name in (line.partition(" ") for line in lines)}


def _costly_files(
    connection: Connection, work: ForkWork, patches: Sequence[Patch], past: Sequence[SyncResult]
) -> tuple[CostlyFile, ...]:
    """Count each file's conflicts in the recorded runs, and in the branch's last merges.

    A sync is known by the upstream commits that it began from, so that one which stood for
    many runs and was then merged counts once.
    """
    cache = connection.cache
    seen = {(c.path, frozenset(result.merged_before)) for result in past for c in result.conflicts}
    branch = {commit.sha: commit for commit in (*work.own, *work.carriers)}
    merges = [c for c in branch.values() if len(c.parents) == 2 and c.parents[1] not in branch]
    for merge in sorted(merges, key=lambda commit: commit.time)[-_MERGES_REDONE:]:
        if merge.parents[0] in branch and (bases := cache.merge_bases(*merge.parents)):
            sides = past_backports(cache, *merge.parents)
            merged = Merger(cache, keep_filter(connection.mirror.keep)).merge(*sides)
            seen |= {(displayable(path), frozenset(bases)) for path in merged.conflicts}
    counts = Counter(sorted(path for path, _ in seen))
    return tuple(
        CostlyFile(path, count, tuple(patch.commit for patch in patches if path in patch.files))
        for path, count in counts.most_common(_FILES_NAMED)
    )
