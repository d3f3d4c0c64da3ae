"""Sets of commits in one upstream's history, and the changelog of any such set."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import Area, Changelog, ChangelogOptions, FoldedGroup
from mirrorbot.changelog.selection import within_areas
from mirrorbot.changelog.summary import summarise
from mirrorbot.git.repository import Repository
from mirrorbot.render.digests import abbreviated, commits_of
from mirrorbot.settings.model import Mirror
from mirrorbot.store.records import Position, Tips
from mirrorbot.sync.arrivals import read_from_cache, upstream_history
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.stack.backported import copies_of
from mirrorbot.sync.stack.carried import reverted
from mirrorbot.sync.stored.provenance import (
    backport_trailers,
    carries_upstream,
    tracked_within,
    view_of,
)

Commits = frozenset[str]

_DAY = 24 * 3600


class Upstream:
    """Remembers each answer, since most forks of a fleet stand at the same few commits."""

    def __init__(self, cache: Repository, commits: Iterable[str]) -> None:
        """Any of `commits` may be gone, after a rewrite, and is then treated as never seen."""
        self.cache = cache
        self._gone = set(cache.lacking(sorted(set(commits))))
        self._ranges: dict[tuple[Commits, Commits], Commits] = {}
        self._parents: dict[str, list[str]] = {}
        self._starts: dict[tuple[Tips, float], Tips] = {}

    def has(self, commits: Iterable[str]) -> bool:
        return self._gone.isdisjoint(commits)

    def between(self, tips: Iterable[str], known: Iterable[str] = ()) -> Commits:
        """The commits that `tips` reach and `known` do not."""
        known = frozenset(known) - self._gone
        tips = frozenset(tips) - self._gone - known
        if tips and (tips, known) not in self._ranges:
            revisions = "\n".join([*tips, *(f"^{commit}" for commit in known)]).encode()
            # In any other order git goes by dates, and wrong ones make it list old history.
            listed = self.cache.text(
                "rev-list", "--topo-order", "--parents", "--stdin", stdin=revisions
            )
            graph = {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
            self._parents |= graph
            self._ranges[tips, known] = frozenset(graph)
        return self._ranges.get((tips, known), frozenset())

    def tips_at(self, tips: Tips, moment: float, now: float) -> Tips:
        """Where the branch stood at that moment, going by the dates of its first parents.

        Whatever came after a commit of the span is in it too, so no wrong date hides a commit.
        """
        if (tips, moment) not in self._starts:
            dates = (
                f"--since-as-filter=@{max(int(moment), 1)} +0000",
                f"--min-age={int(now) + _DAY}",
            )
            starts = []
            for tip in tips:
                listed = self.cache.text("rev-list", "--first-parent", "--parents", *dates, tip)
                starts += listed.splitlines()[-1].split()[1:2] if listed else [tip]
            self._starts[tips, moment] = tuple(starts)
        return self._starts[tips, moment]

    def merged_at(self, position: Position, moment: float, now: float) -> Tips:
        """What the fork held at that moment, going by its own dates. Empty if they cannot tell."""
        tip = position.fork_tip
        if tip is None or not self.has([tip]):
            return ()
        then = self.tips_at((tip,), moment, now)
        if not self.between(position.merged, [tip]):
            return then
        # Squashes and rebases keep upstream's commits out of the history, and name them in a file.
        tracked = [c for at in then for c in tracked_within(self.cache, at, position.merged)]
        is_first_sync = then and not tracked and tracked_within(self.cache, tip, position.merged)
        return (*then, *tracked) if tracked or is_first_sync else ()

    def newest_among(self, tips: Tips, abbreviations: Collection[str]) -> Tips:
        """The latest of the branch's first parents that is one of these commits, if any is."""
        line = self.cache.shas("--first-parent", *tips)
        return next(((commit,) for commit in line if abbreviated(commit) in abbreviations), ())

    def range_around(self, commits: Commits) -> tuple[Tips, Tips]:
        """The tips and known commits of a range that holds them all, and few others."""
        parents = {parent for commit in commits for parent in self._parents[commit]}
        tips, known = tuple(sorted(commits - parents)), tuple(sorted(parents - commits))
        if not commits <= self.between(tips, known):
            # Forks at different points have left gaps between their ranges.
            base = self.cache.attempt("merge-base", "--octopus", "--all", *known)
            known = tuple(base.output.decode().split())
        return tips, known if commits <= self.between(tips, known) else ()

    def shortest_range(self, commits: Commits) -> tuple[Tips, Tips]:
        """The range around them, named by as few commits as will do."""
        tips, known = self.range_around(commits)
        if len(known) > 1:
            known = tuple(self.cache.text("merge-base", "--independent", *known).split())
        return tips, known

    def fork_before(self, commits: Commits, position: Position, *, merged: bool) -> str | None:
        """The fork without these commits, to compare them with. None for a plain copy."""
        cache, tip = self.cache, position.fork_tip
        if tip is None or tip in position.merged or not self.has([tip]):
            return None
        if not merged:
            return view_of(cache, tip, position.merged)
        # The fork as it is would "already have" them all, so put its changes on their start.
        starts = self.shortest_range(commits)[1]
        own = cache.changes(position.merged[0], tip)
        # With none of the fork's commits behind it, only its message can name their originals.
        picked = self._cherry_picked(commits, tip, position.merged)
        if not starts or not (own or picked):
            return None
        message = "\n".join(["The fork's changes\n", *map(backport_trailers, picked)])
        tree = cache.edit_tree(cache.commit(starts[0]).tree, own)
        return cache.write_commit(tree, starts[:1], message)

    def _cherry_picked(self, commits: Commits, tip: str, merged: Tips) -> list[str]:
        """Those of the commits that the fork had copied before they arrived, and not reverted."""
        own = self.cache.commits("--reverse", "--topo-order", "--no-merges", tip, "--not", *merged)
        own = [commit for commit in own if not carries_upstream(commit)]
        tips, known = self.range_around(commits)
        arrived = self.cache.commits(*tips, "--not", *known) if own else []
        copies = copies_of(self.cache, own, [commit for commit in arrived if commit.sha in commits])
        if not copies:
            return []
        undone = reverted(self.cache, own[min(map(own.index, copies.values())) :])
        return [original for original, copy in copies.items() if copy.sha not in undone]

    def changelog(
        self,
        commits: Commits,
        options: ChangelogOptions,
        areas: Sequence[str] = (),
        fork: str | None = None,
    ) -> Changelog | None:
        """The changelog of these commits, in any areas that are named. None if nothing is left."""
        if not commits:
            return None
        tips, known = self.range_around(commits)
        changelog = read_from_cache(self.cache, tips, known, options=options, fork=fork)
        if not commits_of(changelog) <= commits:
            changelog = _only_commits(changelog, commits, options, against_fork=bool(fork))
        if areas:
            changelog = within_areas(changelog, areas, options=options, against_fork=bool(fork))
        return changelog if changelog.commit_count else None


