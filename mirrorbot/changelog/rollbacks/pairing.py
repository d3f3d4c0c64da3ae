"""Joins each change with its rollbacks and relands, and says how the story ends."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mirrorbot.changelog.messages.claims import (
    Claim,
    says_another_try,
)
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import comparable, read_change
from mirrorbot.changelog.model import Change, Status
from mirrorbot.changelog.rollbacks.chains import Chains, has_own_words, keeps_its_title
from mirrorbot.changelog.rollbacks.inverses import Inverses
from mirrorbot.changelog.rollbacks.targets import Targets, UnclearTarget


class _Event(NamedTuple):
    draft: Draft
    depth: int


class Paired(NamedTuple):
    drafts: list[Draft]
    undone: dict[Draft, Draft]
    """For each draft that ends undone, the original, where that is a real commit's."""


def pair_rollbacks(drafts: list[Draft], targets: Targets, inverses: Inverses) -> Paired:
    chains = Chains(targets, inverses)
    stories: dict[Draft, list[_Event]] = defaultdict(list)
    claimants = sorted((draft for draft in drafts if draft.claim), key=_in_order)
    for draft in sorted({*claimants, *inverses.suspects()}, key=_in_order):
        for original, depth in chains.effects(draft):
            if original is not draft:
                stories[original].append(_Event(draft, depth))
    told = {event.draft for events in stories.values() for event in events} - chains.mixed
    _add_resubmissions(stories, told, [d for d in claimants if d not in told], targets)

    paired = Paired([d for d in drafts if d not in told and d not in stories], {})
    for draft in paired.drafts:
        if draft.claim and draft not in chains.mixed:
            _label(draft, draft.claim)
    for original, events in stories.items():
        events.sort(key=lambda event: (event.draft.position, event.depth))
        story = _tell(original, events, targets)
        paired.drafts.append(story)
        if original.change.commits and story.change.status != "relanded":
            paired.undone[story] = original
    return paired


def _in_order(draft: Draft) -> tuple[int, list[str]]:
    return draft.position, draft.change.origin_ids


def _label(draft: Draft, claim: Claim) -> None:
    """Take a message with no known target at its word, and leave every other change alone."""
    change = draft.change
    if claim.by_tool and says_another_try(draft.subject):
        change.status = "relanded"
        if claim.quoted:
            original, _ = read_change(claim.quoted)
            change.title, change.tags = original.title or change.title, original.tags
    elif claim.undoes:
        change.kind = "revert"


def _add_resubmissions(
    stories: dict[Draft, list[_Event]], told: set[Draft], labelled: list[Draft], targets: Targets
) -> None:
    """Add the work that came back in the same files, under its title or naming it."""
    relands: dict[str | Draft, list[Draft]] = defaultdict(list)
    for draft in labelled:
        if draft.claim and not draft.claim.undoes:
            if draft.claim.quoted:
                relands[comparable(read_change(draft.claim.quoted)[0].title)].append(draft)
            with suppress(UnclearTarget):
                for named in targets.named_by(draft, draft.claim.references):
                    relands[named].append(draft)
    for original, events in list(stories.items()):
        if original not in stories or original.change.described_by_paths:
            continue
        title = original.change.title
        for draft in sorted(
            [*targets.with_title(title), *relands[comparable(title)], *relands[original]],
            key=lambda candidate: candidate.position,
        ):
            last = max(events, key=lambda event: (event.draft.position, event.depth))
            if draft not in told and draft is not original and _brings_back(draft, last):
                told.add(draft)
                events.append(_Event(draft, last.depth + 1))
                events += [_Event(d, last.depth + 1 + depth) for d, depth in stories.pop(draft, ())]


def _brings_back(draft: Draft, last: _Event) -> bool:
    undone_files = last.draft.files.keys()
    return (
        last.depth % 2 == 1
        and draft.position > last.draft.position
        and 2 * len(undone_files & draft.files.keys()) > len(undone_files)
    )


def _tell(original: Draft, events: list[_Event], targets: Targets) -> Draft:
    last, starts_in_range = events[-1], targets.in_range(original)
    status: Status = "relanded"
    if last.depth % 2 and not targets.has_copy_beyond(original, [e.draft for e in events]):
        status = "rolled-back" if starts_in_range or events[0].depth % 2 == 0 else "rollback"
    if starts_in_range:
        story = replace(original, change=replace(original.change))
    else:
        story = replace(last.draft, change=replace(last.draft.change))
        _take_title(story, original, status)
    for event in events:
        story.absorb(event.draft)
    if status == "relanded":
        _take_warnings(story.change, last.draft.change)
    story.change.status = status
    return story


def _take_warnings(change: Change, reland: Change) -> None:
    """Copy a breaking mark or a release note that only the reland has."""
    if reland.marked_breaking:
        change.marked_breaking, change.body = True, reland.body or change.body
    change.release_note = reland.release_note or change.release_note


def _take_title(story: Draft, original: Draft, status: Status) -> None:
    change, source = story.change, original.change
    if status == "rollback" and keeps_its_title(story):
        change.undoes = source.title
        return
    if status == "rollback":
        change.kind = "revert"
    else:
        change.kind, change.author = source.kind, source.author or change.author
        change.body, change.release_note = source.body or change.body, source.release_note
        change.marked_breaking |= source.marked_breaking
    if status == "rollback" and not original.subject and has_own_words(change):
        change.titled_by_rollback = True
    else:
        change.title, change.described_by_paths = source.title, source.described_by_paths
        change.tags = source.tags
