"""Compares a range with a fork: what the fork already has, and what touches its own files."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from mirrorbot.changelog.changes.duplicates import is_same_work
from mirrorbot.changelog.messages.drafts import Draft, DraftReader, commits_undone_by
from mirrorbot.changelog.messages.trailers import printable
from mirrorbot.changelog.model import Change, FoldedGroup
from mirrorbot.changelog.rollbacks.past import SEARCHED_COMMITS
from mirrorbot.errors import UsageError
from mirrorbot.git.history import History, LoggedCommit, Span

_PICKED_FROM = r"\(cherry picked from commit ([0-9a-f]{40,64})\)"


class ComparedFork:
    def __init__(self, history: History, revision: str, upstream: list[str]) -> None:
        span = history.resolve([revision])
        if len(span.tips) != 1 or span.known:
            raise UsageError(f"The fork must be one revision, and {revision!r} is a range.")
        self._history = history
        self._tip = span.tips[0]
        self._upstream = upstream
        self._paths = history.own_paths(self._tip, upstream) if upstream else set()

    def copies_among(
        self, drafts: list[Draft], commits: Mapping[str, LoggedCommit], reader: DraftReader
    ) -> set[Draft]:
        """The drafts that the fork has as other commits: cherry-picks, or with their origin id."""
        own = list(self._history.messages(Span([self._tip], self._upstream), SEARCHED_COMMITS))
        reverted = _reverted_by(own, reader)
        picked = {
            sha
            for commit in own
            if not commit.sha.startswith(reverted)
            for sha in re.findall(_PICKED_FROM, commit.message)
        }
        copies = {draft for draft in drafts if picked and _is_picked(draft, picked, commits)}
        by_id: dict[str, list[Draft]] = {}
        for draft in drafts:
            for origin_id in draft.change.origin_ids:
                by_id.setdefault(origin_id, []).append(draft)
        latest = self._history.messages(Span([self._tip], []), SEARCHED_COMMITS) if by_id else ()
        copies |= {
            draft
            for commit in chain(own, latest)
            if commit.sha not in commits
            and not commit.sha.startswith(reverted)
            and not by_id.keys().isdisjoint(printable(commit.message).replace("=", " ").split())
            for copy in reader.read(commit)
            for origin_id in copy.change.origin_ids
            for draft in by_id.get(origin_id, ())
            if is_same_work(copy, draft)
        }
        return {
            draft
            for draft in copies
            if all(c.sha in picked or self._own(list(c.files)) for c in _parts(draft, commits))
        }

    def reaches(self, commits: Collection[str]) -> set[str]:
        return set(commits) - self._history.missing_from(self._tip, commits) if commits else set()

    def mark(self, changes: Iterable[Change], folded: Iterable[FoldedGroup]) -> None:
        for change in changes:
            change.fork_paths = self._own(change.paths)
            change.touches_fork = bool(change.fork_paths)
        for group in folded:
            group.fork_paths = self._own(group.paths)

    def touching_batches(self, batch_paths: Mapping[str, list[str]]) -> list[FoldedGroup]:
        """A group of the batches that touch the fork's files, since their entries have none."""
        touching = {sha: paths for sha, paths in batch_paths.items() if self._own(paths)}
        if not touching:
            return []
        paths = list(dict.fromkeys(chain.from_iterable(touching.values())))
        title = "Batches whose changes have no file lists of their own"
        return [FoldedGroup("batch", title, list(touching), paths=paths)]

    def _own(self, paths: list[str]) -> list[str]:
        return [path for path in paths if path in self._paths]


def _is_picked(draft: Draft, picked: set[str], commits: Mapping[str, LoggedCommit]) -> bool:
    """Whether one commit that holds all of it was picked, or each of its commits but the merges."""
    steps = [sha for sha in draft.change.commits if len(commits[sha].parents) < 2]
    return not picked.isdisjoint(draft.whole_commits) or (bool(steps) and picked.issuperset(steps))


def _parts(draft: Draft, commits: Mapping[str, LoggedCommit]) -> list[LoggedCommit]:
    """Its commits, if they share an id and a title but no file: none is then a copy of another."""
    whole = [commits[sha] for sha in draft.whole_commits if len(commits[sha].parents) < 2]
    files = [path for commit in whole for path in commit.files]
    is_split = whole[1:] and all(c.files for c in whole) and len(files) == len(set(files))
    return whole if is_split else []


def _reverted_by(newest_first: list[LoggedCommit], reader: DraftReader) -> tuple[str, ...]:
    """The ids, some abbreviated, of the commits that these undo for good."""
    names: tuple[str, ...] = ()
    for commit in newest_first:
        if "everts" in commit.message and not commit.sha.startswith(names):
            names += tuple(commits_undone_by(reader.read(commit)))
    return names
