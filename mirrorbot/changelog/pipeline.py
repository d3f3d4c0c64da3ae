"""The steps from a range's commits to a changelog, in order."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain

from mirrorbot.changelog.areas import SAMPLE_COMMITS, Activity, group_into_areas
from mirrorbot.changelog.changes.duplicates import merge_duplicates
from mirrorbot.changelog.changes.files import record_files
from mirrorbot.changelog.changes.merges import join_pull_requests
from mirrorbot.changelog.changes.series import fold_series, folded_group
from mirrorbot.changelog.contents import Contents
from mirrorbot.changelog.fork import ComparedFork
from mirrorbot.changelog.messages.closing import closing_references
from mirrorbot.changelog.messages.drafts import Draft, DraftReader, commits_undone_by, credit
from mirrorbot.changelog.model import Changelog, ChangelogOptions, FoldedGroup
from mirrorbot.changelog.rollbacks.inverses import Inverses
from mirrorbot.changelog.rollbacks.pairing import Paired, pair_rollbacks
from mirrorbot.changelog.rollbacks.past import Past
from mirrorbot.changelog.rollbacks.targets import Targets
from mirrorbot.changelog.selection import count_commits, touching
from mirrorbot.changelog.summary import summarise
from mirrorbot.git.blobs import FetchBlobs
from mirrorbot.git.history import History, LoggedCommit, Span

# A rollback that names no target is looked for this far back, and most come within days.
_FEWEST_EARLIER_COMMITS = 200


def changelog_of(
    history: History,
    span: Span,
    logged: Iterable[LoggedCommit],
    fork: str | None,
    options: ChangelogOptions,
    fetch: FetchBlobs | None,
) -> Changelog:
    """Make the changelog of a span from its commits, which git may still be writing."""
    own_fork = None if fork is None else ComparedFork(history, fork, span.tips)
    reader = DraftReader(options.origin_labels)

    commits: dict[str, LoggedCommit] = {}
    drafts_of: dict[str, list[Draft]] = {}
    closes: list[str] = []
    for commit in logged:
        commits[commit.sha] = commit
        drafts_of[commit.sha] = reader.read(commit)
        closes += closing_references(commit.message)
    boundary = sorted({p for commit in commits.values() for p in commit.parents} - commits.keys())
    lacking = max(SAMPLE_COMMITS - len(commits), 0)

    with (
        history.sample(boundary, max(lacking, _FEWEST_EARLIER_COMMITS)) as sample,
        closing(Past(history, boundary, reader)) as past,
    ):
        contents = Contents(history, span, commits, fetch)
        _credit_new_names(drafts_of, contents)
        drafts, carriers = _as_changes(commits, drafts_of, past)
        copies = own_fork.copies_among(drafts, commits, reader) if own_fork else set()
        notes = contents.read_notes()  # While git is still working on the sample.
        earlier = list(sample)
        inverses = Inverses(drafts, earlier, past)
        paired = pair_rollbacks(drafts, Targets(drafts, commits, past), inverses)
        contents.attach_notes(notes, paired.drafts, past)
    _mark_undone_content(paired, own_fork, copies)
    drafts, folded = _fold(paired.drafts, carriers, copies, commits)

    changes = [draft.change for draft in drafts]
    batches = [d.change.commits[0] for d in drafts if d.in_batch and not d.files]
    batch_paths = {sha: list(commits[sha].files) for sha in dict.fromkeys(batches)}
    if own_fork:
        folded += own_fork.touching_batches(batch_paths)
        own_fork.mark(changes, folded)
    folded.sort(key=lambda group: -len(group.commits))
    habits = _activity(earlier[:lacking], reader) if changes else []
    areas = group_into_areas(changes, earlier=habits, batch_paths=batch_paths, options=options)
    contents.mark_deprecations(drafts)

    count = len(commits)
    if options.paths:
        areas, folded = touching(options.paths, areas, folded, commits)
        count = count_commits(areas, folded)
    changelog = summarise(
        count,
        areas,
        folded,
        options=options,
        against_fork=bool(own_fork),
        unread_notes=contents.unread_notes,
    )
    changelog.closing_references = list(dict.fromkeys(closes))
    return changelog


def _credit_new_names(drafts_of: Mapping[str, list[Draft]], contents: Contents) -> None:
    drafts = list(chain.from_iterable(drafts_of.values()))
    if renamed := contents.renamed_authors({draft.author for draft in drafts}):
        for draft in drafts:
            if author := renamed.get(draft.author):
                draft.change.author = credit(author, bool(draft.change.origin_ids))


def _as_changes(
    commits: Mapping[str, LoggedCommit], drafts_of: Mapping[str, list[Draft]], past: Past
) -> tuple[list[Draft], list[Draft]]:
    """One draft for each pull request and origin id, and the merges that only carry others."""
    undone = commits_undone_by(chain.from_iterable(drafts_of.values()))
    past.fetch({name for name in undone if name not in commits})
    merged = join_pull_requests(commits, drafts_of, lambda name: name in commits or past.has(name))
    drafts = merge_duplicates(merged.drafts)
    _number_own_imports(drafts, past)
    return drafts, merged.carriers


def _fold(
    drafts: list[Draft],
    carriers: list[Draft],
    copies: set[Draft],
    commits: Mapping[str, LoggedCommit],
) -> tuple[list[Draft], list[FoldedGroup]]:
    """The changes to list, newest first, and groups for routine work and the fork's copies."""
    age = {sha: index for index, sha in enumerate(commits)}
    drafts = sorted(drafts, key=lambda draft: age[draft.change.commits[0]])
    copies = copies | _stories_of_copies(drafts, copies)
    already_there = [draft for draft in drafts if draft in copies]
    drafts, folded = fold_series([draft for draft in drafts if draft not in copies], carriers)
    if already_there:
        folded.append(folded_group("duplicate", "Changes that the fork already has", already_there))
    for draft in drafts:
        record_files(draft)
    return drafts, folded


