"""Sets of commits in one upstream's history, and the changelog of any such set."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mirrorbot.changelog import read_changelog
from mirrorbot.changelog.areas import only_areas
from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import Area, Changelog, ChangelogOptions, FoldedGroup
from mirrorbot.changelog.summary import summarise
from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import with_parents
from mirrorbot.render.digests import commits_of
from mirrorbot.settings.model import Mirror
from mirrorbot.store.records import Position, Tips
from mirrorbot.sync.arrivals import upstream_history
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.stored.provenance import view_of

Commits = frozenset[str]


class Upstream:
    """Remembers each answer, since most forks of a fleet stand at the same few commits."""

    def __init__(self, cache: Repository, commits: Iterable[str]) -> None:
        """Any of `commits` may be gone, after a rewrite, and is then treated as never seen."""
        self._cache = cache
        self._gone = set(cache.lacking(sorted(set(commits))))
        self._ranges: dict[tuple[Commits, Commits, float | None], Commits] = {}
        self._parents: dict[str, list[str]] = {}

    def has(self, commits: Iterable[str]) -> bool:
        return self._gone.isdisjoint(commits)

    def between(
        self, tips: Iterable[str], known: Iterable[str] = (), *, since: float | None = None
    ) -> Commits:
        known = frozenset(known) - self._gone
        tips = frozenset(tips) - self._gone - known
        if tips and (tips, known, since) not in self._ranges:
            revisions = "\n".join([*tips, *(f"^{commit}" for commit in known)]).encode()
            newer = [] if since is None else [f"--max-age={max(int(since), 0)}"]
            listed = self._cache.text("rev-list", "--parents", *newer, "--stdin", stdin=revisions)
            graph = {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
            self._parents |= graph
            self._ranges[tips, known, since] = frozenset(graph)
        return self._ranges.get((tips, known, since), frozenset())

    def range_around(self, commits: Commits) -> tuple[Tips, Tips]:
        """The tips and known commits of a range that holds them all, and few others."""
        parents = {parent for commit in commits for parent in self._parents[commit]}
        tips, known = tuple(sorted(commits - parents)), tuple(sorted(parents - commits))
        if not commits <= self.between(tips, known):
            # Forks at different points have left gaps between their ranges.
            base = self._cache.attempt("merge-base", "--octopus", "--all", *known)
            known = tuple(base.output.decode().split())
        return tips, known if commits <= self.between(tips, known) else ()

    def as_range(self, commits: Commits) -> str | None:
        """`old..new`, if that names exactly these commits."""
        tips, known = self.range_around(commits)
        if len(tips) != 1 or self.between(tips, known) != commits:
            return None
        starts = self._newest(known)
        return f"{starts[0][:12]}..{tips[0][:12]}" if len(starts) == 1 else None

    def fork_before(self, commits: Commits, position: Position, *, merged: bool) -> str | None:
        """The fork without these commits, to compare them with. None for a plain copy."""
        cache, tip = self._cache, position.fork_tip
        if tip is None or tip in position.merged or not self.has([tip]):
            return None
        if not merged:
            return view_of(cache, tip, position.merged)
        # The fork as it is would "already have" them all, so put its changes on their start.
        starts = self._newest(self.range_around(commits)[1])
        own = cache.changes(position.merged[0], tip)
        if not starts or not own:
            return None
        return with_parents(cache, cache.edit_tree(cache.commit(starts[0]).tree, own), starts[:1])

    def _newest(self, commits: Tips) -> list[str]:
        return self._cache.text("merge-base", "--independent", *commits).split() if commits else []

    def changelog(
        self, commits: Commits, options: ChangelogOptions, areas: Sequence[str], fork: str | None
    ) -> Changelog | None:
        """Of these commits, in these areas if any are named. None if that leaves nothing."""
        if not commits:
            return None
        tips, known = self.range_around(commits)
        whole = read_changelog(
            self._cache.path,
            [*tips, *(f"^{commit}" for commit in known)],
            fork=fork,
            options=options,
            env=self._cache.environment(),
        )
        if whole.commit_count == len(commits) and not areas:
            return whole
        part = _only_commits(whole, commits)
        if areas:
            part = replace(part, areas=only_areas(part.areas, areas), folded=[])
        if not (count := len(commits_of(part))):
            return None
        return summarise(count, part.areas, part.folded, options=options, against_fork=bool(fork))


def changelog_of_range(
    mirror: Mirror,
    context: SyncContext,
    position: Position,
    tips: Sequence[str],
    known: Sequence[str],
) -> Changelog | None:
    """The changelog of what `tips` reach and `known` do not. None if one of them is gone."""
    needed = [*tips, *known]
    with upstream_history(
        mirror,
        context,
        upstream=position.upstream,
        upstream_branch=position.upstream_branch,
        needed=needed,
    ) as cache:
        upstream = Upstream(cache, needed)
        if not upstream.has(needed):
            return None
        options = options_from(mirror.changelog)
        changelog = upstream.changelog(upstream.between(tips, known), options, (), None)
        return changelog or summarise(0, [], [], options=options)


def _only_commits(changelog: Changelog, wanted: Commits) -> Changelog:
    def kept(commits: list[str]) -> list[str]:
        return [commit for commit in commits if commit in wanted]

    areas: list[Area] = []
    for area in changelog.areas:
        changes = [replace(c, commits=own) for c in area.changes if (own := kept(c.commits))]
        areas += [replace(area, changes=changes)] if changes else []
    folded: list[FoldedGroup] = [
        replace(group, commits=own) for group in changelog.folded if (own := kept(group.commits))
    ]
    return replace(changelog, areas=areas, folded=folded)
