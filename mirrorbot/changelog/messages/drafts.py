"""Turns one commit into drafts: changes that have not yet been compared with any other."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from mirrorbot.changelog.messages.batches import BatchEntry, split_batch
from mirrorbot.changelog.messages.claims import Claim, read_claim
from mirrorbot.changelog.messages.pull_requests import (
    PullRequestMessage,
    read_imported,
    read_merged,
)
from mirrorbot.changelog.messages.titles import read_change
from mirrorbot.changelog.messages.trailers import Stripped, Trailers, printable
from mirrorbot.changelog.model import Change
from mirrorbot.git.history import LoggedCommit

_REIMPORT = re.compile(r"(?:\w++: )?merged? (?:in )?changes from github\b", re.IGNORECASE)
_QUOTED_COMMIT = re.compile(r"^-{3}\nCommit [0-9a-f]{7,40} authored by ", re.MULTILINE)
_SHARED_NAME = re.compile(
    r"^A\. Unique |^copybara|^(?:an? )?(?:googler|anonymous|unknown|no ?one|nobody)$"
    r"|(?:^| )(?:authors|team(?: bot)?|gardener|robot|employees?|engineer(?:s|ing)?|contributors"
    r"|developers|maintainers)$",
    re.IGNORECASE,
)
_SHARED_ADDRESS = ("<noreply@", "<no-reply@", "<nobody@")


@dataclass(slots=True, eq=False, repr=False)
class Draft:
    change: Change
    subject: str
    """The title as it was written, tags and all."""
    claim: Claim | None = None
    files: dict[str, str] = field(default_factory=dict)
    pull_request: PullRequestMessage | None = None
    author: str = ""
    """`Name <address>`, as written."""
    in_batch: bool = False
    is_reimport: bool = False
    position: int = 0
    """Ancestors have lower positions."""
    whole_commits: list[str] = field(default_factory=list)
    """Those of its commits that hold all of it, so that reverting one undoes it."""
    copies: tuple[str, ...] = ()
    """When it was committed more than once, each commit that applied it."""

    def absorb(self, other: "Draft") -> None:
        """Account for the commits, ids and files of another draft."""
        change = self.change
        change.commits = _joined(change.commits, other.change.commits)
        change.origin_ids = _joined(change.origin_ids, other.change.origin_ids)
        self.files = self.files | {p: s for p, s in other.files.items() if p not in self.files}


def commits_undone_by(drafts: Iterable[Draft]) -> list[str]:
    """The ids of the commits that these say they undo, perhaps abbreviated."""
    claims = (draft.claim for draft in drafts if draft.claim and draft.claim.undoes)
    return [name for claim in claims for by, name in claim.references if by == "commit"]


def _joined(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


class DraftReader:
    def __init__(self, labels: Sequence[str] | None = None) -> None:
        self.trailers = Trailers(labels)

    def read(self, commit: LoggedCommit) -> list[Draft]:
        """The commit's draft, or one for each entry of a batch."""
        message = printable(commit.message)
        stripped = self.trailers.strip(message)
        text = stripped.text
        if _REIMPORT.match(text) or (" authored by " in text and _QUOTED_COMMIT.search(text)):
            drafts = [self._reimport(stripped, commit.author)]
        elif pull_request := read_merged(text) or read_imported(stripped, self.trailers):
            author = pull_request.author or commit.author
            drafts = [_draft(stripped._replace(text=pull_request.text), author, pull_request)]
            if pull_request.is_foreign_to(commit.files):
                drafts[0].change.pull_request = None
        elif entries := split_batch(message, len(stripped.origin_ids), self.trailers):
            drafts = [self._entry(entry) for entry in entries]
        else:
            drafts = [_draft(stripped, commit.author)]
        for draft in drafts:
            draft.change.commits.append(commit.sha)
            draft.whole_commits.append(commit.sha)
        if len(drafts) == 1:
            drafts[0].files = commit.files
        return drafts

    def _reimport(self, message: Stripped, author: str) -> Draft:
        """The draft of public work coming back in, without the commits that it quotes."""
        text = _QUOTED_COMMIT.split(message.text, 1)[0].strip()
        draft = _draft(Stripped(text, message.origin_ids[-1:], {}), author)
        draft.claim, draft.is_reimport = None, True
        return draft

    def _entry(self, entry: BatchEntry) -> Draft:
        stripped = self.trailers.strip(entry.text)
        ids = stripped.origin_ids
        if entry.origin_id and entry.origin_id.isdigit():
            ids = [entry.origin_id]  # An id line after the last entry is the whole batch's.
        elif entry.origin_id and (not ids or ids[0] in stripped.notes.values()):
            ids = [entry.origin_id]
        return _draft(stripped._replace(origin_ids=ids), entry.author or "", in_batch=True)


def _draft(
    message: Stripped,
    author: str,
    pull_request: PullRequestMessage | None = None,
    *,
    in_batch: bool = False,
) -> Draft:
    change, subject = read_change(message.text)
    change.origin_ids = message.origin_ids
    author = message.notes.get("ORIGINAL_AUTHOR") or author
    change.author = credit(author, bool(message.origin_ids))
    branch = pull_request.branch if pull_request else ""
    squashed = in_batch or bool(change.pull_request)
    claim = read_claim(subject, message.text, squashed=squashed, branch=branch)
    if pull_request:
        change.pull_request = pull_request.number
        change.pull_request_url = pull_request.url
    return Draft(change, subject, claim, {}, pull_request, author, in_batch)


@lru_cache(maxsize=4096)
def credit(author: str, is_export: bool) -> str | None:
    """The name to show, unless it is one that an export gives to everybody."""
    name = printable(author[:200]).partition("<")[0].strip()
    has_no_address = is_export and any(address in author for address in _SHARED_ADDRESS)
    return None if not name or has_no_address or _SHARED_NAME.search(name) else name
