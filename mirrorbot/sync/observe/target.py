"""Finds the upstream commit to sync to."""

import re
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

from mirrorbot.errors import MirrorbotError
from mirrorbot.sync.connection import Connection

LAST_CLEAN = "last-clean"


def fetch_upstream_tip(connection: Connection, branch: str) -> str:
    cache, name = connection.cache, f"refs/heads/{branch}"
    earlier = cache.refs(name).get(name)
    tip = connection.upstream.fetch_branch(branch)
    if earlier and not cache.contains(tip, earlier):
        cache.set_refs({former_name(branch): earlier})
    return tip


def resolve_target(connection: Connection, tip: str) -> str:
    wanted, upstream = connection.mirror.to, connection.upstream
    if wanted in (None, LAST_CLEAN, "HEAD"):
        return tip
    assert wanted
    for name in (wanted, f"refs/tags/{wanted}", f"refs/heads/{wanted}"):
        if name in upstream.listing.refs:
            return _commit_of(connection, upstream.fetch([name])[name], wanted)
    if re.search(r"[*?\[]", wanted):
        return _newest_tag(connection, wanted)
    if re.match(r"\d{4}-\d\d-\d\d", wanted):
        return _newest_before(connection, tip, wanted)
    return _revision(connection, tip, wanted)


def former_name(branch: str) -> str:
    return f"refs/former/{branch.replace('/', '%')}"


def _commit_of(connection: Connection, object_id: str, wanted: str) -> str:
    if commit := connection.cache.resolve(object_id):
        return commit
    raise MirrorbotError(f"{wanted} does not point to a commit; sync to something that does.")


def _newest_tag(connection: Connection, pattern: str) -> str:
    """The highest version among the matching tags that no other one has built upon."""
    upstream, cache = connection.upstream, connection.cache
    names = [tag for tag in upstream.listing.under("refs/tags/") if fnmatchcase(tag, pattern)]
    if not names:
        raise MirrorbotError(f"No tag of {upstream.endpoint.name} matches {pattern}; fix `to`.")
    tags = upstream.fetch(f"refs/tags/{name}" for name in names)
    peeled = zip(tags, cache.peeled(list(tags.values())), strict=True)
    commits = {name: sha for name, sha in peeled if sha}
    if not commits:
        raise MirrorbotError(f"No tag that matches {pattern} points to a commit; fix `to`.")
    newest = cache.text("merge-base", "--independent", *set(commits.values())).split()
    return commits[max((name for name in commits if commits[name] in newest), key=_version_order)]


def _version_order(name: str) -> list[tuple[int, int | str]]:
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
