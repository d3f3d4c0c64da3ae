"""Reads what a message says that it undoes or brings back."""

import re
from typing import Literal, NamedTuple

_OPENING = re.compile(
    r"(?:\[[^\]]{0,40}\][ :]*+)*?\[?(?:automated (?:g4 )?|partial(?:ly)? |temporar(?:y|ily) )?"
    r"(?:(?P<undo>revert(?:s|ed|ing)?|roll(?:s|ed|ing)?[ -]?back|undo)"
    r"|re-?(?:land|apply|submit)(?:ing)?|roll(?:ing)?[ -]?forward)\b\]?(?: of\b)?[ :]*+",
    re.IGNORECASE,
)
_MARKER = re.compile(
    r"^(?:\[[^\]\n]{0,40}\] ?)*+[ \t]*+(?:"
    r"(?:Automated (?:g4 )?rollback of|Reverts) (?:changelist|change) (?P<id>\d++)"
    r"|(?:Automated (?:g4 )?rollback of commit|This reverts commit|Reverts)\s(?P<commit>[0-9a-f]{7,64})\b"
    r"|Reverts [\w.-]++/[\w.-]++#(?P<pull_request>\d{1,9})"
    r")(?P<rest>.*+)",
    re.MULTILINE,
)
_ONLY_IN_PART = re.compile(r"\bpartial|\bparts? of\b|\bin part\b", re.IGNORECASE)
_SQUASHED_COMMIT = re.compile(r"^\* ", re.MULTILINE)


class Reference(NamedTuple):
    by: Literal["id", "commit", "pull_request"]
    value: str


class Claim(NamedTuple):
    """With neither references nor a quoted title, it is only a label."""

    undoes: bool
    """False when it says that it brings something back."""
    references: tuple[Reference, ...] = ()
    quoted: str | None = None
    """The target's subject."""


def read_claim(subject: str, text: str, *, squashed: bool) -> Claim | None:
    opening = _OPENING.match(subject)
    if not opening and "everts" not in text and "rollback of" not in text:
        return None
    if squashed and not opening and (bullet := _SQUASHED_COMMIT.search(text)):
        text = text[: bullet.start()]  # The rest tells how the pull request was made.
    markers = list(_MARKER.finditer(text))
    quoted = _quoted(subject[opening.end() :]) if opening else None
    own_words = subject.replace(quoted, "") if quoted else subject
    if any(_ONLY_IN_PART.search(words) for words in [own_words, *(m["rest"] for m in markers)]):
        return Claim(undoes=True) if markers or (opening and opening["undo"]) else None
    if markers:
        references = tuple(dict.fromkeys(map(_reference, markers)))
        return Claim(True, references, quoted if opening and opening["undo"] else None)
    if not opening:
        return None
    if opening["undo"]:
        return Claim(undoes=True, quoted=quoted)
    return Claim(undoes=False, quoted=quoted or subject[opening.end() :])


def is_only_a_marker(title: str) -> bool:
    return bool(_MARKER.match(title))


def _reference(marker: re.Match[str]) -> Reference:
    if marker["id"]:
        return Reference("id", marker["id"])
    if marker["commit"]:
        return Reference("commit", marker["commit"])
    return Reference("pull_request", marker["pull_request"])


def _quoted(words: str) -> str | None:
    end = words.rfind('"')
    return words[1:end] if words.startswith('"') and end > 1 else None
