"""Finds the commits of a fork in which someone may have settled a conflict."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import BOT_EMAIL, Commit, Repository

REMEMBERED = 200
"""How many of the newest merges are read, and how many copied patches."""

_ORIGINALS_PER_COPY = 2
_BOTS_TRAILER = re.compile(r"(?m)^Mirrorbot-Upstream: [0-9a-f]{40}")


@dataclass(frozen=True)
class ForkHistory:
    """The tips from which a fork's history is read."""

    synced: Sequence[str]
    """Its default branch and the branches that we sync."""
    upstream: Sequence[str]
    """Nothing that these reach is the fork's."""
    others: Sequence[str] = ()
    proposals: Sequence[str] = ()
    backups: Sequence[str] = ()
    bot_emails: Collection[str] = ()
    """Besides the bot's own."""


@dataclass(frozen=True)
class Source:
    """A merge, or the copy of a patch on another base."""

    commit: str
    original: str | None
    """The patch that was copied; None for a merge."""
    last_word: str
    """The last of the commits that follow it on its own side branch, as on a proposal."""
    by_person: bool
    landed: bool
    """A synced branch has it."""
    backed_up: bool
    """A backup has it, so it may have landed in a squash or before a later replay."""
    proposed: bool

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.commit, self.original)))


def find_sources(cache: Repository, history: ForkHistory) -> list[Source]:
    """List the fork's recent merges and copied patches, newest first."""
    tips = [*history.synced, *history.others, *history.proposals, *history.backups]
    own = {c.sha: c for c in cache.commits(*dict.fromkeys(tips), "--not", *history.upstream)}
    landed, backed_up = _reached(own, history.synced), _reached(own, history.backups)
    proposed = _reached(own, history.proposals) - landed
    bots = {BOT_EMAIL, *history.bot_emails}
    followers = _followers(own, _reached(own, history.synced, first_parents=True))

    def is_bots(commit: Commit) -> bool:
        # Whoever amends the bot's commit keeps its trailer, but becomes its committer.
        unamended = commit.authorship.startswith(f"{commit.committer_email} ")
        return commit.committer_email in bots or (
            unamended and bool(_BOTS_TRAILER.search(commit.message))
        )

    def source(commit: Commit, original: str | None = None) -> Source:
        last = commit
        while last.sha in followers and not original:
            last = followers[last.sha]
        by_person = not is_bots(commit) and not _BOTS_TRAILER.search(commit.message)
        conflicts_left = (commit.sha in each for each in (landed, backed_up, proposed))
        return Source(commit.sha, original, last.sha, by_person, *conflicts_left)

    def counts(each: Source) -> bool:
        """The bot's own work teaches nothing until it has landed or someone has added to it."""
        return each.landed or not is_bots(own[each.last_word]) or not is_bots(own[each.commit])

    merges = [source(commit) for commit in own.values() if len(commit.parents) == 2]
    copies = [source(copy, original.sha) for copy, original in _copies(own.values())]
    found = [s for kind in (merges, copies) for s in [*filter(counts, kind)][:REMEMBERED]]
    order = {sha: at for at, sha in enumerate(own)}
    return sorted(found, key=lambda each: order[each.commit])


def _reached(
    own: Mapping[str, Commit], tips: Iterable[str], *, first_parents: bool = False
) -> set[str]:
    reached: set[str] = set()
    waiting = list(tips)
    while waiting:
        if (sha := waiting.pop()) in own and sha not in reached:
            reached.add(sha)
            waiting += own[sha].parents[: 1 if first_parents else None]
    return reached


def _followers(own: Mapping[str, Commit], main_lines: Collection[str]) -> dict[str, Commit]:
    """The ordinary commit that comes next after each one, off the synced branches' own lines."""
    return {
        commit.parents[0]: commit
        for commit in own.values()
        if len(commit.parents) == 1 and commit.parents[0] not in main_lines
        if commit.sha not in main_lines
    }


def _copies(commits: Iterable[Commit]) -> Iterator[tuple[Commit, Commit]]:
    """Each rebased or cherry-picked patch, with the earlier ones that it may be a copy of."""
    patches = [commit for commit in commits if len(commit.parents) == 1]
    namesakes = defaultdict(list)
    for patch in patches:
        namesakes[patch.identity].append(patch)
    for copy in patches:
        earlier = [
            other
            for other in namesakes[copy.identity]
            if other.time <= copy.time and other.parents != copy.parents
        ]
        yield from ((copy, original) for original in earlier[:_ORIGINALS_PER_COPY])
