"""The entries of a Markdown file that people also edit: where one goes, and what they say.

The markers are a stored format: later releases must find entries that this one wrote.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

Entry = Mapping[str, Any]
"""A rendered Markdown digest: its `date`, its `text` and its `accounts`."""
Accounts = dict[str, set[str]]
"""By track, the abbreviated ids of commits that have been described."""

_KEY = re.compile(rb"<!-- mirrorbot:digest (\w+) -->")
_ACCOUNT = re.compile(rb"<!-- mirrorbot:(merged|watched)\s([0-9a-f\s]+)-->")
# An entry whose marker someone has deleted is still known by its heading.
_OUR_HEADING = re.compile(r".* digest, \d{4}-\d\d-\d\d")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_UNRELEASED = re.compile(r"\W*unreleased\b", re.IGNORECASE)
_FRONT_MATTER = re.compile(
    rb"(?ms)\A(?:---[ \t]*\r?$.*?^(?:---|\.\.\.)|\+\+\+[ \t]*\r?$.*?^\+\+\+)[ \t]*(?:\r?\n|\Z)"
)
_BYTES_PARSED_FIRST = 2048


class _TopBlock(NamedTuple):
    """A paragraph, heading, list or the like, which lies inside no other."""

    start: int
    """Its offset in the file."""
    section: str | None
    """Its text, if it is a second-level heading."""
    is_marker: bool

    @property
    def opens_an_entry(self) -> bool:
        return self.is_marker or bool(_OUR_HEADING.match(self.section or ""))


def marker(key: str) -> bytes:
    return f"<!-- mirrorbot:digest {key} -->".encode()


def marked(key: str, entry: Entry) -> bytes:
    """The entry with its markers, which are added here so that no template can lose them."""
    accounts = [
        f"<!-- mirrorbot:{track} {' '.join(commits)} -->" for track, commits in entry["accounts"]
    ]
    paragraphs = [marker(key).decode(), entry["text"].strip("\n"), *accounts]
    return ("\n\n".join(paragraphs) + "\n").encode()


def keys_in(content: bytes) -> list[str]:
    return [key.decode() for key in _KEY.findall(content)]


def accounts_in(content: bytes, unsent: Iterable[Entry] = ()) -> Accounts:
    """The commits that the file accounts for, with those of entries that are on their way."""
    accounts: Accounts = defaultdict(set)
    for track, commits in _ACCOUNT.findall(content):
        accounts[track.decode()].update(commits.decode().split())
    for entry in unsent:
        for track, commits in entry["accounts"]:
            accounts[track].update(commits)
    return accounts


def newest_entry_date(content: bytes) -> str | None:
    """The last day that the top entry's heading names: "" if it names none, None with no entry."""
    blocks = list(_blocks(content.removeprefix(codecs.BOM_UTF8)))
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if block.opens_an_entry:
            heading = block.section or (following and following.section) or ""
            return "".join(_DATE.findall(heading)[-1:])
    return None


def with_entry(old: bytes, entry: bytes) -> bytes:
    """Insert the entry, in bytes, so that nothing else in the file can change."""
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    body = old.removeprefix(mark)
    start = body[: 8 * _BYTES_PARSED_FIRST]
    newline = b"\r\n" if 2 * start.count(b"\r\n") > start.count(b"\n") else b"\n"
    place = _place_for_entry(body)
    above, below = body[:place], body[place:]
    while above and not above.replace(b"\r", b"").endswith(b"\n\n"):
        above += newline
    return b"".join((mark, above, entry.replace(b"\n", newline), newline if below else b"", below))


def _place_for_entry(body: bytes) -> int:
    """Above our newest entry; in a file with none, below its introduction and any Unreleased."""
    # The newest entry is near the top, however long the file has grown.
    length = _BYTES_PARSED_FIRST
    while length < len(body):
        if entry := next((b for b in _blocks(body, length) if b.opens_an_entry), None):
            return entry.start
        length *= 8
    # This last heading is a block of its own unless the file ends inside code or a comment.
    blocks = list(_blocks(body + b"\n\n## End\n"))
    if entry := next((block for block in blocks if block.opens_an_entry), None):
        return entry.start
    sections = [block for block in blocks if block.section is not None]
    if sections and _UNRELEASED.match(sections[0].section or ""):
        del sections[0]
    return min((sections[0] if sections else blocks[-1]).start, len(body))


def _blocks(body: bytes, length: int | None = None) -> Iterator[_TopBlock]:
    """The blocks that begin in the first `length` bytes, outside front matter and comments."""
    from markdown_it import MarkdownIt

    skipped = found.end() if (found := _FRONT_MATTER.match(body)) else 0
    text = body[skipped:length]
    starts = list(accumulate(map(len, text.splitlines(keepends=True)), initial=skipped))
    tokens = MarkdownIt("commonmark").disable("inline").parse(text.decode(errors="replace"))
    in_comment = False
    for index, token in enumerate(tokens):
        is_html = token.type == "html_block"
        if token.level == 0 and token.map and not in_comment:
            section = tokens[index + 1].content if token.tag == "h2" else None
            is_marker = is_html and token.content.lstrip().startswith("<!-- mirrorbot:digest ")
            yield _TopBlock(starts[token.map[0]], section, is_marker)
        # A comment inside other HTML outlasts that block, which ends at the first blank line.
        opened = token.content.rfind("<!--") if is_html else -1
        closed = token.content.rfind("-->")
        in_comment = in_comment if opened == closed else opened > closed
