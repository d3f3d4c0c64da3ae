"""Finds the issues that a message closes when it reaches a default branch."""

import re

_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s{1,10}"
    r"(?:(?P<repository>[\w.\-]++/[\w.\-]++)?#|GH-"
    r"|https://[\w.\-]++/(?P<linked>[\w.\-]++/[\w.\-]++)/(?:issues|pull)/)(?P<number>\d++)",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?:#|/issues/|/pull/|GH-|gh-)\d")


def closing_references(message: str) -> list[str]:
    if not _MENTION.search(message):
        return []
    return [
        f"{found['repository'] or found['linked'] or ''}#{found['number']}"
        for found in _CLOSING.finditer(message)
    ]
