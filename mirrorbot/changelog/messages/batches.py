"""Splits a commit that carries several changes into one text for each."""

import re
from itertools import pairwise
from typing import NamedTuple

from mirrorbot.changelog.dialects import DIALECTS
from mirrorbot.changelog.messages.trailers import Trailers

_LISTED_ENTRY = re.compile(
    r"^ *+- (?P<id>[0-9a-f]{40}) (?P<text>.{0,300}) by (?P<author>[^<\n]{1,100} <[^<>\n]*+>) *+$",
    re.MULTILINE,
)
_UNLISTED_COUNT = r"(?m)^ *+\(And (\d++) more changes\)"
_EXPORT_HEADING = r"(?i)\s*+(?:$|-|.{0,40}\b(?:changes|export)\b)"
_VENDORED_HEADING = r"\s*+Import of "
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
    entries = entries_under_headers(message)
    if not entries and " by " in message:
        entries = _listed_entries(message)
    if not entries and (id_count > 1 or (id_count and is_sync_heading(message))):
        entries = _entries_ending_in_ids(message, trailers)
    return entries


def entries_under_headers(message: str) -> list[BatchEntry]:
    for cue, pattern in DIALECTS.entry_headers:
        if cue in message and (entries := _entries_under(re.compile(pattern, re.M), message)):
            return entries
    return []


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
    if re.match(_VENDORED_HEADING, heading) or not re.match(_EXPORT_HEADING, heading):
        return []
    entries = [BatchEntry(item["text"], item["id"], item["author"]) for item in listed]
    if unlisted := re.search(_UNLISTED_COUNT, message):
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
