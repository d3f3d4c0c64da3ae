"""Finds the changes that a rollback names, in the range or before it."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import cached_property

from mirrorbot.changelog.changes.duplicates import is_same_work
from mirrorbot.changelog.messages.claims import Claim, Reference
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import comparable, read_change
from mirrorbot.changelog.rollbacks.past import Past
from mirrorbot.git.history import LoggedCommit


class UnclearTarget(Exception):
    """The rollback fits several changes, or only part of one."""


class Targets:
    def __init__(
        self, drafts: list[Draft], commits: Mapping[str, LoggedCommit], past: Past
    ) -> None:
        self._drafts = drafts
        self._members = set(drafts)
        self._commits = commits
        self._past = past
        self._by_reference: dict[tuple[str, str], list[Draft]] = defaultdict(list)
        for draft in drafts:
            for sha in draft.whole_commits:
                self._by_reference["commit", sha].append(draft)
            for origin_id in draft.change.origin_ids:
                self._by_reference["id", origin_id].append(draft)
            if draft.change.pull_request:
                self._by_reference["pull_request", str(draft.change.pull_request)].append(draft)

    def in_range(self, draft: Draft) -> bool:
        return draft in self._members

    def of(self, rollback: Draft, claim: Claim) -> list[Draft]:
        """The changes that a claim names. Empty when they are not in this history."""
        # A pull request's number is the weakest sign: it may be another repository's.
        exact = self.named_by(rollback, [r for r in claim.references if r.by != "pull_request"])
        numbers = [r for r in claim.references if r.by == "pull_request"]
        found = exact or self.named_by(rollback, numbers)
        if not found and claim.quoted:
            found = self._titled(rollback, claim.quoted)
        if len(found) > 1 or not claim.by_tool or (found and not exact):
            found = [draft for draft in dict.fromkeys(found) if _could_undo(rollback, draft)]
            if not found:
                raise UnclearTarget
        return found

    def mirrored_by(self, rollback: Draft, words: str) -> list[Draft]:
        """The one change of the range that has these words as its title, and the same files."""
        earlier = self._earlier(rollback, self.with_title(read_change(words)[0].title))
        alike = [d for d in earlier if d.files and d.files.keys() == rollback.files.keys()]
        return alike if len(alike) == 1 and not alike[0].change.described_by_paths else []

    def named_by(self, draft: Draft, references: Iterable[Reference]) -> list[Draft]:
        return [target for reference in references for target in self._named(draft, reference)]

    def has_copy_beyond(self, original: Draft, steps: list[Draft]) -> bool:
        """Whether one of its copies is no ancestor of these steps, and so survives them."""
        unreached = set(original.copies)
        todo = deque(sha for step in steps for sha in step.change.commits)
        seen = set(todo)
        while unreached and todo:
            unreached.discard(sha := todo.popleft())
            if commit := self._commits.get(sha):
                todo += [parent for parent in commit.parents if parent not in seen]
                seen.update(commit.parents)
        return bool(unreached)

    def with_title(self, title: str) -> list[Draft]:
        return self._by_title.get(comparable(title), [])

    def _named(self, rollback: Draft, reference: Reference) -> list[Draft]:
        by, value = reference
        if by == "commit":
            return self._in_commit(value)
        if candidates := [d for d in self._by_reference.get(reference, ()) if d is not rollback]:
            return _only_one(rollback, candidates)
        if by == "id":
            return self._past.search(value, lambda draft: value in draft.change.origin_ids)
        return self._past.by_pull_request(int(value))

    def _in_commit(self, name: str) -> list[Draft]:
        if name not in self._commits:
            after = self._sorted_commits[(at := bisect_left(self._sorted_commits, name)) : at + 2]
            matches = [sha for sha in after if sha.startswith(name)]
            if not matches:
                return [self._copy_in_range(draft) for draft in self._past.by_commit(name)]
            if len(matches) > 1:
                raise UnclearTarget
            name = matches[0]
        if ("commit", name) not in self._by_reference:
            raise UnclearTarget
        return self._by_reference["commit", name]

    def _copy_in_range(self, draft: Draft) -> Draft:
        """The range's copy of a change, since a cherry-picked rollback names the original."""
        ids = draft.change.origin_ids
        copies = (copy for each in ids for copy in self._by_reference.get(("id", each), ()))
        return next((copy for copy in copies if is_same_work(copy, draft)), draft)

    def _titled(self, rollback: Draft, subject: str) -> list[Draft]:
        quoted, _ = read_change(subject)
        if quoted.described_by_paths:
            raise UnclearTarget

        title = comparable(quoted.title)

        def matches(draft: Draft) -> bool:
            change = draft.change
            return (
                _fits(comparable(change.title), title)
                and quoted.pull_request in (None, change.pull_request)
                and (not quoted.tags or quoted.tags == change.tags)
                and _could_undo(rollback, draft)
            )

        titles = [t for t in self._by_title if _fits(t, title)] if title.endswith("…") else [title]
        alike = [draft for each in titles for draft in self._by_title.get(each, ())]
        if candidates := list(filter(matches, self._earlier(rollback, alike))):
            return _only_one(rollback, candidates)
        return self._past.search(quoted.title[:40], matches)

    def _earlier(self, rollback: Draft, candidates: list[Draft]) -> list[Draft]:
        if not self.in_range(rollback):
            return []
        return [d for d in candidates if d is not rollback and d.position <= rollback.position]

    @cached_property
    def _sorted_commits(self) -> list[str]:
        return sorted(self._commits)

    @cached_property
    def _by_title(self) -> dict[str, list[Draft]]:
        by_title = defaultdict(list)
        for draft in self._drafts:
            by_title[comparable(draft.change.title)].append(draft)
        return by_title


def _fits(title: str, quoted: str) -> bool:
    """Whether it is the quoted title, which the forge may have cut."""
    return title.startswith(quoted[:-1]) if quoted.endswith("…") else title == quoted


def _could_undo(rollback: Draft, target: Draft) -> bool:
    if not rollback.files or not target.files:
        return True
    return not rollback.files.keys().isdisjoint(target.files)


def _only_one(rollback: Draft, candidates: list[Draft]) -> list[Draft]:
    if len(candidates) > 1:
        candidates = [draft for draft in candidates if _could_undo(rollback, draft)]
    if len(candidates) != 1:
        raise UnclearTarget
    return candidates
