"""One side changed nothing but version numbers or hashes."""

import re
from collections.abc import Sequence

from mirrorbot.merging.hunks import Lines, split_lines
from mirrorbot.merging.partly_resolved import HunkInContext, Ruling
from mirrorbot.merging.rules.edits import (
    CHECKSUM,
    Edit,
    apply_edits,
    overlap,
    split_words,
    word_edits,
)
from mirrorbot.results import Trust

BUMP = Ruling("version-bump", Trust.SURE)

_VERSION = re.compile(
    rb"v\d+([.+-].*)?|\d+\.\d+\.\d+([a-z+-].*|\.[a-z].*)?|(alpha|beta|rc)[.-]?\d+"
)
_HASH = re.compile(rb"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,128}|" + CHECKSUM)
_NUMBER = re.compile(rb"\d[\w.]*")
# Without one of these before it, 7 or 1.5 may be any number.
_NAMED_VERSION = re.compile(rb"(?i)(?<![a-z])version")
_PINNED = re.compile(rb"(?:\w(?:==|[>~]=|[@:])|[\"'][~^])$")


def version_bump(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
    hunk = conflict.hunk
    base = split_words(hunk.base)
    for bumping, other in ((hunk.upstream, hunk.fork), (hunk.fork, hunk.upstream)):
        if not (bumps := bumps_between(hunk.base, bumping, conflict.before)):
            continue
        edits = word_edits(hunk.base, other)
        if any(overlap(_with_its_name(base, bump), edit) for bump in bumps for edit in edits):
            return None
        merged = split_lines(b"".join(apply_edits(base, [*bumps, *edits])))
        # Versions and hashes that stand together often belong together, as a URL and its checksum.
        also_bumps = any(_is_version(base, at) for e in edits for at in range(e.start, e.end))
        repeats_old = any(base[bump.start] in edit.new for bump in bumps for edit in edits)
        if also_bumps or repeats_old:
            return merged, Ruling(BUMP.rule, Trust.REVIEW)
        return merged, BUMP
    return None


def bumps_between(base: Lines, side: Lines, above: Lines = ()) -> list[Edit]:
    """The edits to the base's words, if each puts one version or hash in the place of another."""
    old, new = split_words(base), split_words(side)
    if len(old) != len(new):
        return []
    heading = _heading_of(base, above)
    changed = [at for at, word in enumerate(old) if word != new[at]]
    if all(_is_version(words, at, heading) for at in changed for words in (old, new)):
        return [Edit(at, at + 1, (new[at],)) for at in changed]
    return []


def _is_version(words: Sequence[bytes], at: int, heading: bytes = b"") -> bool:
    if _VERSION.fullmatch(words[at]) or _HASH.fullmatch(words[at]):
        return True
    lead = b"".join(words[max(at - 6, 0) : at]).rpartition(b"\n")[2]
    is_named = _NAMED_VERSION.search(lead) or _NAMED_VERSION.search(heading)
    is_pinned = b"." in words[at] and _PINNED.search(lead)
    return bool(_NUMBER.fullmatch(words[at]) and (is_named or is_pinned))


def _heading_of(lines: Lines, above: Lines) -> bytes:
    """The nearest line above that is less indented and holds a word, if it is close."""
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    outer = (line for line in reversed(above[-3:]) if len(line) - len(line.lstrip()) < margin)
    return next((line for line in outer if re.search(rb"\w", line)), b"")


def _with_its_name(words: Sequence[bytes], bump: Edit) -> Edit:
    """The bump, widened to the word before it: another package's version is another matter."""
    start = bump.start
    while start and not words[start - 1].endswith(b"\n"):
        start -= 1
        if words[start][:1].isalnum():
            break
    return Edit(start, bump.end, ())
