"""Follows a rollback, through any rollbacks that it undoes, to the original change."""

from typing import NamedTuple

from mirrorbot.changelog.messages.claims import (
    Claim,
    is_only_a_marker,
    other_squashed_work,
    read_claim,
    says_another_try,
    says_it_restores,
    says_it_undoes,
)
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import read_change
from mirrorbot.changelog.model import Change
from mirrorbot.changelog.rollbacks.inverses import Inverses
from mirrorbot.changelog.rollbacks.targets import Targets, UnclearTarget

_LONGEST_CHAIN = 100
_NAME_OF_REFERENCE = {"id": "Changelist {}", "commit": "Commit {:.10}", "pull_request": "PR #{}"}


class _Effect(NamedTuple):
    original: Draft
    depth: int
    """How many rollbacks lead back to the original. An odd number undoes it."""


class Chains:
    def __init__(self, targets: Targets, inverses: Inverses) -> None:
        self._targets = targets
        self._inverses = inverses
        self._effects: dict[Draft, list[_Effect]] = {}
        self._unseen: dict[object, Draft] = {}
        self.mixed: set[Draft] = set()
        """Rollbacks that do other work too, and so are also changes of their own."""

    def effects(self, draft: Draft, steps: int = 0) -> list[_Effect]:
        """Find the original changes that a draft undoes or relands. An ordinary one is its own."""
        if draft not in self._effects:
            self._effects[draft] = [_Effect(draft, 0)]  # Ends a chain that runs in a circle.
            undone = self._undone_by(draft) if steps < _LONGEST_CHAIN else []
            effects = {
                original: _Effect(original, depth + 1)
                for target in undone
                for original, depth in self.effects(target, steps + 1)
            }
            if effects and draft not in effects:
                if all(depth % 2 for _, depth in effects.values()) and self._is_mixed(
                    draft, undone
                ):
                    self.mixed.add(draft)
                    effects[draft] = _Effect(draft, 0)
                self._effects[draft] = list(effects.values())
        return self._effects[draft]

    def _undone_by(self, draft: Draft) -> list[Draft]:
        claim = draft.claim
        try:
            found = self._claimed_by(draft, claim) if claim and claim.undoes else []
        except UnclearTarget:
            found, claim = [], None
        if found:
            return [] if len(found) == 1 and _undoes_little(draft, found[0]) else found
        if target := self._inverses.target_of(draft):
            return [target]
        names_one = claim and claim.undoes and (claim.references or claim.quoted)
        if claim and names_one and not says_another_try(draft.subject):
            return [self._stand_in(draft, claim)]
        return []

    def _claimed_by(self, draft: Draft, claim: Claim) -> list[Draft]:
        if claim.references or claim.quoted:
            return self._targets.of(draft, claim)
        return self._targets.mirrored_by(draft, claim.unquoted) if claim.unquoted else []

    def _is_mixed(self, rollback: Draft, targets: list[Draft]) -> bool:
        """Whether it does other work too, and so needs an entry beside its target's."""
        if keeps_its_title(rollback) and not any(map(self._targets.in_range, targets)):
            return False  # Its target has no entry, so the one entry can be its own.
        if _has_own_title(rollback):
            says_so = rollback.claim and rollback.claim.goes_further
            return bool(says_so) or _does_more(rollback, targets)
        title = other_squashed_work(rollback.change.body)
        theirs = {path for target in targets for path in target.files}
        if not title or not theirs or theirs.issuperset(rollback.files):
            return False
        other, _ = read_change(title)
        rollback.change.title, rollback.change.kind = other.title, other.kind
        return True

    def _stand_in(self, rollback: Draft, claim: Claim) -> Draft:
        """Make a draft for a target that this history lacks, from what the rollback says of it."""
        key = claim.references or rollback
        if key not in self._unseen:
            if claim.quoted:
                change, subject = read_change(claim.quoted)
            else:
                by, value = claim.references[0]
                change, subject = read_change(_NAME_OF_REFERENCE[by].format(value))
                change.tags, subject = rollback.change.tags, ""
            self._unseen[key] = Draft(change, subject, read_claim(subject, ""))
        return self._unseen[key]


def _does_more(rollback: Draft, targets: list[Draft]) -> bool:
    """Whether it adds a file, or works mostly beyond its targets."""
    if not all(target.files for target in targets):
        return False
    theirs = {path for target in targets for path in target.files}
    beyond = [edit[-1] for path, edit in rollback.files.items() if path not in theirs]
    shared = len(rollback.files) - len(beyond)
    return shared > 0 and (len(beyond) > shared or "A" in beyond)


def _undoes_little(rollback: Draft, target: Draft) -> bool:
    """Whether it has a title of its own, and keeps to fewer than half of its target's files."""
    is_few = 0 < 2 * len(rollback.files) < len(target.files)
    return is_few and rollback.files.keys() <= target.files.keys() and _has_own_title(rollback)


def keeps_its_title(rollback: Draft) -> bool:
    """Whether its title tells what it does. Many tell only why: `Breaks the build`."""
    if not rollback.claim or not _has_own_title(rollback) or says_it_undoes(rollback.subject):
        return False
    return rollback.claim.goes_further or says_it_restores(rollback.change.title)


def _has_own_title(rollback: Draft) -> bool:
    return not (rollback.claim and rollback.claim.quoted) and has_own_words(rollback.change)


def has_own_words(change: Change) -> bool:
    return not is_only_a_marker(change.title) and not change.described_by_paths
