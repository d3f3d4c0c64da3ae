"""What identifies a commit's work across repositories, read from its message alone."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mirrorbot.changelog.messages.drafts import DraftReader
from mirrorbot.git.history import LoggedCommit

_reader = lru_cache(DraftReader)


class Identity(NamedTuple):
    title: str
    """Without tags and pull request number. Empty when the message has no title of its own."""
    origin_ids: tuple[str, ...]
    """Those of every entry of a batch, but none that is only quoted."""
    pull_request: int | None
    source_commits: tuple[str, ...]
    """The commits that an imported pull request was made from."""


def identify(message: str, labels: Sequence[str] | None = None) -> Identity:
    reader = _reader(None if labels is None else tuple(labels))
    drafts = reader.read(LoggedCommit("", [], "", message, {}))
    ids = tuple(dict.fromkeys(each for draft in drafts for each in draft.change.origin_ids))
    if len(drafts) > 1:
        return Identity("", ids, None, ())
    change, pull_request = drafts[0].change, drafts[0].pull_request
    title = "" if change.described_by_paths else change.title
    sources = pull_request.source_commits if pull_request else ()
    return Identity(title, ids, change.pull_request, sources)
