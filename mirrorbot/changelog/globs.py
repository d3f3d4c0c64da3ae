"""Path patterns from a user's settings, which read as in `.gitignore`."""

import re
from collections.abc import Callable, Sequence

from mirrorbot.errors import UsageError


def path_matcher(globs: Sequence[str], setting: str) -> Callable[[str], bool]:
    """A test for paths that match. `setting` is named in the error about a bad pattern."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([re.sub(r"^(!?)\./", r"\1/", g) for g in globs]).match_file
    except (ValueError, re.error) as error:
        raise UsageError(f"{setting} has a bad path pattern: {error}") from error
