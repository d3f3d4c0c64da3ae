"""Which upstream commit to sync to, and whether upstream has rewritten its past."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.repository import Repository
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.ownership import fork_work
from mirrorbot.sync.observe.standing import Standing
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.sync.stored.provenance import tracked_commits, tracked_path

LAST_CLEAN = "last-clean"


@dataclass(frozen=True)
class Rewrite:
    lost: str
    """A commit that upstream's branch had and no longer has."""
    only_a_copy: bool
    former_tips: tuple[str, ...]
    accepted: bool = False
    """An earlier run was allowed to propose the new history."""

    @property
    def is_at_hand(self) -> bool:
        """False when only a tracked file names the lost commit, so that no ref can point at it."""
        return self.lost in self.former_tips


def fetch_upstream_tip(connection: Connection, branch: str) -> str:
    cache, name = connection.cache, f"refs/heads/{branch}"
    earlier = cache.refs(name).get(name)
    tip = connection.upstream.fetch_branch(branch)
    if earlier and not cache.contains(tip, earlier):
        cache.set_refs({_former_name(branch): earlier})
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


def find_rewrite(
    connection: Connection, standing: Standing, upstream_branch: str, tip: str
) -> Rewrite | None:
    cache, followed = connection.cache, standing.markers.followed
    # A name that upstream no longer has is this branch's name before a rename.
    renamed = [sha for name, sha in followed.items() if name not in connection.upstream.branches]
    taken = followed.get(upstream_branch) or next(iter(renamed), None)
    former = tuple(cache.refs(_former_name(upstream_branch)).values())
    if not taken and former:
        taken = next(iter(cache.merge_bases(standing.view, former[0])), None)
    if not taken and not standing.landing:
        taken = _tracked_commit(connection, standing, tip)
    if taken and not cache.resolve(taken):
        return Rewrite(taken, only_a_copy=False, former_tips=former)
    lost = [
        commit
        for commit in (standing.markers[Marker.LOST], taken)
        if commit and _is_lost(cache, commit, standing.view, tip)
    ]
    if not lost:
        return None
    former = (*former, *lost)
    work = fork_work(cache, standing.tip, standing.view, [*former, tip], connection.mirror.keep)
    return Rewrite(lost[0], not work.count, former, accepted=taken not in lost)


def _is_lost(cache: Repository, commit: str, view: str, tip: str) -> bool:
    """It no longer matters once a person has brought the new history in."""
    return not cache.contains(tip, commit) and all(
        cache.contains(commit, base) for base in cache.merge_bases(view, tip)
    )


def _tracked_commit(connection: Connection, standing: Standing, tip: str) -> str | None:
    path = tracked_path(standing.branch)
    if path in tracked_commits(connection.cache, tip):
        return None  # The file is upstream's own, about its own upstream.
    return tracked_commits(connection.cache, standing.tip).get(path)


def _former_name(branch: str) -> str:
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
