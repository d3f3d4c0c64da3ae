"""Works out which commits a backport has to bring.

    upstream   B - p - q - r - C      C stops on the fork. Bisecting shows that it applies on q
    fork       B - F                  but not on p, so it needs q. Then both are tried together.

If the commits apply on B and still stop on F, the conflict is the fork's own.
"""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mirrorbot.git.repository import Commit, Repository
from mirrorbot.git.trees import PathFilter, take_paths, with_parents
from mirrorbot.merging.merger import Merger
from mirrorbot.sync.build.taken import held_since
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.stack.content import Fate, builds_on, fates, lacks
from mirrorbot.sync.stack.lines import lines_by_commit
from mirrorbot.sync.stack.twins import twins_by_message
from mirrorbot.sync.stored.provenance import backported

_MOST_LISTED = 50


@dataclass(frozen=True)
class FailedPick:
    """The first commit of a series that does not apply."""

    commit: Commit
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Series:
    commits: tuple[Commit, ...]
    """The change and what it needs, oldest first."""
    needed: dict[str, FailedPick] = field(default_factory=dict)
    """Each earlier commit, with where the others stop without it."""
    is_complete: bool = True
    """False if the search was given up, so that it may need yet more."""
    base: str = ""
    """A commit that both sides have."""
    on_base: tuple[Commit, ...] = ()
    """The series as it applies there, which may take commits that the fork has already."""


