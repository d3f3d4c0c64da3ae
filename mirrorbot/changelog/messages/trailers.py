"""Separates what people wrote in a message from the lines that tools added.

Git's own trailer parser misses most of these, so whole lines are matched anywhere.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirrorbot.changelog.dialects import DIALECTS, any_of

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]"
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_OTHER_LABELS = any_of((*DIALECTS.other_labels, r"[A-Z][A-Za-z-]{1,20}(?:ed|[Oo]ff)-[Bb]y"))
_FALLBACK_LABELS = DIALECTS.fallback_id_labels


class Stripped(NamedTuple):
    text: str
    origin_ids: list[str]
    notes: dict[str, str]
    """The value of every other line that was taken out, by its label."""


def printable(message: str) -> str:
    """The message with Unix line ends, and without control or invisible characters."""
    if "\r" in message:
        message = message.replace("\r\n", "\n").replace("\r", "\n")
    if _UNPRINTABLE.search(message):
        message = _UNPRINTABLE.sub(_space_or_nothing, _TERMINAL_COLOUR.sub("", message))
    return message


def _space_or_nothing(found: re.Match[str]) -> str:
    return " " if found[0].isspace() else ""


class Trailers:
    def __init__(self, labels: Sequence[str] | None = None) -> None:
        self._labels = None if labels is None else {label.strip(" :=") for label in labels}
        id_labels = [
            *map(re.escape, [*(self._labels or ()), *_FALLBACK_LABELS]),
            *DIALECTS.id_labels,
        ]
        self._line = re.compile(
            rf"\n[ \t]*+(?:\* )?(?:({'|'.join(id_labels)})[:=][ \t]*+(\S++)[ \t]*+"
            rf"|({_OTHER_LABELS})[:=](.*+)|(?:BEGIN|END)_PUBLIC[ \t]*+)(?=\n)"
        )

    def strip(self, message: str) -> Stripped:
        pieces = self._line.split(f"\n{message}\n")
        ids, notes = [], {}
        for start in range(1, len(pieces), 5):
            id_label, origin_id, label, value = pieces[start : start + 4]
            if id_label and self._is_changelist(id_label):
                ids.append(origin_id)
            elif id_label or label:
                notes[id_label or label] = origin_id or value.strip()
        if len(ids) > 1:
            ids = list(dict.fromkeys(ids))
        elif not ids and notes and self._labels is None:
            ids = [notes[label] for label in _FALLBACK_LABELS if label in notes][:1]
        return Stripped("".join(pieces[::5]).strip(), ids, notes)

    def split_after_ids(self, message: str) -> Iterator[str]:
        """Pieces that each end with an origin id, then whatever follows the last id."""
        padded, start = f"\n{message}\n", 0
        for line in self._line.finditer(padded):
            if line[1] and self._is_changelist(line[1]):
                yield padded[start : line.end()]
                start = line.end()
        yield padded[start:]

    def _is_changelist(self, label: str) -> bool:
        return label not in _FALLBACK_LABELS if self._labels is None else label in self._labels
