"""Packs rendered mrkdwn into Block Kit messages that stay inside Slack's limits."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mirrorbot.render import escaping

Payload = dict[str, Any]

_HEADER_LENGTH = 150
_SECTION_LENGTH = 3000
_MOST_BLOCKS = 50
# Slack documents no total, but has refused blocks that came to about 13,200 characters.
_MESSAGE_LENGTH = 12_000
_SECTION_JSON_LENGTH = 10_000

# A line is never cut inside a link or an entity.
_UNBREAKABLE = re.compile(r"<[^<>]{1,700}>|&\w{2,3};|.", re.DOTALL)


def pack_messages(title: str, summary: str, details: str = "") -> list[Payload]:
    """The summary under a header, then the details in messages of their own.

    `title` is raw text. The others are mrkdwn, escaped already; a blank line starts a section.
    """
    heading = _shorten(escaping.slack(title).strip() or "Changelog", _HEADER_LENGTH)
    header = {"type": "header", "text": {"type": "plain_text", "text": heading, "emoji": False}}
    messages = [*_fill([header, *_sections(summary)]), *_fill(list(_sections(details)))]
    return [
        {
            "text": f"{heading} (continued)" if index else heading,
            "blocks": blocks,
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
        }
        for index, blocks in enumerate(messages)
    ]


def _length(text: str) -> int:
    """The length in UTF-16 units, the larger of the two ways in which Slack might count."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _fits_a_section(text: str) -> bool:
    return _length(text) <= _SECTION_LENGTH and len(json.dumps(text)) <= _SECTION_JSON_LENGTH


def _cut(text: str, length: int) -> Iterator[str]:
    piece, size = "", 0
    for unit in _UNBREAKABLE.findall(text):
        if size + _length(unit) > length:
            yield piece
            piece, size = "", 0
        piece += unit
        size += _length(unit)
    yield piece


def _shorten(text: str, length: int) -> str:
    return text if _length(text) <= length else next(_cut(text, length - 1)) + "…"


def _lines(paragraph: str) -> Iterator[str]:
    for line in paragraph.split("\n"):
        if _fits_a_section(line):
            yield line
        else:
            # In JSON one unit takes up to six characters.
            yield from _cut(line, _SECTION_JSON_LENGTH // 6 - 1)


def _sections(text: str) -> Iterator[Payload]:
    for paragraph in text.split("\n\n"):
        texts: list[str] = []
        for line in filter(str.strip, _lines(paragraph)):
            if texts and _fits_a_section(joined := f"{texts[-1]}\n{line}"):
                texts[-1] = joined
            else:
                texts.append(line)
        for section in texts:
            yield {"type": "section", "text": {"type": "mrkdwn", "text": section, "verbatim": True}}


def _fill(blocks: list[Payload]) -> list[list[Payload]]:
    messages: list[list[Payload]] = []
    room = 0
    for block in blocks:
        size = len(json.dumps([block]))
        if size > room or len(messages[-1]) == _MOST_BLOCKS:
            messages.append([])
            room = _MESSAGE_LENGTH
        messages[-1].append(block)
        room -= size
    return messages
