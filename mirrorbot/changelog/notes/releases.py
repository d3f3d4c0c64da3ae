"""Tells whether a release that notes name was out before they were written."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property

from mirrorbot.git.history import History, Span

_VERSION = r"\d++(?:\.\d++)++(?:-?(?:a|b|rc|alpha|beta|dev|pre)[\w.]*+)?"
# Notes are often copied from a release's branch some days after it.
_LONGEST_DELAY = timedelta(days=60)


class Releases:
    def __init__(self, history: History, span: Span) -> None:
        self._git, self._known = history.git, span.known

    def came_before(self, heading: str, commit: str) -> bool:
        """Whether the heading's version was tagged before the range, or its date is long past."""
        version = re.search(_VERSION, heading)
        if version and version[0] in self._tagged:
            return True
        if written := re.search(r"\d{4}-\d\d-\d\d", heading):
            committed = self._git.text(
                "log", "-1", "--no-show-signature", "--format=%cs", commit, "--"
            ).strip()
            with suppress(ValueError):
                delay = date.fromisoformat(committed) - date.fromisoformat(written[0])
                return delay > _LONGEST_DELAY
        return False

    @cached_property
    def _tagged(self) -> set[str]:
        """The tags from before the range.

        Without tags such as `lid@1.0`, which may be another package's.
        """
        if not self._known:
            return set()
        options = ("--format=%(refname:strip=2)", f"--merged={self._known[0]}")
        tags = self._git.text("for-each-ref", *options, "refs/tags").split()
        return {tag.removeprefix("v") for tag in tags}
