"""Splits a commit that carries several changes into one text for each."""

import re
from itertools import pairwise
from typing import NamedTuple

from mirrorbot.changelog.messages.trailers import Trailers

# Copybara's squashed exports: `--`, then `SHA by Name <mail>:` or `NUMBER by user:`.
_AUTHORED_HEADER = re.compile(
    r"^ *+(?P<id>[0-9a-f]{40}|\d{5,12}) ++by (?P<author>[^<\n]{1,100}?(?: ?<[^<>\n]*+>)?): *+$",
    re.MULTILINE,
)
_NUMBERED_HEADER = re.compile(r"^Change(?: (?P<id>\d{5,12})|:) *+(?=\n\t)", re.MULTILINE)
_LISTED_ENTRY = re.compile(
    r"^ *+- (?P<id>[0-9a-f]{40}) (?P<text>.{0,300}) by (?P<author>[^<\n]{1,100} <[^<>\n]*+>) *+$",
    re.MULTILINE,
)
_UNLISTED_COUNT = re.compile(r"^ *+\(And (\d++) more changes\)", re.MULTILINE)
_EXPORT_HEADING = re.compile(r"\s*+(?:$|-|.{0,40}\b(?:changes|export)\b)", re.IGNORECASE)
_VENDORED_HEADING = re.compile(r"\s*+Import of ")
_SYNC_HEADING = re.compile(r"branch[ _]\d{5,}", re.IGNORECASE)
_FIRST_BULLET = re.compile(r"^\* ", re.MULTILINE)


class BatchEntry(NamedTuple):
    text: str
    origin_id: str | None = None
    """From its header. An id line in the text is preferred."""
    author: str | None = None


def is_sync_heading(subject: str) -> bool:
    """Whether this is the title of a pull request that only carries exported changes."""
    return bool(_SYNC_HEADING.match(subject))


def split_batch(message: str, id_count: int, trailers: Trailers) -> list[BatchEntry]:
    """The entries of a batch. An ordinary message has none."""
    entries = []
    if " by " in message:
        entries = authored_entries(message) or _listed_entries(message)
    if not entries and "\n\t" in message:
        entries = _entries_under(_NUMBERED_HEADER, message)
    if not entries and (id_count > 1 or (id_count and is_sync_heading(message))):
        entries = _entries_ending_in_ids(message, trailers)
    return entries


def authored_entries(message: str) -> list[BatchEntry]:
    return _entries_under(_AUTHORED_HEADER, message)


def _entries_under(header: re.Pattern[str], message: str) -> list[BatchEntry]:
    entries = []
    for this, following in pairwise([*header.finditer(message), None]):
        assert this
        lines = message[this.end() : following.start() if following else None].split("\n")
        text = "\n".join(line.strip() for line in lines if line.strip() != "--")
        entries.append(BatchEntry(text, this["id"], this.groupdict().get("author")))
    return entries


def _listed_entries(message: str) -> list[BatchEntry]:
    listed = list(_LISTED_ENTRY.finditer(message))
    if not listed:
        return []
    # Under a title of its own, the list is a vendored project's log: one change here.
    heading = message[: listed[0].start()]
    if _VENDORED_HEADING.match(heading) or not _EXPORT_HEADING.match(heading):
        return []
    entries = [BatchEntry(item["text"], item["id"], item["author"]) for item in listed]
    if unlisted := _UNLISTED_COUNT.search(message):
        entries.append(BatchEntry(f"{unlisted[1]} more changes that the export does not list"))
    return entries


def _entries_ending_in_ids(message: str, trailers: Trailers) -> list[BatchEntry]:
    *pieces, remainder = trailers.split_after_ids(message)
    if bullet := _FIRST_BULLET.search(pieces[0]):
        pieces[0] = pieces[0][bullet.start() :]
    texts: list[str] = []
    for piece in map(str.strip, pieces):
        if texts and not piece.startswith("* ") and not trailers.strip(piece).text:
            texts[-1] += f"\n{piece}"  # A second id of the same change.
        else:
            texts.append(piece.removeprefix("* "))
    if len(texts) == 1 and not is_sync_heading(message):
        return []
    return [BatchEntry(text) for text in [*texts, *_FIRST_BULLET.split(remainder)[1:]]]
