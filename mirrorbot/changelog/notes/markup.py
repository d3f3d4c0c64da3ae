"""Splits release notes into entries, each with the headings above it.

Markdown, reStructuredText and plain text differ little in what matters here: headings, bullets and
paragraphs. Only the sections that a commit changed are split, since a file of notes can have
thousands of lines and hundreds of versions in one range.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from mirrorbot.changelog.notes.directives import without_directives
from mirrorbot.changelog.notes.kinds import names_a_release, opens_with_a_version

_HEADING = re.compile(
    r"\n(?:(?P<marks>#{1,6}|\*{2,3}|={1,4}) ++(?P<title>.++)"
    r"|(?![-*+] )(?P<underlined>.++)\n(?P<line>[-=~^\"'+*#])(?P=line){2,}+ *+(?=\n)"
    r"| *+(?P<fence>```|~~~)(?s:.*?)(?:(?P=fence)|\Z)| *+<!--(?s:.*?)(?:-->|\Z))"
)
_HIDDEN = re.compile(
    r"<!--(?s:.*?)(?:-->|\Z)|\n *+(```|~~~)(?s:.*?)(?:\1|\Z)"
    r"|\n( *+)\.\.(?: .*+)?(?:\n\2 .*+|\n(?=\n))*+(?=\n)"
    r"|\n *+\[[^\]\n]++\]: .*+|\n[-=*_^#]{3,}+ *+(?=\n)"
)
_QUOTING = re.compile(r"\n(?:> ?(?:\[![A-Za-z]++\])?|!!! \w++(?= *+\n))")
_BULLET = re.compile(r"(?:[-*+•o]|\d{1,2}[.)]) ++")
_LONGEST_ENTRY = 4000
_CONTEXT_AFTER = 4000
_MOST_WORDS_OF_A_LABEL = 3


class NoteEntry(NamedTuple):
    text: str
    """One bullet or paragraph, with its markup."""
    headings: tuple[str, ...] = ()
    """Those below the release's own, outermost first."""
    release: str = ""
    """The heading of its release, such as `Unreleased` or `1.2.0 (2024-05-31)`."""
    continues: bool = False
    """It is nested in the entry before it, or is a further paragraph."""


class _Section(NamedTuple):
    body: str
    headings: tuple[str, ...]
    release: str


class Difference(NamedTuple):
    added: list[NoteEntry]
    removed: list[NoteEntry]


def difference(old: str, new: str) -> Difference:
    """The entries that only one of two versions of a file has."""
    if unchanged := max(_common_ending(old, new) - _CONTEXT_AFTER, 0):
        old, new = old[:-unchanged], new[:-unchanged]
    before, after = list(_sections(old)), list(_sections(new))
    same = set(before).intersection(after)
    lost = [entry for section in before if section not in same for entry in _entries(section)]
    gained = [entry for section in after if section not in same for entry in _entries(section)]
    return Difference(_without(gained, lost), _without(lost, gained))


def _common_ending(old: str, new: str) -> int:
    """How many characters both end in, near enough."""
    length, step = 0, 1 << 16
    while step >= 256:
        more = length + step
        if more <= min(len(old), len(new)) and new.endswith(
            old[-more : len(old) - length], 0, len(new) - length
        ):
            length = more
        else:
            step //= 4
    return length


def _without(entries: list[NoteEntry], others: list[NoteEntry]) -> list[NoteEntry]:
    """The entries that `others` lack, each joined with those that continue it."""
    spare = Counter(entry[:2] for entry in others)
    kept: list[NoteEntry] = []
    follows_kept = False
    for entry in entries:
        if spare[entry[:2]] > 0:
            spare[entry[:2]] -= 1
            follows_kept = False
        elif entry.continues and follows_kept:
            kept[-1] = kept[-1]._replace(text=f"{kept[-1].text}\n{entry.text}"[:_LONGEST_ENTRY])
        else:
            kept.append(entry)
            follows_kept = True
    return kept