@contextmanager
def open_upstream(
    mirror: Mirror,
    context: SyncContext,
    position: Position,
    needed: Collection[str],
    optional: Iterable[str] = (),
) -> Iterator[Upstream]:
    """Lock the mirror's cache, and fetch if it lacks a `needed` commit."""
    with upstream_history(
        mirror,
        context,
        upstream=position.upstream,
        upstream_branch=position.upstream_branch,
        needed=sorted(needed),
    ) as cache:
        yield Upstream(cache, [*needed, *optional])


def changelog_of_range(
    mirror: Mirror,
    context: SyncContext,
    position: Position,
    tips: Sequence[str],
    known: Sequence[str],
) -> Changelog | None:
    """The changelog of what `tips` reach and `known` do not. None if one of them is gone."""
    with open_upstream(mirror, context, position, [*tips, *known]) as upstream:
        if not upstream.has([*tips, *known]):
            return None
        options = options_from(mirror.changelog)
        changelog = upstream.changelog(upstream.between(tips, known), options)
        return changelog or summarise(0, [], [], options=options)


def _only_commits(
    changelog: Changelog, wanted: Commits, options: ChangelogOptions, *, against_fork: bool
) -> Changelog:
    def kept(commits: list[str]) -> list[str]:
        return [commit for commit in commits if commit in wanted]

    areas: list[Area] = []
    for area in changelog.areas:
        changes = [replace(c, commits=own) for c in area.changes if (own := kept(c.commits))]
        areas += [replace(area, changes=changes)] if changes else []
    folded: list[FoldedGroup] = [
        replace(group, commits=own) for group in changelog.folded if (own := kept(group.commits))
    ]
    return summarise(
        len(commits_of(changelog) & wanted),
        areas,
        folded,
        options=options,
        against_fork=against_fork,
        unread_notes=changelog.unread_notes,
    )
