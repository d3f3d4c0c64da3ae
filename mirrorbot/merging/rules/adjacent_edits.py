"""The two sides changed lines that touch, but not the same ones."""

from mirrorbot.merging.hunks import Lines
from mirrorbot.merging.partly_resolved import HunkInContext, Ruling
from mirrorbot.merging.rules.edits import Edit, apply_edits, edits_between, likeness, overlap
from mirrorbot.results import Trust

_STILL_THE_SAME_LINES = 0.5
_LONGEST_TOUCH_UP = 5


def adjacent_edits(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
    base = conflict.hunk.base
    ours, theirs = (
        set(edits_between(base, side)) for side in (conflict.hunk.fork, conflict.hunk.upstream)
    )
    pairs = [(one, other) for one in ours - theirs for other in theirs - ours]
    if any(overlap(one, other) for one, other in pairs):
        return None
    touching = [(a, b) for a, b in pairs if a.end == b.start or b.end == a.start]
    touching += [(b, a) for a, b in touching]
    # Such blank lines were there to set off what the other side has now changed.
    spacing = {a for a, b in touching if _only_spaces(base, a) and not _only_spaces(base, b)}
    doubtful = any(_unsettles(base, a, b) for a, b in touching if spacing.isdisjoint((a, b)))
    ruling = Ruling("adjacent-edits", Trust.SUGGESTION if doubtful else Trust.REVIEW)
    return apply_edits(base, (ours | theirs) - spacing), ruling


def _only_spaces(base: Lines, edit: Edit) -> bool:
    return not b"".join((*base[edit.start : edit.end], *edit.new)).strip()


def _unsettles(base: Lines, edit: Edit, neighbour: Edit) -> bool:
    """Whether it removes or writes anew what the neighbouring edit may rely on."""
    old = base[edit.start : edit.end]
    is_anew = len(old) > _LONGEST_TOUCH_UP or likeness(old, edit.new) <= _STILL_THE_SAME_LINES
    if neighbour.inserts:
        return is_anew
    return is_anew and bool(old and edit.new) and len(old) != len(edit.new)