def _sections(text: str) -> Iterator[_Section]:
    text = f"\n{without_directives(text)}\n"
    above: list[tuple[int, str]] = []
    underlines: list[str] = []
    start = 0
    for found in _HEADING.finditer(text):
        if title := found["title"] or found["underlined"]:
            yield _section(text[start : found.start()], above)
            if found["line"] and found["line"] not in underlines:
                underlines.append(found["line"])
            level = len(found["marks"] or "") or underlines.index(found["line"]) + 1
            above = [*(pair for pair in above if pair[0] < level), (level, title[:200].strip("# "))]
            start = found.end()
    yield _section(text[start:], above)


def _section(body: str, above: list[tuple[int, str]]) -> _Section:
    return _Section(body, *_below_release(tuple(title for _, title in above), ""))


@lru_cache(maxsize=1024)
def _below_release(headings: tuple[str, ...], release: str) -> tuple[tuple[str, ...], str]:
    """The headings after the release's, and that one. `1.2.1` may stand under `1.2`."""
    start = 0
    for at, heading in enumerate(headings):
        if opens_with_a_version(heading) if release else names_a_release(heading):
            start, release = at + 1, heading
    return headings[start:], release


class _Block(NamedTuple):
    indent: int
    """-1 for a paragraph, which comes before any bullet."""
    text: str


@lru_cache(maxsize=64)
def _entries(section: _Section) -> list[NoteEntry]:
    blocks = _blocks(section.body)
    entries: list[NoteEntry] = []
    parents: list[tuple[int, str, bool]] = []
    after_paragraph = False
    for at, (indent, text) in enumerate(blocks):
        while parents and parents[-1][0] >= indent:
            parents.pop()
        has_children = at + 1 < len(blocks) and blocks[at + 1].indent > indent
        is_label = _is_label(text, has_children)
        if not is_label:
            labels = tuple(words for _, words, label in parents if label or words.endswith(":"))
            nested = any(depth >= 0 and not label for depth, _, label in parents)
            headings, release = _below_release(section.headings + labels, section.release)
            entries.append(
                NoteEntry(text, headings, release, nested or (indent < 0 and after_paragraph))
            )
        after_paragraph = indent < 0 and not is_label
        parents.append((indent, text[:200], is_label))
    return entries


def _is_label(text: str, has_children: bool) -> bool:
    """Whether a bullet or paragraph only heads what follows, as `* Breaking changes:` does."""
    words = text.count(" ") + 1
    if text.rstrip("*_").endswith(":"):
        return words <= _MOST_WORDS_OF_A_LABEL + 2
    is_short = words <= _MOST_WORDS_OF_A_LABEL and not text.endswith(".")
    return has_children and (is_short or (words < 8 and text[0].isdigit()))


def _blocks(body: str) -> list[_Block]:
    found: list[tuple[int, list[str]]] = []
    after_gap = True
    margin = 0  # Of the list. Plain text may indent a paragraph as far, and that ends the list.
    for line in _HIDDEN.sub("\n", _QUOTING.sub("\n", f"{body}\n")).expandtabs(4).split("\n"):
        if not (words := line.strip()):
            after_gap = True
            continue
        indent = len(line) - len(line.lstrip())
        if bullet := _BULLET.match(words):
            margin = min(margin, indent) if found and found[-1][0] >= 0 else indent
            found.append((indent, [words[bullet.end() :]]))
        elif not after_gap:
            parts = found[-1][1]
            is_broken = parts[-1].endswith("\\")  # Markdown's line break
            parts[-1] = parts[-1].removesuffix("\\")
            parts.append(f"\n{words}" if is_broken else f" {words}")
        elif found and indent > margin and found[-1][0] >= 0:
            found[-1][1].append(f"\n{words}")
        else:
            found.append((-1, [words]))
        after_gap = False
    return [_Block(indent, "".join(parts)[:_LONGEST_ENTRY]) for indent, parts in found]
