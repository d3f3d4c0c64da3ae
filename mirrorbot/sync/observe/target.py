"""Finds the upstream commit to sync to."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.listing import HEADS, TAGS
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.selection import LAST_CLEAN, selected, target_globs

__all__ = [
    "LAST_CLEAN",
    "fetch_upstream_tip",
    "fetch_upstream_tips",
    "former_name",
    "resolve_target",
    "version_order",
]


def fetch_upstream_tip(connection: Connection, branch: str) -> str:
    connection.upstream.require_branch(branch)
    return fetch_upstream_tips(connection, [branch])[branch]


def fetch_upstream_tips(connection: Connection, branches: Collection[str]) -> dict[str, str]:
    """Fetch these branches at once, and remember where each one stood if it was rewritten."""
    cache, names = connection.cache, [HEADS + branch for branch in branches]
    cached = cache.refs(*names) if len(names) == 1 else cache.refs(HEADS)
    tips = {n.removeprefix(HEADS): sha for n, sha in connection.upstream.fetch(names).items()}
    cache.set_refs(
        {
            former_name(branch): earlier
            for branch, tip in tips.items()
            if (earlier := cached.get(HEADS + branch)) and not cache.contains(tip, earlier)
        }
    )
    return tips


def resolve_target(connection: Connection, tip: str) -> str:
    wanted, upstream = connection.mirror.to, connection.upstream
    if wanted in (None, LAST_CLEAN, "HEAD"):
        return tip
    if globs := target_globs(connection.mirror):
        return _newest_tag(connection, globs)
    assert isinstance(wanted, str)
    for name in (wanted, TAGS + wanted, HEADS + wanted):
        if name in upstream.listing.refs:
            return _commit_of(connection, upstream.fetch([name])[name], wanted)
    if re.match(r"\d{4}-\d\d-\d\d", wanted):
        return _newest_before(connection, tip, wanted)
    return _revision(connection, tip, wanted)


def former_name(branch: str) -> str:
    return f"refs/former/{branch.replace('/', '%')}"


def _commit_of(connection: Connection, object_id: str, wanted: str) -> str:
    if commit := connection.cache.resolve(object_id):
        return commit
    raise MirrorbotError(f"{wanted} does not point to a commit; sync to something that does.")


def _newest_tag(connection: Connection, globs: Sequence[str]) -> str:
    """The highest version among the matching tags that no other one has built upon."""
    upstream, cache = connection.upstream, connection.cache
    names, pattern = selected(globs, upstream.listing.under(TAGS)), ", ".join(globs)
    if not names:
        raise MirrorbotError(f"No tag of {upstream.endpoint.name} matches {pattern}; fix `to`.")
    tags = upstream.fetch(TAGS + name for name in names)
    peeled = zip(tags, cache.peeled(list(tags.values())), strict=True)
    commits = {name: sha for name, sha in peeled if sha}
    if not commits:
        raise MirrorbotError(f"No tag that matches {pattern} points to a commit; fix `to`.")
    newest = cache.text("merge-base", "--independent", *set(commits.values())).split()
    return commits[max((name for name in commits if commits[name] in newest), key=version_order)]


def version_order(name: str) -> list[tuple[int, int | str]]:
    # The closing element sorts between letters and digits: 2.0-rc1 < 2.0 < 2.0.1.
    parts = re.findall(r"[0-9]+|[A-Za-z]+", name)
    return [*((2, int(part)) if part.isdigit() else (0, part) for part in parts), (1, 0)]


def _newest_before(connection: Connection, tip: str, wanted: str) -> str:
    try:
        moment = datetime.fromisoformat(wanted)
    except ValueError as error:
        raise MirrorbotError(f"{wanted} is not a date ({error}); write 2026-01-31.") from error
    if len(wanted) == len("2026-01-31"):
        moment += timedelta(days=1, seconds=-1)
    moment = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(connection.mirror.timezone))
    limit = f"--min-age={max(0, int(moment.timestamp()))}"
    if found := connection.cache.shas("--first-parent", "--max-count=1", limit, tip):
        return found[0]
    raise MirrorbotError(f"Upstream's branch has no commit as old as {wanted}; pick a later date.")


def _revision(connection: Connection, tip: str, wanted: str) -> str:
    cache = connection.cache
    if re.fullmatch("[0-9a-f]{7,64}", wanted):
        found = cache.resolve(wanted)
        if found and cache.contains(tip, found):
            return found
    connection.upstream.fetch_branches_and_tags()
    found = cache.resolve(re.sub("^HEAD(?=[~^])", tip, wanted))
    # The cache also holds other forks' commits, which are none of this mirror's business.
    reachable = found and cache.refs(f"--contains={found}", "refs/heads", "refs/tags")
    if found and reachable and not reachable.keys().isdisjoint(connection.upstream.listing.refs):
        return found
    raise MirrorbotError(
        f"{wanted} was not found in {connection.upstream.endpoint.name}; sync to one of its "
        "commits, branches or tags, a tag glob, a date or last-clean."
    )
