"""Reads what a message says that it undoes or brings back."""

import re
from typing import Literal, NamedTuple

from mirrorbot.changelog.dialects import DIALECTS, any_of

_OPENING = re.compile(
    # Tags, emoji and the numbers of tickets
    r"(?:(?:\[[^\]]{0,40}\]|:\w++:|[^\w\x00-\x7f]++|\(?(?:[a-z]\w*+-|#)\d++\)?)[ :,|-]*+){0,4}?"
    r"(?:[^ :]{1,40}+: (?=revert \"))?"
    r"\[?(?:automated (?:g4 )?|partial(?:ly)? |temporar(?:y|ily) )?"
    # Gerrit numbers a chain: "Revert^2" brings back what "Revert" undid.
    r"(?:revert\^\d?[02468]"
    r"|(?P<undo>revert(?:s|ed|ing|\^\d++)?|roll(?:s|ed|ing)?[ -]?back|undo)"
    r"|re-?(?:land|apply|submit)(?:ing)?|roll(?:ing)?[ -]?forward)\b"
    r"(?: of\b|\([^()]{1,60}\)!?(?=:))?(?P<separator>[\]:]*+) *+",
    re.IGNORECASE,
)
_MARKER = re.compile(
    r"\n(?:\[[^\]\n]{0,40}\] ?)*+(?:"
    rf"{any_of(DIALECTS.reverts_id)}(?P<id>\d++)"
    rf"|{any_of(('This reverts commits?', *DIALECTS.reverts_commit))}\s"
    r"(?P<commit>[0-9a-f]{7,64})\b"
    r"(?P<more>(?:(?:,?\sand|,)\s(?:commit )?[0-9a-f]{7,64}\b)*+)"
    rf"|{any_of(DIALECTS.reverts_pull_request)}(?P<pull_request>\d{{1,9}})"
    r"(?P<numbers>(?:(?:,? and|,)? #\d{1,9})*+)"
    # A commit id nearly fills its line, so the sentence often ends on the next one.
    r")(?P<rest>.*+(?:(?<!\.)\n[a-z].*+)?)"
)
_COMMIT_ID = r"\b[0-9a-f]{7,64}\b"
# How Conventional Commits names the targets of a "revert:".
_REFS_FOOTER = r"(?m)^Refs: ((?:[0-9a-f]{7,64}\b[, ]*+)++)$"
_RELAND_OF = r"(?m)^This (?:is a reland of|re(?:lands|applies)) (?:commit )?([0-9a-f]{7,64})\b"
_NAMED_ALONE = (
    r"(?i)(?:(?:cl[ /]|changelist |change )(?P<id>\d{5,})|(?:commit )?(?P<commit>[0-9a-f]{7,64})"
    r"|(?:PR )?#(?P<pull_request>\d{1,9}))\.?"
)
_REVERT_BUTTON_BRANCH = r"revert-(\d{1,9})-"
_OWN_NUMBER = re.compile(r" \(#\d++\)$")
_ONLY_IN_PART = re.compile(r"\bpartial(?:ly)?\b|\bparts? of\b|\bin part\b", re.IGNORECASE)
_WITH_EXCEPTION = re.compile(r"\W*+(?:except|apart from|but keep)", re.IGNORECASE)
_PARTIAL_ROLLBACK = re.compile(r"\bpartial(?:ly)? (?:revert|roll|undo)", re.IGNORECASE)
_PARTIAL_MARKER = (
    r"(?im)^(?:This (?:\w++ )?(?:is )?(?:an? )?)?(?:partial(?:ly)?|partly) revert"
    r"|^This (?:\w++ )?reverts (?:only )?(?:an? )?(?:parts?|portions?|some|half) of\b"
)
_ANOTHER_TRY = (
    r"(?i)\b(?:revert\^\d?[02468]\b|re-?(?:land|apply|submit|attempt)|roll(?:ing)?[ -]?forward"
    r"|(?:take|try|attempt) #?[2-9]|(?:second|third|2nd|3rd) (?:try|attempt))"
)
_GOES_FURTHER = re.compile(r"[ ,]*+(?:and|but|while|then)\b", re.IGNORECASE)
_RESTORES = (
    r"(?i)(?:bring|add|put)(?:s|ing)? (?:\S++ ){0,5}?back\b|restor|reinstat"
    r"|re-?(?:add|enabl|introduc)"
)
_SAYS_IT_UNDOES = (
    r"(?i)\b(?:revert|roll(?:s|ed|ing)?[ -]?back|undo|undid|back(?:s|ed|ing)?[ -]?out)"
)
_SQUASHED_COMMIT = re.compile(r"^\* ", re.MULTILINE)


class Reference(NamedTuple):
    by: Literal["id", "commit", "pull_request"]
    value: str


