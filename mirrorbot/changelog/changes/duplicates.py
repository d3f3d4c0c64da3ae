"""Merges the copies of a change that cherry-picks and batches leave under one origin id."""

from collections.abc import Iterable

from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import comparable

# Past this, an id is some constant of the exporter and comparing its changes would take too long.
_MOST_WORKS_COMPARED = 50


def merge_duplicates(drafts: Iterable[Draft]) -> list[Draft]:
    kept: list[Draft] = []
    by_id: dict[str, list[Draft]] = {}
    for draft in sorted(drafts, key=_best_copy_first):
        ids = draft.change.origin_ids
        original = _original_of(draft, by_id)
        if original:
            _note_copy(original, draft)
            original.absorb(draft)
            original.whole_commits += draft.whole_commits
            original.position = min(original.position, draft.position)
            if not draft.in_batch:  # An entry may open with the bullets of other commits.
                original.claim = original.claim or draft.claim
            original.change.pull_request = original.change.pull_request or draft.change.pull_request
        else:
            kept.append(draft)
        for origin_id in ids:
            works = by_id.setdefault(origin_id, [])
            if len(works) < _MOST_WORKS_COMPARED and (original or draft) not in works:
                works.append(original or draft)
    return kept


def is_same_work(one: Draft, other: Draft) -> bool:
    """Whether two drafts that share an id can be shown as one without losing a title."""
    if one.change.described_by_paths or other.change.described_by_paths:
        return True
    short, long = sorted((comparable(one.change.title), comparable(other.change.title)), key=len)
    if short == long:
        return True
    if long.endswith(f": {short}") and one.files.keys() == other.files.keys():
        return True  # "Cherry-pick request: TITLE"
    return _quotes(one, other) or _quotes(other, one)


def _note_copy(original: Draft, draft: Draft) -> None:
    """Record that the change was applied again. A batch's quote, or other files, are no copy."""
    if not draft.in_batch and not original.files.keys().isdisjoint(draft.files):
        original.copies = (
            *(original.copies or original.whole_commits[-1:]),
            draft.whole_commits[-1],
        )


def _quotes(entry: Draft, draft: Draft) -> bool:
    """Whether a batch entry holds the title, perhaps wrapped or after another bullet."""
    if not entry.in_batch:
        return False
    return comparable(draft.change.title) in comparable(f"{entry.subject} {entry.change.body}")


def _original_of(draft: Draft, by_id: dict[str, list[Draft]]) -> Draft | None:
    for origin_id in draft.change.origin_ids:
        for candidate in by_id.get(origin_id, ()):
            if is_same_work(candidate, draft):
                return candidate
    return None


def _best_copy_first(draft: Draft) -> tuple[bool, bool, bool, int]:
    was_picked = draft.change.pull_request is not None
    return draft.change.described_by_paths, draft.in_batch, was_picked, draft.position
