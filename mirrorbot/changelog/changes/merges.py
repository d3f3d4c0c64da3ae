"""Makes one change of each merged pull request, and sets aside merges that only carry others."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mirrorbot.changelog.changes.inner_rollbacks import (
    HasCommit,
    joint_claim,
    of_other_work,
    standing,
)
from mirrorbot.changelog.messages.batches import is_sync_heading
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.git.edits import combined
from mirrorbot.git.history import LoggedCommit

_LONG_LIVED_BRANCH = re.compile(r"dev|develop|development|next|staging|release.*|[rv]\d[\d.x]*")
# A pull request from a long-lived branch with more commits than this is a release, not a change.
_MOST_COMMITS_OF_A_TOPIC = 10
_LONGEST_JOINED_BODY = 20_000
_JOINS_BRANCHES = re.compile(r"merg(?:e|ing) .*\b(?:branch|master|main)\b", re.IGNORECASE)


@dataclass
class Merged:
    drafts: list[Draft] = field(default_factory=list)
    carriers: list[Draft] = field(default_factory=list)


@dataclass(slots=True)
class _Branch:
    """What a line of history has brought so far, oldest first."""

    loose: list[Draft] = field(default_factory=list)
    """Commits with no id or pull request of their own."""
    merges: list[Draft] = field(default_factory=list)
    settled: list[Draft] = field(default_factory=list)

    def take(self, other: "_Branch") -> None:
        self.loose += other.loose
        self.merges += other.merges
        self.settled += other.settled


def join_pull_requests(
    commits: Mapping[str, LoggedCommit], drafts: Mapping[str, list[Draft]], has_commit: HasCommit
) -> Merged:
    branches = [_Branch()]
    claims = [own[0].claim for own in drafts.values()]
    reverted = {reference.value for claim in claims if claim for reference in claim.references}
    for position, (commit, finished) in enumerate(_walk(commits)):
        if not finished:
            branches.append(_Branch())
            continue
        own = drafts[commit.sha]
        for draft in own:
            draft.position = position
        first, is_merge = own[0], len(commit.parents) > 1
        brought = branches.pop() if is_merge else None
        branch = branches[-1]
        if brought and not first.in_batch:
            _merge(first, brought, has_commit)
            if commit.sha in reverted and first in brought.merges:
                for carried in brought.loose + brought.settled:
                    carried.whole_commits.append(commit.sha)
        elif first.in_batch or first.change.origin_ids or first.change.pull_request:
            branch.settled += own
        else:
            branch.loose += own
        if brought:
            branch.take(brought)
    return Merged(branches[0].settled + branches[0].loose, branches[0].merges)


def _walk(commits: Mapping[str, LoggedCommit]) -> Iterator[tuple[LoggedCommit, bool]]:
    """Each commit after its parents. A merge also comes, unfinished, before what it brings in."""
    seen = set()
    parents = {parent for commit in commits.values() for parent in commit.parents}
    todo: list[str | tuple[LoggedCommit, bool]] = [
        sha for sha in reversed([*commits]) if sha not in parents
    ]
    while todo:
        step = todo.pop()
        if not isinstance(step, str):
            yield step
        elif step not in seen and (commit := commits.get(step)):
            seen.add(step)
            todo.append((commit, True))
            if len(commit.parents) > 1:
                todo += [*commit.parents[:0:-1], (commit, False)]
            todo += commit.parents[:1]


def _merge(merge: Draft, brought: _Branch, has_commit: HasCommit) -> None:
    """Add a merge to what it brought in, as a change or as a carrier."""
    if not _is_pull_request(merge):
        brought.merges.append(merge)
        return
    if len(brought.settled) == 1 and not brought.loose and not brought.settled[0].in_batch:
        only = brought.settled[0]
        if only.change.pull_request in (None, merge.change.pull_request):
            brought.loose, brought.settled = [only], []
    parts = brought.loose
    if (
        len(parts) <= len(brought.settled)
        or _is_release(merge, brought)
        or not (lasting := standing(parts))
    ):
        brought.merges.append(merge)
        return
    rollbacks = of_other_work(lasting, has_commit)
    if merge.claim or len(rollbacks) == len(lasting):
        merge.claim = joint_claim(merge, rollbacks)
    elif rollbacks:
        # Hidden in a pull request about something else, they would leave their targets standing.
        brought.settled += rollbacks
        parts = [part for part in parts if part not in rollbacks]
        lasting = [part for part in lasting if part not in rollbacks]
    _describe(merge, lasting)
    _gather(merge, parts, brought.merges)
    brought.loose, brought.merges = [], []
    brought.settled.append(merge)


def _is_pull_request(merge: Draft) -> bool:
    if is_sync_heading(merge.subject):
        return False
    if merge.pull_request:
        return not is_sync_heading(merge.pull_request.branch)
    has_identity = merge.change.pull_request or merge.change.origin_ids
    return bool(has_identity) and not merge.subject.startswith("Merge")


def _is_release(merge: Draft, brought: _Branch) -> bool:
    branch = merge.pull_request.branch if merge.pull_request else ""
    if len(brought.loose) > 1 and _JOINS_BRANCHES.match(merge.change.title):
        return True
    is_large = len(brought.loose) > _MOST_COMMITS_OF_A_TOPIC
    return is_large and bool(_LONG_LIVED_BRANCH.fullmatch(branch))


def _describe(merge: Draft, parts: list[Draft]) -> None:
    """Fill in from a pull request's commits what its merge does not say."""
    change = merge.change
    lead = next((part for part in parts if not part.change.described_by_paths), parts[0])
    cut_short = change.title.endswith("…") and lead.change.title.startswith(change.title[:-1])
    # A commit with an origin id was titled at its source, whatever its cherry-pick is called.
    was_picked = lead.change.origin_ids and not lead.change.described_by_paths
    if change.described_by_paths or cut_short or was_picked:
        merge.subject, change.title = lead.subject, lead.change.title
        change.described_by_paths, change.kind = lead.change.described_by_paths, lead.change.kind
        change.tags = lead.change.tags
    elif change.kind == "change" and len(parts) == 1:
        change.kind = lead.change.kind
    change.tags = change.tags or lead.change.tags
    change.author = lead.change.author
    texts = [change.body]
    for part in parts:
        texts += [
            "" if part.change.title == change.title else f"* {part.subject}",
            part.change.body,
        ]
        change.marked_breaking |= part.change.marked_breaking
        change.release_note = change.release_note or part.change.release_note
    change.body = "\n\n".join(filter(None, texts))[:_LONGEST_JOINED_BODY]


def _gather(merge: Draft, parts: list[Draft], inner_merges: list[Draft]) -> None:
    change = merge.change
    files: dict[str, str] = {}
    for part in [*parts, *inner_merges]:
        change.commits += part.change.commits
        change.origin_ids += [i for i in part.change.origin_ids if i not in change.origin_ids]
        for path, edit in part.files.items():
            if path not in files:
                files[path] = edit
            elif whole := combined(files[path], edit):
                files[path] = whole
            else:
                del files[path]  # It never reached the branch.
    merge.files = files
    if len(parts) == 1:
        merge.whole_commits += parts[0].whole_commits
