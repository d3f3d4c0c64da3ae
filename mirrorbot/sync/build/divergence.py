"""What a person needs in order to get past a conflict."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.results import CommitTitle, Conflict

Probe = Callable[[str], Collection[str]]
"""The paths that conflict when syncing to a commit."""

_PROBES_BEFORE_BISECTING = 40


class Divergence:
    """Both sides' commits since they parted, with the paths that each touched."""

    def __init__(self, cache: Repository, view: str, target: str, own: Sequence[Commit]) -> None:
        self.cache, self.view, self.target, self.own = cache, view, target, own

    @cached_property
    def new(self) -> list[Commit]:
        """Upstream's commits that the fork lacks, newest first."""
        return self.cache.commits(self.target, f"^{self.view}")

    @cached_property
    def paths(self) -> dict[str, set[str]]:
        """The paths that each commit changed; for a merge, against its first parent."""
        on_line = {commit.sha for commit in self.line}
        wanted = [c for c in self.new if len(c.parents) < 2 or c.sha in on_line]
        return self.cache.paths_by_commit([*wanted, *self.own])

    @cached_property
    def line(self) -> list[Commit]:
        """Upstream's new first-parent commits, newest first."""
        by_sha = {commit.sha: commit for commit in self.new}
        line, sha = [], self.target
        while commit := by_sha.get(sha):
            line.append(commit)
            sha = commit.parents[0] if commit.parents else ""
        return line

    def explain(self, conflicts: Mapping[str, str]) -> tuple[Conflict, ...]:
        own = list(reversed(self.own))
        reports = []
        for path, kind in sorted(conflicts.items()):
            names = self._names(path)
            reports.append(
                Conflict(
                    displayable(path),
                    kind,
                    self._touching(self.new, names),
                    self._touching(own, names),
                    tuple(sorted(map(displayable, names - {path}))),
                )
            )
        return tuple(reports)

    def last_clean(self, conflicts: Collection[str], probe: Probe) -> str | None:
        """The newest commit on upstream's first-parent line that syncs cleanly.

        Bisecting could miss it, since a conflict may come and go. But a path goes on
        conflicting until it is next touched, which lets the walk take long steps.
        """
        line, at = self.line, 0
        for _ in range(_PROBES_BEFORE_BISECTING):
            at = max(self._last_touch(self._names(path), at) for path in conflicts) + 1
            if at >= len(line):
                return None
            if not (conflicts := probe(line[at].sha)):
                return line[at].sha
        at = bisect_left(line, True, lo=at + 1, key=lambda commit: not probe(commit.sha))
        return line[at].sha if at < len(line) else None

    def _last_touch(self, names: set[str], start: int) -> int:
        touches = (i for i in range(start, len(self.line)) if names & self.paths[self.line[i].sha])
        return next(touches, start)

    def _touching(self, commits: Sequence[Commit], names: set[str]) -> tuple[CommitTitle, ...]:
        touching = [c for c in commits if not names.isdisjoint(self.paths.get(c.sha, ()))]
        authored = [commit for commit in touching if len(commit.parents) < 2] or touching
        return tuple(CommitTitle(c.sha, identify(c.message).title or c.title) for c in authored)

    def _names(self, path: str) -> set[str]:
        """Every name that the file has had on either side."""
        names, waiting = {path}, [path]
        while waiting:
            fresh = self._renames.get(waiting.pop(), set()) - names
            names |= fresh
            waiting += fresh
        return names

    @cached_property
    def _renames(self) -> dict[str, set[str]]:
        bases = self.cache.merge_bases(self.view, self.target)
        ends = [f"{tip} {base}" for base in bases for tip in (self.target, self.view)]
        renames = self._renames_in(ends)
        # Comparing the ends misses the names that a file had in between.
        steps = [
            commit.sha
            for commit in (*self.new, *self.own)
            if len(commit.parents) == 1 and not self.paths[commit.sha].isdisjoint(renames)
        ]
        for name, others in self._renames_in(steps).items():
            renames.setdefault(name, set()).update(others)
        return renames

    def _renames_in(self, comparisons: Sequence[str]) -> dict[str, set[str]]:
        options = (
            "--stdin",
            "-r",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
            "--no-commit-id",
        )
        lines = "".join(f"{comparison}\n" for comparison in comparisons)
        fields = self.cache.text("diff-tree", *options, stdin=lines.encode()).split("\0")
        renames: dict[str, set[str]] = {}
        for old, new in zip(fields[1::3], fields[2::3], strict=False):
            renames.setdefault(old, set()).add(new)
            renames.setdefault(new, set()).add(old)
        return renames
