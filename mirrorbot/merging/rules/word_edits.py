"""The two sides changed the same lines, which may still merge word by word."""

from mirrorbot.merging.hunks import Lines, split_lines
from mirrorbot.merging.partly_resolved import HunkInContext, Ruling
from mirrorbot.merging.rules.edits import apply_edits, overlap, split_words, word_edits
from mirrorbot.results import Trust

_MUCH_THE_SAME = 0.5


def same_edits(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
    """One side made every edit of the other's, word for word, and more."""
    hunk = conflict.hunk
    ours, theirs = (set(word_edits(hunk.base, side)) for side in (hunk.fork, hunk.upstream))
    if ours <= theirs or theirs <= ours:
        return hunk.upstream if ours <= theirs else hunk.fork, Ruling("same-edit", Trust.REVIEW)
    return None


def upstreams_version(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
    """Upstream wrote much what the fork did, so it may have taken the patch in another form."""
    hunk = conflict.hunk
    base, fork, upstream = (
        {word for word in split_words(side) if word[:1].isalnum()}
        for side in (hunk.base, hunk.fork, hunk.upstream)
    )
    ours, theirs = fork - base, upstream - base
    adds_a_name = any(len(word) > 2 and word[:1].isalpha() for word in ours)
    if adds_a_name and ours <= theirs and upstream.isdisjoint(base - fork):
        return hunk.upstream, Ruling("upstreams-version", Trust.REVIEW)
    if ours and 2 * len(ours & theirs) >= _MUCH_THE_SAME * (len(ours) + len(theirs)):
        return hunk.upstream, Ruling("upstreams-version", Trust.SUGGESTION)
    return None


def word_merge(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
    hunk = conflict.hunk
    ours, theirs = (set(word_edits(hunk.base, side)) for side in (hunk.fork, hunk.upstream))
    if any(overlap(one, other) for one in ours - theirs for other in theirs - ours):
        return None
    merged = split_lines(b"".join(apply_edits(split_words(hunk.base), ours | theirs)))
    return merged, Ruling("word-merge", Trust.SUGGESTION)
