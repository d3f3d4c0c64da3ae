"""Adds trailers to a commit message, where git will read them and the ones it had."""

import re
from collections.abc import Sequence

_TRAILER = re.compile(rb"[A-Za-z0-9-]+[ \t]*:")
_WRITTEN_BY_GIT = (b"Signed-off-by: ", b"(cherry picked from commit ")
_IGNORED_AT_THE_END = re.compile(rb"#|\s*$")


def add_trailers(message: bytes, trailers: Sequence[bytes]) -> bytes:
    """Join the message's own trailers, or start a paragraph. None is added twice.

    `git interpret-trailers` would also respell the lines that are there, a closing URL included.
    """
    lines = message.rstrip().split(b"\n")
    end = _last_where(lines, _IGNORED_AT_THE_END, matching=False) + 1
    start = _last_where(lines[:end], re.compile(rb"\s*$"), matching=True) + 1
    own = lines[start:end] if start and _are_trailers(lines[start:end]) else []
    new = [trailer for trailer in trailers if trailer not in map(bytes.rstrip, own)]
    if not new:
        return message
    joined = [*lines[:end], *new, *lines[end:]] if own else [*lines, b"", *new]
    return b"\n".join(joined) + b"\n"


def _last_where(lines: Sequence[bytes], pattern: re.Pattern[bytes], *, matching: bool) -> int:
    found = (at for at, line in enumerate(lines) if bool(pattern.match(line)) is matching)
    return max(found, default=-1)


def _are_trailers(paragraph: Sequence[bytes]) -> bool:
    """Whether a paragraph is a block of trailers.

    Git's rule: all lines are trailers, or a quarter are and git wrote one of them.
    """
    trailers = others = 0
    in_trailer = False
    for line in paragraph:
        if line.startswith(b"#"):
            in_trailer = False
        elif not (in_trailer and line[:1].isspace()):
            in_trailer = bool(_TRAILER.match(line)) or line.startswith(_WRITTEN_BY_GIT)
            trailers, others = trailers + in_trailer, others + (not in_trailer)
    by_git = any(line.startswith(_WRITTEN_BY_GIT) for line in paragraph)
    return trailers > 0 and others <= (3 * trailers if by_git else 0)
