"""Bounded look-ups in the history before a range, for the targets of its rollbacks."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from mirrorbot.changelog.changes.merges import join_pull_requests
from mirrorbot.changelog.messages.drafts import Draft, DraftReader
from mirrorbot.git.history import History, LoggedCommit, Span

SEARCHED_COMMITS = 5000
"""How far back an id, a title or a pull request is looked for. A commit id is found at any age."""
_MOST_COMMITS_OF_A_PULL_REQUEST = 250


class Past:
    def __init__(self, history: History, boundary: list[str], reader: DraftReader) -> None:
        self._history = history
        self._reader = reader
        self._unread = history.messages(Span(boundary, []), SEARCHED_COMMITS)
        self._read: list[LoggedCommit] = []
        self._named: dict[str, LoggedCommit | None] = {}
        self._drafts: dict[str, list[Draft]] = {}

    def close(self) -> None:
        self._unread.close()

    def fetch(self, names: Iterable[str]) -> None:
        """Look up many commits with one git process."""
        wanted = [name for name in names if name not in self._named]
        found = {commit.sha: commit for commit in self._history.look_up(wanted)}
        for name in wanted:
            matches = (commit for sha, commit in found.items() if sha.startswith(name))
            self._named[name] = found.get(name) or next(matches, None)

    def has(self, name: str) -> bool:
        self.fetch([name])
        return self._named[name] is not None

    def by_commit(self, name: str) -> list[Draft]:
        self.fetch([name])
        commit = self._named[name]
        return self._drafts_of(commit) if commit else []

    def search(self, words: str, matches: Callable[[Draft], bool]) -> list[Draft]:
        """The latest matching change, among those whose message holds these words."""
        return self._latest(lambda message: words in message, matches)

    def by_pull_request(self, number: int) -> list[Draft]:
        mention = re.compile(rf"(?:[#!]|/merge_requests/){number}\b")
        return self._latest(mention.search, lambda draft: draft.change.pull_request == number)

    @cached_property
    def pull_requests(self) -> set[int]:
        """The numbers in the titles of the latest commits."""
        titles = "\n".join(commit.message.partition("\n")[0] for commit in self._commits())
        return set(map(int, re.findall(r"(?:\(|request |PR )#(\d{1,9})\b", titles)))

    def _latest(
        self, may_match: Callable[[str], object], matches: Callable[[Draft], bool]
    ) -> list[Draft]:
        for commit in self._commits():
            if may_match(commit.message):
                for draft in self._drafts_of(commit):
                    if matches(draft):
                        return [draft]
        return []

    def _commits(self) -> Iterator[LoggedCommit]:
        yield from self._read
        for commit in self._unread:
            self._read.append(commit)
            yield commit

    def _drafts_of(self, commit: LoggedCommit) -> list[Draft]:
        if commit.sha not in self._drafts:
            commits = {commit.sha: commit}
            if len(commit.parents) > 1:
                span = Span([commit.sha], commit.parents[:1])
                brought = self._history.messages(span, _MOST_COMMITS_OF_A_PULL_REQUEST)
                commits = {each.sha: each for each in brought}
            drafts = {sha: self._reader.read(each) for sha, each in commits.items()}
            join_pull_requests(commits, drafts, self.has)
            self._drafts[commit.sha] = drafts[commit.sha]
        return self._drafts[commit.sha]
