"""Finds the rollbacks that name no target, by their putting every file back as it was."""

from collections.abc import Mapping, Sequence

from mirrorbot.changelog.changes.series import is_routine
from mirrorbot.changelog.messages.claims import says_it_undoes
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import comparable
from mirrorbot.changelog.rollbacks.past import Past
from mirrorbot.git.edits import blobs_of, inverse, swapped
from mirrorbot.git.history import LoggedCommit


class Inverses:
    def __init__(self, drafts: list[Draft], earlier: Sequence[LoggedCommit], past: Past) -> None:
        """Index the range's changes, and the `earlier` commits just before it, newest first."""
        self._past = past
        self._members = set(drafts)
        self._age = {commit.sha: at for at, commit in enumerate(earlier)}
        self._by_blobs: dict[str, list[Draft | LoggedCommit]] = {}
        self._keys = {draft: _key(draft.files) for draft in drafts if draft.files}
        for draft, key in self._keys.items():
            self._by_blobs.setdefault(key, []).append(draft)
        for commit in earlier:
            if commit.files:
                self._by_blobs.setdefault(_key(commit.files), []).append(commit)

    def suspects(self) -> list[Draft]:
        """The changes of the range that take some edit back, whatever else they do."""
        return [draft for draft, key in self._keys.items() if swapped(key) in self._by_blobs]

    def target_of(self, draft: Draft) -> Draft | None:
        """The latest change of which it is the exact inverse, unless its title has other aims."""
        if not draft.files or is_routine(draft) or (draft.claim and draft.claim.in_part):
            return None
        others = self._by_blobs.get(swapped(_key(draft.files)), ())
        undone = {path: inverse(edit) for path, edit in draft.files.items()} if others else {}
        target = self._latest_before(draft, [other for other in others if other.files == undone])
        if not target or says_it_undoes(draft.subject):
            return target
        if draft.change.described_by_paths:  # By itself, its list of files tells no untruth.
            return target if target in self._members else None
        return target if comparable(draft.change.title) == comparable(target.change.title) else None

    def _latest_before(self, draft: Draft, others: list[Draft | LoggedCommit]) -> Draft | None:
        age = -1
        if draft in self._members:
            before = [d for d in others if isinstance(d, Draft) and d.position < draft.position]
            if before:
                return max(before, key=lambda other: other.position)
        else:
            age = self._age.get(draft.change.commits[0], len(self._age))
        for other in others:
            if not isinstance(other, Draft) and self._age[other.sha] > age:
                found = self._past.by_commit(other.sha)
                return found[0] if len(found) == 1 else None
        return None


def _key(files: Mapping[str, str]) -> str:
    return blobs_of(files[min(files)])
