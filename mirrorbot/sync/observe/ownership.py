"""Tells people's work in a fork from what the bot put there."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from mirrorbot.git.repository import BOT_EMAIL, Commit, Repository
from mirrorbot.git.trees import PathFilter
from mirrorbot.sync.stored.provenance import carries_upstream, is_tracked_path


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
    own = [commit for commit in commits if not carries_upstream(commit)]
    carriers = [commit for commit in commits if carries_upstream(commit)]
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
    """Whether all that `head` adds to the known commits is the bot's."""
    return all(c.committer_email == BOT_EMAIL for c in cache.commits(head, "--not", *known))
