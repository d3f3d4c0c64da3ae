"""Finds the issues that a message closes when it reaches a default branch."""

import re

_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s{1,10}"
    r"(?:(?P<repository>[\w.\-]++/[\w.\-]++)?#|GH-"
    r"|https://[\w.\-]++/(?P<linked>[\w.\-]++/[\w.\-]++)/(?:issues|pull)/)(?P<number>\d++)",
    re.IGNORECASE,
)


def closing_references(message: str) -> list[str]:
    # Every message passes through here, and plain searches are many times as fast as the pattern.
    if not ("#" in message or "://" in message or "GH-" in message or "gh-" in message):
        return []
    lower = message.lower()
    starts = [at for verb in ("fix", "close", "resolve") if (at := lower.find(verb)) >= 0]
    if not starts:
        return []
    return [
        f"{found['repository'] or found['linked'] or ''}#{found['number']}"
        for found in _CLOSING.finditer(message, min(starts) if message.isascii() else 0)
    ]
