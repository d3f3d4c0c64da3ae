"""Reads one entry of release notes: its words without markup, and the work that it cites."""

import re
from functools import lru_cache

from mirrorbot.changelog.messages.trailers import printable

_ROLE = re.compile(r"(?::[\w:.+-]{1,30}:|\{([\w:.+-]{1,30})\} ?)`[~!]?([^`<]*+)(?:<[^`]*+)?`")
_RST_LINK = re.compile(r"`([^`<]++)(?:<[^`]*+)?`__?(?!\w)")
_MARKDOWN_LINK = re.compile(r"!?\[((?:[^\[\]]|\[[^\[\]]*+\])++)\](?:\([^()\s]*+\)|\[[^\[\]]*+\])")
_EMPHASIS = re.compile(r"\*\*(?=\S)([^*]++)\*\*")
_NUMBERED_ROLE = re.compile(r"[:{][\w-]{0,20}?(?:issue|pr|pull|gh|ticket|bug)[:}]`#?(\d++)`")
_CITATION = r"(?:(?:PR |GH)?[#!-]\d++|(?=[a-f]*+\d)[0-9a-f]{7,40}\b)"
_LEADING_CITATIONS = re.compile(rf"^(?:[\[(`]?{_CITATION}[\])`]?[,: ]++)++(?:Thanks @\S++ - )?")
_TRAILING_CITATIONS = re.compile(
    rf"(?: ?[(\[]{_CITATION}[^()\[\]]*+[)\]]| ?\(\[{_CITATION}\][^()]*+\)"
    rf"|(?<=[.,)\d]) {_CITATION},?)++(?=\.?$)"
)
_NUMBER = re.compile(
    r"(?:(?<![\w&/])[#!]|\b(?:gh-|(?:pr|pull request) ?#?)|/(?:pull|pulls|issues|merge_requests)/)"
    r"(\d{1,9})\b",
    re.IGNORECASE,
)
_COMMIT = re.compile(r"(?<![\w-])[0-9a-f]{7,64}\b")
# Such work is the cause of what the note tells, not its subject.
_BLAMED = re.compile(
    r"\b(?:(?:introduced|added|caused|broken?|regress\w++) (?:in|by|from|with)|since|reverts?"
    r"|follow.?up (?:to|of|on)) (?:pr |commit )?\S++",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w++(?:\.\d++)*+")


@lru_cache(maxsize=1024)
def _without_markup(text: str) -> str:
    """The text as it reads, on one line for each paragraph, with code between single backticks."""
    if "`" in text:
        text = _NUMBERED_ROLE.sub(r"#\1", text).replace(":cve:`", "`CVE-")
        text = _ROLE.sub(lambda role: f"`{role[2].strip()}`", text)
        text = _RST_LINK.sub(lambda link: link[1].strip(), text).replace("``", "`")
    return _EMPHASIS.sub(r"\1", _MARKDOWN_LINK.sub(r"\1", text))


def sentence(text: str) -> str:
    """What to show of an entry: its first paragraph, without the numbers around it."""
    first, _, rest = printable(_without_markup(text)).partition("\n")
    if first.endswith(":"):
        first = f"{first} {'; '.join(rest.splitlines())}"
    first = _LEADING_CITATIONS.sub("", " ".join(first.split()))
    return _TRAILING_CITATIONS.sub("", first[:1000]).strip()


def citations(text: str) -> tuple[list[int], list[str]]:
    """The numbers of the pull requests or issues that an entry cites, and the ids of commits."""
    text = _BLAMED.sub("", _NUMBERED_ROLE.sub(r"#\1", text))
    return list(dict.fromkeys(map(int, _NUMBER.findall(text)))), _COMMIT.findall(text)


def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))
