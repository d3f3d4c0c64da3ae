"""Reads one entry of release notes: its words without markup, and the work that it cites."""

import re
from collections import Counter
from collections.abc import Iterable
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
_LINK_TO_WORK = re.compile(
    r"(?:\[(?P<label>[^\[\]]*+)\]\(|`(?P<words>[^`<]*+)<)?https?://(?:[\w.:-]++/)+?"
    r"(?P<project>[\w.-]++)(?:/-)?/(?:pull|pulls|issues|merge_requests)/(?P<number>\d{1,9})\b"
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


def own_project(texts: Iterable[str]) -> str | None:
    """The project whose notes these are, if their links show it. A fork may have any name."""
    numbered: Counter[str] = Counter()
    others: Counter[str] = Counter()
    unlinked = 0
    for text in texts:
        links = list(_LINK_TO_WORK.finditer(text)) if "://" in text else []
        for link in links:
            is_numbered = re.fullmatch(_CITATION, (link["label"] or link["words"] or "").strip())
            (numbered if is_numbered else others)[link["project"].lower()] += 1
        unlinked += not links and "#" in text
    for project, count in (numbered + others).most_common():
        # A link that reads `#7` is taken at its word, unless another project has more links.
        if project in numbered or count > max(1, unlinked // 3):
            return project
    return None


def linked_elsewhere(text: str, project: str | None) -> set[int]:
    """The numbers that an entry cites only in links to projects other than this one."""
    if "://" not in text:
        return set()
    rest = _LINK_TO_WORK.sub(lambda link: link[0] * (link["project"].lower() == project), text)
    return set(citations(text)[0]).difference(citations(rest)[0])


def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))
