"""Whether a fork has one of upstream's changes, and whether it was rolled back."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.changelog.model import Change
from mirrorbot.errors import UsageError
from mirrorbot.git.repository import Commit, displayable
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.arrivals import changelog_of
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.fork_branch import observe_branch
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.selection import branch_pairs

Presence = Literal["present", "absent", "rolled-back", "relanded", "unknown"]
_UNDONE = ("rolled-back", "rollback")


@dataclass(frozen=True)
class Query:
    """A bare number may be any of the three."""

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


@dataclass(frozen=True)
class Finding:
    mirror: str
    branch: str | None
    in_fork: Presence | None
    """None for a watch-only mirror."""
    in_upstream: Presence
    title: str | None = None
    commit: str | None = None
    error: str | None = None
    skipped_paths: tuple[str, ...] = ()
    """The fork has the commit but not its changes to these, as happens with `keep`."""


def find_change(mirror: Mirror, context: SyncContext, query: Query) -> list[Finding]:
    mirror.require_variables()
    with connect(mirror, context) as connection:
        return [
            finding
            for branch, source in branch_pairs(connection).items()
            for finding in _find(connection, branch, source, query)
        ]


def _find(connection: Connection, branch: str, source: str, query: Query) -> Iterator[Finding]:
    mirror, name = connection.mirror, connection.mirror.name
    absent: Presence | None = "absent" if mirror.fork else None
    upstream_tip = connection.upstream.fetch_branch(source)
    view = None
    # A glob also matches branches that the fork does not have yet, or no longer wants.
    if mirror.fork and (branch in connection.fork.branches or not mirror.branches):
        view = observe_branch(connection, branch, [upstream_tip]).view
    matches = _matching(connection, upstream_tip, query)
    if not matches and view:
        matches = _matching(connection, view, Query(query.origin_id, query.commit))
    if not matches:
        yield Finding(name, branch, absent, "absent")
        return
    oldest = matches[-1]
    identity = identify(oldest.message, mirror.changelog.origin_labels)
    ids = {query.origin_id} if query.origin_id in identity.origin_ids else set(identity.origin_ids)

    def presence(tip: str) -> tuple[Presence, Change | None]:
        own = [c for c in matches if connection.cache.contains(tip, c.sha)]
        own = own or [c for each in sorted(ids) for c in _matching(connection, tip, Query(each))]
        own = own or _copies_of(connection, tip, oldest)
        return _presence(connection, tip, own, ids) if own else ("absent", None)

    in_upstream, change = presence(upstream_tip)
    title = identity.title or (change.title if change else oldest.title)
    in_fork = presence(view)[0] if view else absent
    skipped: tuple[str, ...] = ()
    if view and in_fork in ("present", "relanded"):
        skipped = _skipped_paths(connection, view, upstream_tip, oldest)
    yield Finding(name, branch, in_fork, in_upstream, title, oldest.sha, skipped_paths=skipped)


def _skipped_paths(
    connection: Connection, view: str, upstream_tip: str, commit: Commit
) -> tuple[str, ...]:
    cache, kept = connection.cache, keep_filter(connection.mirror.keep)
    bases = [b for b in cache.merge_bases(view, upstream_tip) if cache.contains(b, commit.sha)]
    if not (bases and commit.parents):
        return ()
    before = commit.parents[0]
    unlike_upstream = cache.changes(bases[0], view).keys() & cache.changes(commit.sha, view).keys()
    # `keep` may have been a flag, so a file that is still as it was before counts too.
    moved_on = cache.changes(before, view)
    return tuple(
        displayable(path)
        for path in cache.changes(before, commit.sha)
        if path in unlike_upstream and (path not in moved_on or (kept and kept(path)))
    )


def _matching(connection: Connection, tip: str, query: Query) -> list[Commit]:
    """Newest first."""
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


def _copies_of(connection: Connection, tip: str, original: Commit) -> list[Commit]:
    """Cherry-picks keep the author, the date and the title."""
    candidates = connection.cache.commits(
        "-F", f"--grep={original.title[:200]}", tip, f"^{original.sha}"
    )
    return [commit for commit in candidates if commit.identity == original.identity]


def _presence(
    connection: Connection, tip: str, commits: list[Commit], ids: Collection[str | None]
) -> tuple[Presence, Change | None]:
    shas, first = {commit.sha for commit in commits}, commits[-1]

    def change_as_of(commit: str) -> Change | None:
        changelog = changelog_of(connection, [commit], first.parents[:1])
        holders = [each for each in changelog.changes if not shas.isdisjoint(each.commits)]
        # A batch commit holds many changes, of which the id picks one.
        return max(holders, key=lambda each: any(i in ids for i in each.origin_ids), default=None)

    then, now = change_as_of(first.sha), change_as_of(tip)
    if then is None or now is None:
        return "present", None
    # What was asked for may itself be a rollback, which stands as long as its target stays out.
    if (then.status in _UNDONE) != (now.status in _UNDONE):
        return "rolled-back", then
    return ("relanded" if (then.status, now.status) == ("landed", "relanded") else "present"), then
