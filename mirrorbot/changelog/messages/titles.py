"""Reads one change from its text: where its title ends, and what its body declares."""

import re

from mirrorbot.changelog.file_roles import upgraded_package
from mirrorbot.changelog.messages.labels import (
    BREAKING_BANNER,
    KIND_LINE,
    PULL_REQUEST_SUFFIX,
    infer_kind,
    take_labels,
)
from mirrorbot.changelog.model import Change
from mirrorbot.wording import clip

LONGEST_TITLE = 300
_LONGEST_BODY = 20_000
# A longer first line is a paragraph, so its first sentence makes the better title.
_PARAGRAPH_WIDTH = 160
# A line this long with no full stop was probably wrapped by an editor.
_WRAPPED_WIDTH = 60


# GitHub cuts a long title, and opens the text with the rest of it or with the whole.
_CUT_TITLE = (
    r"(?P<start>[^\n…]{20,300}+)…(?P<number> \(#\d++\))?\n++(?:…|(?:\* )?(?P=start))(?P<end>.++)"
)
_NEW_SENTENCE = (
    *("BREAKING", "Reverts ", "Fixes #"),
    *("Also ", "Also, ", "This ", "These ", "The ", "It ", "We "),
)
_LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,2}[.)]) ++|[-=]{3}")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\.)[.!?] (?=[A-Z*\-])")
_OPEN_WORDS = frozenset(
    """
    a all an and any are as at be between but by for from if in into is its new no not of on or
    over than that the their to use uses using via when where which while with without
    """.split()  # noqa: SIM905
)
# An ordinary word with a capital, or any word before a verb.
_OPENS_A_SENTENCE = re.compile(
    r"(?:[A-Z][a-z]*+(?:'[a-z]++)?,? (?!API)\S|\S++ (?:is|was|are|were|now|has|does|can|will|no) "
    r"|[A-Za-z-]++(?:: |=))"
)
_SAYS_NOTHING = re.compile(
    r"(?:(?:an?|minor|small|some) )?(?:google.)?internal(?:.only)?"
    r"(?: (?:build|code|testing|test|visibility|infrastructure))?"
    r"(?: (?:change|clean.?up|fix|fixe|refactor|refactoring|update)s?)?(?: only)?"
    r"|changes? for internal compatibility|no public description|automated code change"
    r"|squashed commit of the following|(?:unspecified|empty|no) (?:message|description)"
    r"|(?:n/a(?: \(internal[a-z ]*+\))?|none)?",
    re.IGNORECASE,
)
_RELEASE_NOTE = r"(?m)^RELNOTES(?:\[\w++\])?[:=][ \t]*+(.*+(?:\n(?![A-Z_]++[:=]).++)*+)"
_NO_RELEASE_NOTE = r"(?i)(?:n/?a|none|no)?\W*+(?:\n|$)"
_COMMENT = r"<!--(?:[^-<]|-(?!->)|<(?!!--))*+-->"
_QUOTATION = (
    r"(?ims)<(?:details|blockquote)>.*|^\W*(?:release notes|change ?log|what.s changed)\b.*"
    r"|^ *(?:[>*+#-]|[0-9a-f]{7,} )[^\n]*|\(breaking(?: changes?)?\)"
)
_BREAKING_LINE = r"(?m)^BREAKING(?:[ -]CHANGES?)?+\b(?![: ]*+(?i:none|no|n/a)\.? *+$)"


def read_change(text: str) -> tuple[Change, str]:
    """The change that a text without trailers describes, and its subject as it was written."""
    change = Change("", [])
    if "<!--" in text:  # A pull request's template leaves its advice in comments.
        first, newline, rest = text.partition("\n")
        text = (first + newline + re.sub(_COMMENT, "", rest)).strip()
    if "RELNOTES" in text:
        text = _take_release_note(change, text)
    if "…" in text and (cut := re.match(_CUT_TITLE, text)):
        text = cut.expand(r"\g<start>\g<end>\g<number>") + text[cut.end() :]
    subject, body = _split_subject(text or change.release_note or "")
    title = take_labels(change, subject)
    if body and len(title) < 30 and BREAKING_BANNER.fullmatch(title):
        change.marked_breaking, title = True, ""
    if body and not title:
        title, body = _split_subject(body)
        subject = f"{subject} {title}"
    change.body = body[:_LONGEST_BODY]
    change.title = title if len(title) <= LONGEST_TITLE else clip(title, LONGEST_TITLE)
    if "BREAKING" in text:
        change.marked_breaking |= bool(re.search(_BREAKING_LINE, own_words(title, text)))
    if len(title) < 50 and _SAYS_NOTHING.fullmatch(title.strip(" .:")):
        change.described_by_paths = True
    if change.kind == "change":
        change.kind = infer_kind(change)
    return change, subject


