"""Tells people's work in a fork from what the bot put there."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from mirrorbot.batching import batches
from mirrorbot.git.repository import BOT_EMAIL, Commit, Repository
from mirrorbot.git.trees import PathFilter
from mirrorbot.merging.merger import Merger
from mirrorbot.sync.stack.lines import FileChanges, file_changes
from mirrorbot.sync.stored.provenance import (
    carries_upstream,
    is_keeping_commit,
    is_tracked_path,
    named_upstream,
    tracked_within,
    view_of,
)


@dataclass(frozen=True)
class ForkWork:
    """The branch's commits that never were upstream's, oldest first."""

    own: Sequence[Commit]
    carriers: Sequence[Commit]
    """The merges, squashes and copies that brought upstream's work in."""
    count: int
    """Of the own commits, or 1 if a person's only work is a fix squashed into a carrier."""


def keep_filter(globs: Sequence[str]) -> PathFilter | None:
    return GitIgnoreSpec.from_lines(globs).match_file if globs else None


def fork_work(
    cache: Repository, tip: str, view: str, upstreams: Sequence[str], keep: Sequence[str]
) -> ForkWork:
    commits = cache.commits("--reverse", "--topo-order", tip, "--not", *upstreams)
    claimed = [commit for commit in commits if carries_upstream(commit)]
    genuine = {commit.sha for commit in claimed} - _with_own_changes(cache, claimed)
    own = [commit for commit in commits if commit.sha not in genuine]
    carriers = [commit for commit in claimed if commit.sha in genuine]
    if own or not carriers:
        return ForkWork(own, carriers, len(own))
    kept = keep_filter(keep)
    is_copy = any(
        all(is_tracked_path(path) or (kept and kept(path)) for path in cache.changes(base, tip))
        for upstream in dict.fromkeys(upstreams)
        for base in cache.merge_bases(view, upstream)
    )
    return ForkWork(own, carriers, 0 if is_copy else 1)


def made_by_bot(cache: Repository, head: str, known: Sequence[str]) -> bool:
    """Whether all that `head` adds to the known commits is surely the bot's.

    A configured committer's address may be a person's too, so only the bot's own one counts.
    """
    return all(c.committer_email == BOT_EMAIL for c in cache.commits(head, "--not", *known))


def _with_own_changes(cache: Repository, claimed: Sequence[Commit]) -> set[str]:
    """The commits that quote the bot's trailer, but change what upstream did not change so.

    This runs at every sync, so it compares files and not lines. An edit hidden in a file that
    both sides changed shows when a replay or an undo compares its result with a merge.
    """
    named = {commit.sha: named_upstream(commit) for commit in claimed}
    wanted = sorted({sha for shas in named.values() for sha in shas})
    known = {
        commit.sha: commit
        for batch in batches(wanted)
        for commit in cache.commits("--no-walk", "--ignore-missing", *batch)
    }
    ranges: dict[str, tuple[str, str]] = {}
    earlier, unfounded = None, set()
    for commit in claimed:
        sources = [known[sha] for sha in named[commit.sha] if sha in known]
        is_copy = len(commit.parents) == 1 and commit.identity in (s.identity for s in sources)
        if not sources and commit.committer_email != BOT_EMAIL:
            unfounded.add(commit.sha)
        if not sources or not commit.parents or is_copy or is_keeping_commit(commit):
            continue
        source = max(sources, key=lambda each: each.time).sha
        if len(commit.parents) == 1:
            since = earlier or next(iter(cache.merge_bases(commit.parents[0], source)), None)
            ranges |= {commit.sha: (since, source)} if since else {}
        earlier = source
    ours = file_changes(cache, [(cache.commit(sha).parents[0], sha) for sha in ranges])
    theirs = file_changes(cache, list(ranges.values()))
    return unfounded | {
        sha
        for sha, changed, upstreams in zip(ranges, ours, theirs, strict=True)
        if (odd := _unexplained(changed, upstreams))
        and not _came_from_upstream(cache, cache.commit(sha), *ranges[sha], odd)
    }


def _unexplained(ours: FileChanges, upstreams: FileChanges) -> set[str]:
    """The paths that upstream left alone, or changed from the same version to another one."""
    return {
        path
        for path, (old, new) in ours.items()
        if not is_tracked_path(path)
        and (path not in upstreams or (upstreams[path][0] == old and upstreams[path][1] != new))
    }


def _came_from_upstream(
    cache: Repository, commit: Commit, since: str, source: str, paths: set[str]
) -> bool:
    """Whether merging `source` makes the commit's changes to these paths, as after a rename."""
    parent = commit.parents[0]
    view = view_of(cache, parent, [since, *tracked_within(cache, parent, [source])])
    if not cache.merge_bases(view, source):
        return False
    merged = Merger(cache).merge(view, source)
    differing = cache.changes(merged.tree, commit.tree).keys() - merged.conflicts.keys()
    return paths.isdisjoint(differing)
