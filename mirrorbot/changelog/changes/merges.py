"""Makes one change of each merged pull request, and sets aside merges that only carry others."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mirrorbot.changelog.changes.inner_rollbacks import (
    HasCommit,
    beside_rollbacks,
    joint_claim,
    of_other_work,
    standing,
)
from mirrorbot.changelog.messages.batches import is_sync_heading
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import comparable
from mirrorbot.git.edits import combined
from mirrorbot.git.history import LoggedCommit

_LONG_LIVED_BRANCH = re.compile(r"dev|develop|development|next|staging|release.*|[rv]\d[\d.x]*")
# A pull request from a long-lived branch with more commits than this is a release, not a change.
_MOST_COMMITS_OF_A_TOPIC = 10
_LONGEST_JOINED_BODY = 20_000
_MENTIONS_A_BRANCH = r"(?i)merg(?:e|ing) .*\b(?:branch|master|main|upstream)\b"
_BRANCH = (
    r"[`'\"]?(?:\S+/)?(?:main|master|trunk|dev|develop|next|stable\S*|release\S*|v?\d\S*)[`'\"]?"
)
_JOINS_BRANCHES = (
    rf"(?i)(?:merg(?:e|ing)|sync|(?:back|forward).?merge) (?:back )?(?:(?:branch|tag|release) )?"
    rf"(?:{_BRANCH}(?: branch)?(?: back)?(?: (?:in)?to \S+)?|\S+(?: back)? (?:in)?to {_BRANCH})"
    r"(?: branch)?\.?"
)
_NAMES_MORE_WORK = r" (?:and|then|but) |[;+&]"
_GATHERS_OTHERS = r"(?i)\b(?:merg|sync|backport|cherry.?pick|picks|release|promot|rollup|deploy)"


class Merged(NamedTuple):
    drafts: list[Draft]
    carriers: list[Draft]


@dataclass(eq=False, repr=False)
class _Branch:
    """What a line of history has brought so far, oldest first."""

    loose: list[Draft] = field(default_factory=list)
    """Commits with no origin id, which a pull request that holds them makes one change of."""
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
        elif first.in_batch or first.change.origin_ids or first.pull_request:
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
    if not _is_one_topic(merge, brought):
        brought.settled += [part for part in brought.loose if part.change.pull_request]
        brought.loose = [part for part in brought.loose if not part.change.pull_request]
    parts = brought.loose
    if (
        len(parts) <= len(brought.settled)
        or _is_release(merge, brought)
        or not (lasting := standing(parts))
    ):
        brought.merges.append(merge)
        return
    rollbacks = of_other_work(lasting, has_commit)
    apart = rollbacks
    if merge.claim or len(rollbacks) == len(lasting):
        merge.claim = joint_claim(merge, rollbacks)
        apart = beside_rollbacks(merge, lasting)
        if apart and merge.claim and re.search(_NAMES_MORE_WORK, merge.subject.rpartition('"')[2]):
            merge.claim, apart = merge.claim._replace(goes_further=True), []
    # In one change with the rest, a rollback would leave its target standing, or hide other work.
    for part in apart:
        part.change.pull_request = part.change.pull_request or merge.change.pull_request
    brought.settled += apart
    parts = [part for part in parts if part not in apart]
    lasting = [part for part in lasting if part not in apart]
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


def _is_one_topic(merge: Draft, brought: _Branch) -> bool:
    """Whether a pull request is the change, although its commits bear the numbers of others."""
    numbered = [part for part in brought.loose if part.change.pull_request]
    if not numbered or len(brought.loose) == 1:
        return True
    branch = merge.pull_request.branch if merge.pull_request else ""
    return not (
        len(numbered) > _MOST_COMMITS_OF_A_TOPIC
        or merge.change.described_by_paths
        or _LONG_LIVED_BRANCH.fullmatch(branch)
        or re.fullmatch(_BRANCH, branch)
        or re.search(_GATHERS_OTHERS, merge.subject)
    )


def _is_release(merge: Draft, brought: _Branch) -> bool:
    title, count = merge.change.title, len(brought.loose)
    if title[:4].lower() in ("merg", "sync", "back", "forw") and (
        re.fullmatch(_JOINS_BRANCHES, title) or (count > 1 and re.match(_MENTIONS_A_BRANCH, title))
    ):
        return True
    branch = merge.pull_request.branch if merge.pull_request else ""
    return count > _MOST_COMMITS_OF_A_TOPIC and bool(_LONG_LIVED_BRANCH.fullmatch(branch))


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
    change.tags = change.tags or _shared_tags(change.title, parts)
    change.parts = [part.change for part in parts]
    change.author = lead.change.author
    texts = [change.body]
    for part in parts:
        part.change.paths = list(part.files)
        texts += [
            "" if part.change.title == change.title else f"* {part.subject}",
            part.change.body,
        ]
        change.marked_breaking |= part.change.marked_breaking
        change.release_note = change.release_note or part.change.release_note
    change.body = "\n\n".join(filter(None, texts))[:_LONGEST_JOINED_BODY]


def _shared_tags(title: str, parts: list[Draft]) -> list[str]:
    """The tags of the commit that has the pull request's title, or those that several all have."""
    for part in parts:
        if comparable(part.change.title) == comparable(title):
            return part.change.tags
    tags = parts[0].change.tags if len(parts) > 1 else []
    return [tag for tag in tags if all(tag in part.change.tags for part in parts)]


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
