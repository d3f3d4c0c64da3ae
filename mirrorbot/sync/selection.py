"""Which upstream branches go to which of the fork's."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from mirrorbot.errors import MirrorbotError
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import Connection


def branch_pairs(connection: Connection) -> dict[str, str]:
    """Each of the fork's branches, with its upstream branch."""
    mirror, fork, upstream = connection.mirror, connection.fork, connection.upstream
    if mirror.branches:
        pairs = map_branches(mirror.branches, sorted(upstream.branches))
        # --branch picks one of a rule's many.
        if pairs := {
            ours: theirs for ours, theirs in pairs.items() if mirror.branch in (None, ours)
        }:
            return pairs
        raise MirrorbotError(
            f"No branch of {upstream.endpoint.name} matches {', '.join(mirror.branches)}; "
            "fix `branches`."
        )
    if mirror.fork is None:
        watched = watched_branch(connection)
        return {watched: watched}
    source = mirror.upstream_branch or upstream.default_branch()
    return {mirror.branch or (fork.default_branch() if fork.branches else source): source}


def watched_branch(connection: Connection) -> str:
    """With no fork, either setting names upstream's branch."""
    mirror = connection.mirror
    return mirror.upstream_branch or mirror.branch or connection.upstream.default_branch()


def makes_branch(rule: Mirror, branch: str) -> bool:
    return any(fnmatchcase(branch, mapping.rpartition(":")[2]) for mapping in rule.branches)


def map_branches(rules: Iterable[str], names: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for rule in rules:
        glob, _, renamed = rule.partition(":")
        for name in names:
            if not fnmatchcase(name, glob):
                continue
            branch = renamed.replace("*", _starred_part(glob, name)) or name
            if pairs.setdefault(branch, name) != name:
                raise MirrorbotError(
                    f"Upstream's {pairs[branch]} and {name} would both go to {branch}; "
                    "fix `branches`."
                )
    return pairs


def _starred_part(glob: str, name: str) -> str:
    """What lies between the glob's first star and its last."""
    fixed = re.sub(r"\[.[^\]]*\]", "?", glob).split("*")
    return name[len(fixed[0]) : len(name) - len(fixed[-1])]