def _number_own_imports(drafts: list[Draft], past: Past) -> None:
    """Give an imported pull request its number, if its base commit shows that it is ours."""
    doubted = [
        (draft.change, request.base, request.number)
        for draft in drafts
        if (request := draft.pull_request) and request.base and not draft.change.pull_request
    ]
    past.fetch({base for _, base, _ in doubted})
    for change, base, number in doubted:
        if past.has(base):
            change.pull_request = number


def _mark_undone_content(paired: Paired, fork: ComparedFork | None, copies: set[Draft]) -> None:
    originals = {sha for original in paired.undone.values() for sha in original.whole_commits}
    steps = {sha for story in paired.undone for sha in story.change.commits}
    in_fork = fork.reaches(originals | steps) if fork else set()
    for story, original in paired.undone.items():
        change = story.change
        if fork is None:
            change.undoes_fork_content = change.status == "rollback"
        elif change.status == "rollback" or not in_fork.issuperset(change.commits):
            # A fork that took a change together with its rollback never had it.
            had_it = original in copies or not in_fork.isdisjoint(original.whole_commits)
            change.undoes_fork_content = had_it


def _stories_of_copies(drafts: list[Draft], copies: set[Draft]) -> set[Draft]:
    """The rollbacks and relands of which the fork has every step."""
    ids = {origin_id for copy in copies for origin_id in copy.change.origin_ids}
    commits = {sha for copy in copies for sha in copy.change.commits}
    return {
        draft
        for draft in drafts
        if draft.change.status != "landed"
        and commits.issuperset(draft.change.commits)
        and ids.issuperset(draft.change.origin_ids)
    }


def _activity(earlier: list[LoggedCommit], reader: DraftReader) -> list[Activity]:
    """What was worked on just before a range that is too short to show the repository's areas."""
    drafts = [draft for commit in earlier for draft in reader.read(commit)]
    by_people, _ = fold_series(drafts, [])
    return [Activity(d.change.tags, list(d.files), d.change.title) for d in by_people if d.files]
