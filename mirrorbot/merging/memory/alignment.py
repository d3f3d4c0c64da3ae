"""Works out what each hunk became in the file that a person committed."""

from collections.abc import Iterator, Sequence

from mirrorbot.merging.hunks import Chunk, Hunk, Lines, split_lines
from mirrorbot.merging.partly_resolved import HunkInContext, PartlyResolved

_ANCHOR_SIZES = (3, 10, 30)
_START, _END = b"\0start\n", b"\0end"


def settled_hunks(chunks: Sequence[Chunk], answer: bytes) -> Iterator[tuple[HunkInContext, Lines]]:
    """Each hunk whose neighbouring lines stand exactly once in the answer, with what is between."""
    text = b"\n" + _START + answer + _END
    ends = PartlyResolved(tuple(_with_ends(chunks))).conflicts_left().values()
    for conflict, framed in zip(
        PartlyResolved(tuple(chunks)).conflicts_left().values(), ends, strict=True
    ):
        before = _found_once(text, [framed.before[-size:] for size in _ANCHOR_SIZES])
        after = _found_once(text, [framed.after[:size] for size in _ANCHOR_SIZES])
        if before and after and before.stop <= after.start:
            yield conflict, split_lines(text[before.stop : after.start])


def edits_outside_hunks(chunks: Sequence[Chunk], answer: bytes) -> bool:
    """Whether the answer also changes lines that git had merged."""
    text, at = _START + answer + _END, 0
    for chunk in _with_ends(chunks):
        if not isinstance(chunk, Hunk):
            if (at := text.find(merged := b"".join(chunk), at)) < 0:
                return True
            at += len(merged)
    return False


def _with_ends(chunks: Sequence[Chunk]) -> list[Chunk]:
    """The chunks, with lines that stand for the file's start and end."""
    framed: list[Chunk] = [(_START,)]
    for chunk in (*chunks, (_END,)):
        if isinstance(chunk, Hunk) or isinstance(last := framed[-1], Hunk):
            framed.append(chunk)
        else:
            framed[-1] = last + chunk
    return framed


def _found_once(text: bytes, choices: Sequence[Lines]) -> range | None:
    for lines in filter(None, choices):
        wanted = b"".join(lines)
        line_start = b"" if wanted == _END else b"\n"
        at = text.find(line_start + wanted)
        if at >= 0 and at == text.rfind(line_start + wanted):
            return range(at + len(line_start), at + len(line_start) + len(wanted))
    return None