class Claim(NamedTuple):
    """What a message says that it undoes. With no reference or quoted title, only a label."""

    undoes: bool
    """False when it says that it brings something back."""
    references: tuple[Reference, ...] = ()
    quoted: str | None = None
    """The target's subject."""
    by_tool: bool = False
    """Written in a tool's own form, so it holds even when the target cannot be found."""
    in_part: bool = False
    """It says that some of its target stays."""
    unquoted: str | None = None
    """What follows "Revert", which may be the target's subject or any other words."""
    goes_further: bool = False
    """It says that it does something else as well."""


_IN_PART = Claim(undoes=True, in_part=True)


def read_claim(
    subject: str, text: str, *, squashed: bool = False, branch: str = ""
) -> Claim | None:
    opening = _OPENING.match(subject)
    if not opening and not _MARKER.search(f"\n{text}"):
        return None
    if squashed and not opening and (bullet := _SQUASHED_COMMIT.search(text)):
        text = text[: bullet.start()]  # The rest is about the commits that were squashed.
    markers = list(_MARKER.finditer(f"\n{text}"))
    references = tuple(dict.fromkeys(each for marker in markers for each in _references(marker)))
    claim = _from_subject(opening, text) if opening else None
    if not references and not (claim and claim.undoes):
        return claim
    quoted = claim.quoted if claim and claim.undoes else None
    own_words = subject.replace(quoted, "") if quoted else subject
    in_part = _ONLY_IN_PART if claim and claim.undoes else _PARTIAL_ROLLBACK
    if in_part.search(own_words) or any(_ONLY_IN_PART.search(m["rest"]) for m in markers):
        return _IN_PART
    if any(_WITH_EXCEPTION.match(marker["rest"]) for marker in markers):
        return _IN_PART
    if not references and re.search(_PARTIAL_MARKER, text.partition("\n")[2]):
        return _IN_PART
    if button := re.match(_REVERT_BUTTON_BRANCH, branch):
        references += (Reference("pull_request", button[1]),)
    further = any(_GOES_FURTHER.match(marker["rest"]) for marker in markers)
    return Claim(True, references, quoted, True, goes_further=further) if references else claim


def says_it_undoes(subject: str) -> bool:
    return bool(re.search(_SAYS_IT_UNDOES, subject))


def says_it_restores(title: str) -> bool:
    return bool(re.match(_RESTORES, title))


def other_squashed_work(body: str) -> str | None:
    """The title of the first commit of a squashed revert that is no revert itself."""
    titles = [part.partition("\n")[0] for part in _SQUASHED_COMMIT.split(body)[1:]]
    others = [title for title in titles if not says_it_undoes(title)]
    return others[0] if 0 < len(others) < len(titles) else None


def is_only_a_marker(title: str) -> bool:
    return bool(_MARKER.match(f"\n{title}"))


def says_another_try(subject: str) -> bool:
    opening = _OPENING.match(subject)
    return not (opening and opening["undo"]) and bool(re.search(_ANOTHER_TRY, subject))


def _from_subject(opening: re.Match[str], text: str) -> Claim:
    undoes = bool(opening["undo"])
    words = _OWN_NUMBER.sub("", opening.string[opening.end() :])
    if (
        undoes
        and opening[0].startswith(("revert:", "revert("))
        and (footer := re.search(_REFS_FOOTER, text))
    ):
        return Claim(undoes, _commits_in(footer[1]))
    named_in_body = () if undoes else _commits_in(" ".join(re.findall(_RELAND_OF, text)))
    if words.startswith('"'):
        # A long title loses its closing quote to the line's end.
        quoted, _, after = (words if '"' in words[1:] else words + '"')[1:].rpartition('"')
        return Claim(undoes, named_in_body, quoted or None, by_tool=not after.strip(". "))
    if named := re.fullmatch(_NAMED_ALONE, words):
        return Claim(undoes, references=(_reference(named),))
    if opening["separator"] or not undoes:
        next_line = text.partition("\n")[2].lstrip().partition("\n")[0]
        return Claim(undoes, named_in_body, words or next_line or None)
    return Claim(undoes, unquoted=words)


def _references(marker: re.Match[str]) -> tuple[Reference, ...]:
    numbers = re.findall(r"\d++", marker["numbers"]) if marker["numbers"] else ()
    others = (Reference("pull_request", number) for number in numbers)
    return (_reference(marker), *_commits_in(marker["more"] or ""), *others)


def _commits_in(text: str) -> tuple[Reference, ...]:
    return tuple(Reference("commit", sha) for sha in re.findall(_COMMIT_ID, text))


def _reference(marker: re.Match[str]) -> Reference:
    if marker["id"]:
        return Reference("id", marker["id"])
    if marker["commit"]:
        return Reference("commit", marker["commit"].lower())
    return Reference("pull_request", marker["pull_request"])
