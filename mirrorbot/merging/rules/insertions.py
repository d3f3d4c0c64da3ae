"""Both sides only added lines, at the same point."""

import re
from itertools import takewhile

from mirrorbot.merging.hunks import Lines
from mirrorbot.merging.partly_resolved import HunkInContext, Ruling
from mirrorbot.merging.rules.edits import likeness
from mirrorbot.results import Trust

_BOTH = Ruling("both-inserted", Trust.REVIEW)
_ALIKE = 0.6
_DECLARATION = re.compile(
    rb"""\s*(?:
        (?:from\s+\S+\s+)?import\s.*?([\w./@-]+)["']?;?\s*$
      | (?:\#\s*include\s*)?["'<]([^"'>]+)["'>]
      | (?:(?:export|pub|async|static)\s+)*
        (?:def|func|function|fn|class|type|const|let|var)\s+(?:\(.*?\)\s*)?([\w.]+)
      | (\w[\w.-]*)\s*(?:[:=]|[<>~]=)
    )""",
    re.VERBOSE,
)
_PARAMETER = re.compile(rb"\s*\w+(:[^=]+)?\s*=[^=].*,\s*")
_SECTION = re.compile(rb"\[.+\]\s*")
_DECORATOR = re.compile(rb"\s*(@[\w.]+(\(.*\))?|#\[.*\])\s*")
_CODE = re.compile(rb"\s*(?!#|//|/?\*)\S")


def insertions(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
    hunk = conflict.hunk
    # With no lines around them, these are two whole files of one name.
    if hunk.base or not (conflict.before or conflict.after):
        return None
    for longer, shorter in ((hunk.upstream, hunk.fork), (hunk.fork, hunk.upstream)):
        if _holds(longer, shorter):
            # The same lines, said of two different things, are both wanted.
            if _opens_a_block_for(longer, shorter):
                return shorter + longer, _BOTH
            if _decorates_another(longer, shorter):
                return longer + shorter, _BOTH
            is_whole = shorter in (longer[: len(shorter)], longer[-len(shorter) :])
            return longer, Ruling("same-edit", Trust.SURE if is_whole else Trust.REVIEW)
    if _are_alike(hunk.fork, hunk.upstream):
        return None
    return _in_order(conflict), _BOTH


def _holds(longer: Lines, shorter: Lines) -> bool:
    """Whether it has all of the other's lines, in their order, and those say something."""
    remaining = iter(longer)
    return all(line in remaining for line in shorter) and bool(re.search(rb"\w", b"".join(shorter)))


def _opens_a_block_for(longer: Lines, shorter: Lines) -> bool:
    """Whether the shorter continues the block above, and the longer has its lines in a new one."""
    first = next(line for line in shorter if line.strip())
    return not _SECTION.fullmatch(first) and any(
        _SECTION.fullmatch(line) or (_CODE.match(line) and _indent(line) < _indent(first))
        for line in longer[: longer.index(first)]
    )


def _decorates_another(longer: Lines, shorter: Lines) -> bool:
    """Whether the shorter decorates the definition below, and the longer one of its own."""
    if not _DECORATOR.fullmatch(shorter[-1]):
        return False
    following = takewhile(shorter[-1].__ne__, reversed(longer))
    return any(
        _CODE.match(line) and not line.lstrip().startswith((b"@", b")"))
        for line in following
        if _indent(line) == _indent(shorter[-1])
    )


def _are_alike(fork: Lines, upstream: Lines) -> bool:
    """Whether they may be two versions of one thing."""
    ours, theirs = _declared(fork), _declared(upstream)
    if ours & theirs:
        return True
    declare_different_things = ours and theirs and len(fork) == len(upstream) == 1
    return not declare_different_things and likeness(fork, upstream) > _ALIKE


def _declared(lines: Lines) -> set[bytes]:
    """The names that the least indented of the lines define, set or import."""
    margin = min((_indent(line) for line in lines if re.search(rb"\w", line)), default=0)
    found = (_DECLARATION.match(line[:500]) for line in lines if _indent(line) == margin)
    return {name for each in found if each for name in each.groups() if name}


def _in_order(conflict: HunkInContext) -> Lines:
    """Both sides' lines: the fork's first, as git has them, unless the text asks otherwise."""
    fork, upstream = conflict.hunk.fork, conflict.hunk.upstream
    if all(_continues_sorted_list(conflict, side) for side in (fork, upstream)):
        return tuple(sorted(fork + upstream, key=bytes.lower))
    # A paragraph of its own would cut the other side's lines off from those that they continue.
    starts_paragraph = not fork[0].strip() and upstream[0].strip()
    ends_paragraph = not upstream[-1].strip() and fork[-1].strip()
    # Upstream's callers may pass its new parameter by position.
    parameters = all(map(_PARAMETER.fullmatch, fork + upstream))
    return upstream + fork if starts_paragraph or ends_paragraph or parameters else fork + upstream


def _continues_sorted_list(conflict: HunkInContext, side: Lines) -> bool:
    """Whether its lines and their neighbours are imports or quoted items, in alphabetical order."""
    around = [line.lower() for line in (*conflict.before[-1:], *side, *conflict.after[:1])]
    items = [
        line for line in around if re.match(rb"\s*(import\s|from\s|#include|[\"'].*[\"'],?$)", line)
    ]
    return (
        len(items) > len(side) and {*items} >= {*map(bytes.lower, side)} and items == sorted(items)
    )


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
