"""Changelogs of upstream's commits, read from the cache."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from mirrorbot.changelog import read_changelog
from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import Changelog, ChangelogOptions
from mirrorbot.errors import MirrorbotError
from mirrorbot.git.process import GitError
from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import Transport
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.stored.provenance import view_of

_CHANGELOGS_REMEMBERED = 16


def changelog_of(
    connection: Connection,
    tips: Sequence[str],
    known: Sequence[str],
    *,
    fork: str | None = None,
    for_readers: bool = False,
) -> Changelog:
    """The changelog of a range. Forks that ask for the same one share it, so do not change it.

    `for_readers` keeps to the mirror's `paths`. Whatever decides from a changelog needs all of it.
    """
    cache, settings = connection.cache, connection.mirror.changelog
    if not for_readers:
        settings = settings.model_copy(update={"paths": ()})
    remembered = connection.context.changelogs
    if fork in known:
        fork = None  # A plain copy has no changes of its own to mark.
    key = (cache.path, frozenset(tips), frozenset(known), fork, settings.model_dump_json())
    try:
        changelog = remembered.pop(key, None) or read_from_cache(
            cache, tips, known, options=options_from(settings), fork=fork
        )
    except MirrorbotError as error:
        raise GitError(str(error)) from error  # So that a damaged cache gets noticed.
    remembered[key] = changelog
    if len(remembered) > _CHANGELOGS_REMEMBERED:
        remembered.popitem(last=False)
    return changelog


def read_from_cache(
    cache: Repository,
    tips: Sequence[str],
    known: Sequence[str],
    *,
    options: ChangelogOptions,
    fork: str | None = None,
) -> Changelog:
    """Read a changelog. A blobless cache first gets the files that it needs, in one request."""

    def fetch(blobs: list[str]) -> None:
        if isinstance(upstream := cache.promisors.get("upstream"), Transport):
            with suppress(MirrorbotError):  # The changelog then says which notes it lacks.
                upstream.fetch_objects(blobs)

    revisions = [*tips, *(f"^{commit}" for commit in known)]
    env = cache.environment()
    return read_changelog(cache.path, revisions, fork=fork, options=options, env=env, fetch=fetch)


@contextmanager
def upstream_history(
    mirror: Mirror,
    context: SyncContext,
    *,
    upstream: str,
    upstream_branch: str | None,
    needed: Iterable[str],
) -> Iterator[Repository]:
    """The locked cache. It fetches only for `needed`, of which a rewrite may have removed some."""
    named = mirror.model_copy(update={"upstream": mirror.upstream or upstream})
    with connect(named, context) as connection:
        _fetch_commits(connection, upstream_branch, list(needed))
        yield connection.cache


def changelog_of_result(mirror: Mirror, context: SyncContext, result: SyncResult) -> Changelog:
    """What a run brought in or proposed, marked against the fork as it was."""
    assert result.before
    assert result.upstream_commit
    needed = [result.before, result.upstream_commit, *result.merged_before]
    with connect(mirror, context) as connection:
        cache = connection.cache
        if gone := _fetch_commits(connection, result.upstream_branch, needed):
            raise MirrorbotError(f"Neither upstream nor the fork still has commit {gone[0][:10]}.")
        view = view_of(cache, result.before, result.merged_before)
        known = cache.merge_bases(view, result.upstream_commit)
        return changelog_of(
            connection, [result.upstream_commit], known, fork=view, for_readers=True
        )


def _fetch_commits(connection: Connection, branch: str | None, commits: list[str]) -> list[str]:
    """Fetch these commits, from the likeliest places first. Returns those that are in none."""
    upstream, fork = connection.upstream, connection.fork
    places: list[Callable[[], object]] = [
        lambda: upstream.fetch([f"refs/heads/{branch}"]),
        lambda: fork.fetch(n for n in fork.listing.refs if not n.startswith("refs/tags/")),
        upstream.fetch_branches_and_tags,
    ]
    if lacking := connection.cache.lacking(commits):
        upstream.known_listing = None
    while lacking and places:
        places.pop(0)()
        lacking = connection.cache.lacking(lacking)
    return lacking
