"""The steps from a git range to a changelog, in order."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime
from itertools import chain
from pathlib import Path

from mirrorbot.changelog.areas import SAMPLE_COMMITS, Activity, group_into_areas
from mirrorbot.changelog.changes.duplicates import merge_duplicates
from mirrorbot.changelog.changes.files import record_files
from mirrorbot.changelog.changes.merges import join_pull_requests
from mirrorbot.changelog.changes.series import fold_series, folded_group
from mirrorbot.changelog.fork import ComparedFork
from mirrorbot.changelog.messages.closing import closing_references
from mirrorbot.changelog.messages.drafts import Draft, DraftReader, commits_undone_by
from mirrorbot.changelog.model import Changelog, ChangelogOptions
from mirrorbot.changelog.rollbacks.pairing import Paired, pair_rollbacks
from mirrorbot.changelog.rollbacks.past import Past
from mirrorbot.changelog.rollbacks.targets import Targets
from mirrorbot.changelog.selection import count_commits, touching
from mirrorbot.changelog.summary import summarise
from mirrorbot.git.history import History, LoggedCommit

_DEFAULT_OPTIONS = ChangelogOptions()


def read_changelog(
    repo: str | Path,
    revisions: str | Sequence[str],
    *,
    since: datetime | None = None,
    fork: str | None = None,
    options: ChangelogOptions = _DEFAULT_OPTIONS,
    env: Mapping[str, str] | None = None,
) -> Changelog:
    """The changelog of a range of a local repository.

    `revisions` mean what they do to `git log`. `since` leaves out what the branch already held
    at that moment. `fork` is a revision whose own changes the range is compared with. `env` is
    added to git's environment.
    """
    history = History(repo, env)
    span = history.resolve([revisions] if isinstance(revisions, str) else revisions)
    if since:
        span.known.extend(history.tips_before(span.tips, since))
    own_fork = None if fork is None else ComparedFork(history, fork, span.tips)
    reader = DraftReader(options.origin_labels)

    commits: dict[str, LoggedCommit] = {}
    drafts_of: dict[str, list[Draft]] = {}
    closes: list[str] = []
    for commit in history.commits(span):
        commits[commit.sha] = commit
        drafts_of[commit.sha] = reader.read(commit)
        closes += closing_references(commit.message)
    boundary = sorted({p for commit in commits.values() for p in commit.parents} - commits.keys())

    with closing(Past(history, boundary, reader)) as past:
        undone = commits_undone_by(chain.from_iterable(drafts_of.values()))
        past.fetch({name for name in undone if name not in commits})
        merged = join_pull_requests(commits, drafts_of, lambda n: n in commits or past.has(n))
        drafts = merge_duplicates(merged.drafts)
        _number_own_imports(drafts, past)
        copies = own_fork.copies_among(drafts, commits, reader) if own_fork else set()
        paired = pair_rollbacks(drafts, Targets(drafts, commits, past))
    _mark_undone_content(paired, own_fork, copies)

    age = {sha: index for index, sha in enumerate(commits)}
    drafts = sorted(paired.drafts, key=lambda draft: age[draft.change.commits[0]])
    copies |= _stories_of_copies(drafts, copies)
    already_there = [draft for draft in drafts if draft in copies]
    drafts, folded = fold_series([d for d in drafts if d not in copies], merged.carriers)
    if already_there:
        folded.append(folded_group("duplicate", "Changes that the fork already has", already_there))
    for draft in drafts:
        record_files(draft)

    changes = [draft.change for draft in drafts]
    batches = [draft.change.commits[0] for draft in drafts if draft.in_batch and not draft.files]
    batch_paths = {sha: list(commits[sha].files) for sha in dict.fromkeys(batches)}
    if own_fork:
        folded += own_fork.touching_batches(batch_paths)
        own_fork.mark(changes, folded)
    folded.sort(key=lambda group: -len(group.commits))

    earlier = _activity(history, boundary, SAMPLE_COMMITS - len(commits), reader) if changes else []
    areas = group_into_areas(changes, earlier=earlier, batch_paths=batch_paths, options=options)
    count = len(commits)
    if options.paths:
        areas, folded = touching(options.paths, areas, folded, commits)
        count = count_commits(areas, folded)
    changelog = summarise(count, areas, folded, options=options, against_fork=bool(own_fork))
    changelog.closing_references = list(dict.fromkeys(closes))
    return changelog


def _number_own_imports(drafts: list[Draft], past: Past) -> None:
    """A pull request that seemed another project's is this one's if its base commit is here."""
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


def _activity(history: History, tips: list[str], limit: int, reader: DraftReader) -> list[Activity]:
    """What was worked on just before a range that is too short to show the repository's areas."""
    if limit <= 0:
        return []
    with history.sample(tips, limit) as sample:
        drafts = [draft for commit in sample for draft in reader.read(commit)]
    by_people, _ = fold_series(drafts, [])
    return [Activity(d.change.tags, list(d.files), d.change.title) for d in by_people if d.files]
