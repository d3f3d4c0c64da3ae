"""Finds the branch and the commits that a command line names."""

import re
from dataclasses import dataclass

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.repository import Commit
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.selection import branch_pairs


@dataclass(frozen=True)
class Query:
    """A changelist number, commit or pull request to look for. A bare number may be any."""

    origin_id: str | None = None
    commit: str | None = None
    pull_request: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Query":
        text = text.strip()
        if number := re.fullmatch(r"(?:.*#|.*/pulls?/)([0-9]{1,9})/?", text):
            return cls(pull_request=int(number[1]))
        if not (word := re.fullmatch(r"(?:cl/|.*/commit/)?(\w{1,64})", text, re.ASCII | re.I)):
            raise UsageError(f"{text!r} is no changelist number, commit id or #pull-request.")
        return cls(
            origin_id=word[1],
            commit=word[1].lower() if re.fullmatch("[0-9a-fA-F]{7,64}", word[1]) else None,
            pull_request=int(word[1]) if word[1].isdigit() else None,
        )


def matching(connection: Connection, tip: str, query: Query) -> list[Commit]:
    """The commits of `tip`'s history that the query names, newest first."""
    cache, labels = connection.cache, connection.mirror.changelog.origin_labels
    if query.commit and (sha := cache.resolve(query.commit)) and cache.contains(tip, sha):
        return [cache.commit(sha)]
    word = query.origin_id or query.pull_request
    mentions = cache.commits("--topo-order", "-F", f"--grep={word}", tip) if word else []
    identities = [(commit, identify(commit.message, labels)) for commit in mentions]
    return [c for c, identity in identities if query.origin_id in identity.origin_ids] or [
        c
        for c, identity in identities
        if query.pull_request and identity.pull_request == query.pull_request
    ]


def the_branch(connection: Connection) -> tuple[str, str]:
    """The one branch of the fork's that a command is about, with its upstream branch."""
    pairs = branch_pairs(connection)
    if len(pairs) > 1:
        raise UsageError(f"Choose a branch with --branch: {', '.join(pairs)}.")
    return next(iter(pairs.items()))


def require_related(connection: Connection, fork_branch: ForkBranch, upstream_commit: str) -> None:
    if not connection.cache.merge_bases(fork_branch.view, upstream_commit):
        raise MirrorbotError(
            f"{fork_branch.name} has no commit in common with {connection.upstream.endpoint.name}; "
            "check the upstream and the branch."
        )