@dataclass
class PrerequisiteSearch:
    cache: Repository
    fork_branch: ForkBranch
    kept: PathFilter | None
    origin_labels: Sequence[str] | None
    limit: int
    shared: str | None = None
    """The newest commit that upstream's branch and the fork both have."""
    _stripped: dict[str, Commit] = field(default_factory=dict)
    _had: dict[str, bool] = field(default_factory=dict)

    def series_for(self, matches: Sequence[Commit]) -> Series:
        """Find the commits to copy: the change's own, and the earlier ones that it needs.

        `matches` are the commits or merges that make up the change, newest first.
        """
        cache, tree = self.cache, self.cache.commit(self.fork_branch.tip).tree
        parts = {match.sha: self._commits_of(match) for match in reversed(matches)}
        change = [commit for part in parts.values() for commit in part]
        held = self._held(change) | self._held(list(reversed(matches)))
        self._had |= {c.sha: True for sha, part in parts.items() if sha in held for c in part}
        self._had |= dict.fromkeys(held, True)
        wanted = {commit.sha for commit in change}
        if not self._lacking(change):
            return Series(())
        chosen, reasons, is_complete = change, dict[str, FailedPick](), True
        for match in reversed(matches):
            if match.parents and self._stop(tree, self._lacking(chosen)):
                found, is_complete = self._earlier(match, parts[match.sha], chosen)
                reasons |= found
                chosen = self._in_order([*chosen, *map(cache.commit, found)])
        base = cache.merge_bases(self.fork_branch.view, chosen[-1].sha)[0]
        if cache.contains(base, chosen[0].sha) and chosen[0].parents:
            base = chosen[0].parents[0]  # The fork has had it, and reverted it.
        commits = self._lacking(chosen)
        if is_complete:
            # Where the fork's own lines are in the way, upstream's version shows what is needed.
            on_fork = not self._stop(tree, commits)
            fewest = (tree, commits) if on_fork else (cache.commit(base).tree, chosen)
            chosen, reasons = self._fewest(*fewest, wanted, reasons)
            commits = self._lacking(chosen)
        needed = {c.sha: reasons[c.sha] for c in commits if c.sha not in wanted}
        return Series(tuple(commits), needed, is_complete, base, tuple(chosen))

    def stripped(self, commit: Commit) -> Commit:
        """The commit, or a stand-in without its changes to kept paths."""
        if self.kept and commit.parents and commit.sha not in self._stripped:
            tree = take_paths(self.cache, commit.tree, commit.parents[0], self.kept)
            sha = with_parents(self.cache, tree, commit.parents[:1])
            self._stripped[commit.sha] = commit if tree == commit.tree else self.cache.commit(sha)
        return self._stripped.get(commit.sha, commit)

    def _commits_of(self, commit: Commit) -> list[Commit]:
        """What a merge brought in, or the merge itself if it holds more than those commits."""
        if len(commit.parents) < 2:
            return [commit]
        first = commit.parents[0]
        inner = self.cache.commits(
            "--reverse", "--topo-order", "--no-merges", commit.sha, f"^{first}"
        )
        tree, _ = self._apply(self.cache.commit(first).tree, inner)
        return inner if inner and tree == self.stripped(commit).tree else [commit]

    def _earlier(
        self, match: Commit, commits: list[Commit], chosen: list[Commit]
    ) -> tuple[dict[str, FailedPick], bool]:
        """Walk back along upstream's line, taking each commit before which the rest stop."""
        cache, found = self.cache, dict[str, FailedPick]()
        fork_tree = cache.commit(self.fork_branch.tip).tree
        line = cache.commits("--first-parent", match.parents[0], f"^{self.fork_branch.view}")
        line = [commit for commit in line if commit.parents]
        while line:
            count = len(self._lacking([cache.commit(sha) for sha in found]))
            if count > max(self.limit, _MOST_LISTED):
                return found, False
            # Past the limit they are only listed, and trying them as one commit is quicker.
            probe = commits if count <= self.limit else self._as_one(line[0], commits)
            if not (culprit := self._first_needed(line, probe)):
                break
            before = cache.commit(culprit.parents[0]).tree
            stop = self._stop(before, commits) or self._stop(before, probe)
            assert stop
            parts, reasons = self._commits_of(culprit), dict[str, FailedPick]()
            if len(parts) > 1:
                parts, reasons = self._fewest(before, parts + commits, {c.sha for c in commits}, {})
                parts = [part for part in parts if part not in commits]
            found |= {part.sha: reasons.get(part.sha, stop) for part in parts}
            commits, line = parts + commits, line[line.index(culprit) + 1 :]
            if count <= self.limit:
                trial = self._in_order([*chosen, *commits])
                if not self._stop(fork_tree, self._lacking(trial)):
                    break
        return found, True

    def _first_needed(self, line: Sequence[Commit], commits: Sequence[Commit]) -> Commit | None:
        """The newest commit of the line without which these stop."""

        def stops_before(commit: Commit) -> bool:
            return bool(self._stop(self.cache.commit(commit.parents[0]).tree, commits))

        if stops_before(line[0]):
            return line[0]
        if not stops_before(line[-1]):
            return None
        return line[bisect_left(line, True, 1, len(line) - 1, key=stops_before)]

    def _as_one(self, onto: Commit, commits: list[Commit]) -> list[Commit]:
        tree, stop = self._apply(onto.tree, commits)
        return commits if stop else [self.cache.commit(with_parents(self.cache, tree, [onto.sha]))]

    def _fewest(
        self,
        tree: str,
        commits: list[Commit],
        wanted: Collection[str],
        reasons: dict[str, FailedPick],
    ) -> tuple[list[Commit], dict[str, FailedPick]]:
        """Leave out each commit that the others apply without, and note where else they stop."""
        reasons, spare = dict(reasons), [c for c in reversed(commits) if c.sha not in wanted]
        if len(spare) > 2 * self.limit + 10 or self._stop(tree, commits):
            return commits, reasons
        while True:
            before = len(commits)
            for commit in (each for each in spare if each in commits):
                rest = [other for other in commits if other != commit]
                if stop := self._stop(tree, rest):
                    reasons[commit.sha] = stop
                else:
                    commits = rest
            if len(commits) == before:
                return commits, reasons

    def _stop(self, tree: str, commits: Sequence[Commit]) -> FailedPick | None:
        return self._apply(tree, commits)[1]

    def _apply(self, tree: str, commits: Sequence[Commit]) -> tuple[str, FailedPick | None]:
        for commit in commits:
            picked = Merger(self.cache).cherry_pick(self.stripped(commit), tree)
            if not picked.conflicts:
                tree = picked.tree
            elif not fates(self.cache, tree, picked) <= {Fate.HELD}:
                return tree, FailedPick(commit, tuple(sorted(picked.conflicts)))
        return tree, None

    def _in_order(self, commits: Sequence[Commit]) -> list[Commit]:
        by_sha = {commit.sha: commit for commit in commits}
        order = self.cache.shas("--reverse", "--topo-order", *by_sha, f"^{self.fork_branch.view}")
        # The fork may have had a commit, and reverted it.
        reverted = [commit for sha, commit in by_sha.items() if sha not in order]
        return reverted + [by_sha[sha] for sha in order if sha in by_sha]

    def _held(self, commits: Sequence[Commit]) -> set[str]:
        if not commits[0].parents:
            return set()
        shas = [commit.sha for commit in commits]
        return held_since(self.cache, commits, commits[0].parents[0], self.fork_branch.tip, shas)

    def _lacking(self, commits: Sequence[Commit]) -> list[Commit]:
        for commit in commits:
            if commit.sha not in self._had:
                self._had[commit.sha] = self.fork_has(commit)
        return [commit for commit in commits if not self._had[commit.sha]]

    def fork_has(self, commit: Commit) -> bool:
        """Whether the commit or a copy of it is in the branch, and has not been backed out."""
        cache, tree = self.cache, self.cache.commit(self.fork_branch.tip).tree
        if cache.contains(self.fork_branch.view, commit.sha):
            return not (lacks(cache, tree, commit) or self._fork_undid_part_of(commit))
        since = cache.commits("--reverse", self.fork_branch.tip, f"^{commit.sha}")
        if not (twin := twins_by_message([commit], since, self.origin_labels).get(commit.sha)):
            return False
        copy = twin.commit
        lines = lines_by_commit(cache, [commit, copy])
        is_whole = commit.sha in backported(copy) or lines[commit.sha].is_part_of(lines[copy.sha])
        return is_whole and builds_on(cache, tree, copy)

    def _fork_undid_part_of(self, commit: Commit) -> bool:
        """A part that upstream itself has removed since does not count."""
        cache, change = self.cache, self.stripped(commit)
        return bool(
            self.shared
            and not builds_on(cache, cache.commit(self.fork_branch.tip).tree, change)
            and builds_on(cache, cache.commit(self.shared).tree, change)
        )