def own_words(title: str, body: str) -> str:
    """The body without what an upgrade quotes from the notes of its dependency."""
    if not upgraded_package(title):
        return body
    return re.sub(_QUOTATION, "", body)


def finish_title(change: Change) -> None:
    """Give a title that ends in a colon the start of what it announces."""
    text = re.sub(r"(?m)^ *+(?:```|~~~).*+", "", change.body[:2000]).strip()
    if _LIST_ITEM.match(text):
        items = [
            item.partition("\n\n")[0] for item in re.split(r"(?:^|\n) *+(?:[-*+]|\d++[.)]) ", text)
        ]
        rest = "; ".join(
            item.rstrip(".; \n") for item in items if item and change.title not in item
        )
    else:
        rest = text.partition("\n\n")[0]
    length = max(len(change.title), _PARAGRAPH_WIDTH) + _WRAPPED_WIDTH
    change.title = clip(" ".join(f"{change.title} {rest}".split()), min(length, LONGEST_TITLE))


def comparable(title: str) -> str:
    """A title without the differences that copying it brings."""
    if "  " in title or not title.isprintable():
        title = " ".join(title.split())
    return title.casefold().lstrip().rstrip(". ")


def _take_release_note(change: Change, text: str) -> str:
    found = re.search(_RELEASE_NOTE, text)
    if not found:
        return text
    if re.match(_NO_RELEASE_NOTE, found[1].lstrip()):
        return (text[: found.start()] + text[found.start(1) :].partition("\n")[2]).strip()
    change.release_note = " ".join(found[1][:_LONGEST_BODY].split())
    before, after = text[: found.start()], text[found.end() :]
    return ((before or change.release_note) + after).strip()


def _split_subject(text: str) -> tuple[str, str]:
    subject, _, rest = text.partition("\n")
    subject = subject[2:].strip() if subject.startswith(("* ", "- ")) else subject.rstrip()
    first_line_end = len(subject)
    while rest and rest[0] != "\n" and len(subject) < LONGEST_TITLE:
        line, _, after = rest.partition("\n")
        if not _continues(subject, line := line.strip()):
            break
        subject, rest = f"{subject} {line}", after
    number = PULL_REQUEST_SUFFIX.search(subject[-14:]) if subject.endswith(")") else None
    if len(subject) > min(first_line_end, _PARAGRAPH_WIDTH) and (
        end := _SENTENCE_END.search(subject, 25, LONGEST_TITLE)
    ):
        subject, rest = subject[: end.start() + 1], f"{subject[end.end() :]}\n{rest}"
        subject += number[0] if number else ""
    elif len(subject) > 2 * LONGEST_TITLE:
        rest = f"{subject}\n{rest}"
        subject = subject[: 2 * LONGEST_TITLE] + (number[0] if number else "")
    if "  " in subject or not subject.isprintable():
        subject = " ".join(subject.split())
    return subject.strip(), rest.strip()


def _continues(subject: str, line: str) -> bool:
    if not line or subject.endswith((".", "!", "?", ":")) or _LIST_ITEM.match(line):
        return False
    if PULL_REQUEST_SUFFIX.search(subject[-14:]) or KIND_LINE.match(f"\n{line}"):
        return False
    if line.startswith(_NEW_SENTENCE):
        return False
    if line[0].islower() or subject[-1] == "," or subject.rpartition(" ")[2] in _OPEN_WORDS:
        return True
    if len(subject) < _WRAPPED_WIDTH:
        return False
    is_open = subject.count("(") > subject.count(")") or subject.count("`") % 2
    return bool(is_open or not _OPENS_A_SENTENCE.match(line))
