"""Finds, with no build, what the fork's own lines use and a sync removes or renames."""

import logging
from collections.abc import Callable, Sequence

from mirrorbot.git.repository import Repository
from mirrorbot.redaction import redact
from mirrorbot.results import NameAtRisk

log = logging.getLogger(__name__)


def names_at_risk(
    cache: Repository,
    *,
    fork: str,
    upstream: str,
    bases: Sequence[str],
    merged_tree: str,
    warn: Callable[[str], None] = log.warning,
) -> tuple[NameAtRisk, ...]:
    """The first use of each such name in each file, by its line at the fork's tip.

    `merged_tree` may hold conflict markers. The answer is only a warning, so a failure to find
    it goes to `warn` and stops no sync.
    """
    if fork in bases or upstream in bases:
        return ()
    try:
        from mirrorbot.risks.search import search

        found = [
            risk
            for base in bases
            for risk in search(cache, base=base, fork=fork, upstream=upstream, merged=merged_tree)
        ]
    except Exception as error:
        warn(redact(f"Could not look for names at risk: {error}"))
        return ()
    first: dict[tuple[str, str], NameAtRisk] = {}
    for risk in sorted(found, key=lambda risk: (risk.name, risk.path, risk.line)):
        first.setdefault((risk.name, risk.path), risk)
    return tuple(first.values())
