"""The jobs that the command line, the scheduler's threads and the workers all call.

Each takes its mirrors as an argument, so they need not come from the config. A long-running
caller passes its own `store`; otherwise one is opened for the call. The database libraries are
imported only then, which keeps them out of a dry run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mirrorbot.errors import MirrorbotError
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.run import sync_mirror

if TYPE_CHECKING:
    from mirrorbot.delivery.posting import DigestRun
    from mirrorbot.delivery.pruning import Pruned
    from mirrorbot.store import Store


@dataclass(frozen=True)
class MirrorRun:
    results: list[SyncResult]
    store_error: str | None = None
    """Why the results, which stand all the same, could not be recorded."""
    warnings: tuple[str, ...] = ()
    """After-sync posts that did not go out. They never fail the sync."""


def run_mirror(
    mirror: Mirror,
    context: SyncContext,
    *,
    dry_run: bool = False,
    store: "Store | None" = None,
    fingerprint: Callable[[list[SyncResult]], str | None] | None = None,
) -> MirrorRun:
    """Sync one mirror, record it, and post to its after-sync destinations.

    `fingerprint` turns the results into what lets a fleet pass skip the mirror next time.
    """
    results = sync_mirror(mirror, context, dry_run=dry_run)
    if dry_run:
        return MirrorRun(results)
    fingerprints = {mirror.name: mark} if fingerprint and (mark := fingerprint(results)) else {}
    if store_error := record(results, context, store=store, fingerprints=fingerprints):
        return MirrorRun(results, store_error)
    return MirrorRun(results, warnings=tuple(post_after_sync([mirror], context, store=store)))


def record(
    results: Sequence[SyncResult],
    context: SyncContext,
    *,
    store: "Store | None" = None,
    fingerprints: Mapping[str, str] | None = None,
) -> str | None:
    """Returns the reason if they could not be recorded."""
    ended_at = context.clock()
    try:
        with _opened(store, context) as opened:
            opened.fleet.record(results, ended_at, fingerprints)
    except MirrorbotError as error:
        return f"This run was not recorded, so status and digests do not know of it. {error}"
    return None


def post_after_sync(
    mirrors: Sequence[Mirror], context: SyncContext, *, store: "Store | None" = None
) -> list[str]:
    """Returns warnings. Many mirrors at once give each destination one digest."""
    from mirrorbot.delivery.posting import chosen

    digests = [d for d in context.config.digests if d.after_sync and chosen(d, mirrors)]
    return _warnings_from(digests, mirrors, context, store)


def retry_outbox(context: SyncContext, *, store: "Store | None" = None) -> list[str]:
    """Send the posts whose back-off has ended. Returns a warning for each that is still kept."""
    with _opened(store, context) as opened:
        waiting = {post.destination for post in opened.outbox.pending()}
        digests = [digest for digest in context.config.digests if digest.name in waiting]
        return _warnings_from(digests, (), context, opened)


def begin_digests(context: SyncContext, store: "Store") -> None:
    """Start new destinations now, though their schedule may not come round for a week."""
    from mirrorbot.delivery.fleet import known_mirrors
    from mirrorbot.delivery.posting import begin_following

    config, now, begun = context.config, context.clock(), store.cursors.destinations()
    for digest in config.digests:
        if digest.name not in begun:
            begin_following(digest, known_mirrors(config, store.fleet.states()), store, now)


def run_digests(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    *,
    patience: float = 0,
    store: "Store | None" = None,
) -> "list[DigestRun]":
    """Look at the watch-only mirrors, then post what is new to each destination.

    Posts that failed before are tried at once. `patience` is how many seconds each destination
    may spend on Retry-After. Raises only if the store cannot be used at all.
    """
    from mirrorbot.delivery.posting import post_digest
    from mirrorbot.delivery.sending import Urgency

    with _opened(store, context) as opened:
        looks = []
        for look in _look_at_watched(digests, mirrors, context):
            opened.fleet.record([look], context.clock())
            looks.append(look)
        urgency = Urgency(skip_back_off=True, patience=patience)
        runs = [post_digest(digest, mirrors, opened, context, urgency) for digest in digests]
    return _with_failed_looks(runs, mirrors, looks)


def preview_digests(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    *,
    since: float | None = None,
    store: "Store | None" = None,
) -> "list[DigestRun]":
    """What `run_digests` would post, or what arrived after `since`. Records and sends nothing."""
    from mirrorbot.delivery.fleet import branches_of
    from mirrorbot.delivery.posting import chosen, preview_digest
    from mirrorbot.store.states import after_runs

    with _opened(store, context, create=False) as opened:
        looks = list(_look_at_watched(digests, mirrors, context))
        stored = opened.fleet.states([mirror.name for mirror in mirrors])
        states = after_runs(stored, looks, context.clock())
        runs = [
            preview_digest(d, branches_of(chosen(d, mirrors), states), opened, context, since)
            for d in digests
        ]
    return _with_failed_looks(runs, mirrors, looks)


def prune(
    mirrors: Sequence[Mirror],
    context: SyncContext,
    *,
    store: "Store | None" = None,
) -> "Pruned":
    """Apply the retention policy, at most daily."""
    from mirrorbot.delivery import pruning

    with _opened(store, context) as opened:
        return pruning.prune(mirrors, opened, context)


def tidy_up(mirrors: Sequence[Mirror], context: SyncContext) -> list[str]:
    """What ends a pass where no scheduler runs: retry the outbox and prune. Returns warnings."""
    try:
        with _opened(None, context) as store:
            return (
                retry_outbox(context, store=store) + prune(mirrors, context, store=store).problems
            )
    except MirrorbotError as error:
        return [f"Nothing was retried or pruned. {error}"]


def _opened(
    store: "Store | None", context: SyncContext, *, create: bool = True
) -> "AbstractContextManager[Store]":
    from mirrorbot.store import Store

    return nullcontext(store) if store else Store.open(context.config, context.home, create=create)


def _warnings_from(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    store: "Store | None",
) -> list[str]:
    from mirrorbot.delivery.posting import post_digest
    from mirrorbot.delivery.sending import Urgency

    if not digests:
        return []
    try:
        with _opened(store, context) as opened:
            runs = [post_digest(d, mirrors, opened, context, Urgency()) for d in digests]
    except MirrorbotError as error:
        return [str(error)]
    return [f"{run.digest.name}: {problem}" for run in runs for problem in run.problems]


def _look_at_watched(
    digests: Sequence[Digest], mirrors: Sequence[Mirror], context: SyncContext
) -> Iterator[SyncResult]:
    """Watching writes to no repository, so it needs no `sync` of its own."""
    from mirrorbot.delivery.posting import chosen

    watched = [mirror for mirror in mirrors if mirror.fork is None]
    wanted = {mirror.name: mirror for digest in digests for mirror in chosen(digest, watched)}
    for mirror in wanted.values():
        yield from sync_mirror(mirror, context)


def _with_failed_looks(
    runs: "list[DigestRun]", mirrors: Sequence[Mirror], looks: Sequence[SyncResult]
) -> "list[DigestRun]":
    from mirrorbot.delivery.posting import chosen

    failed = {look.mirror: look.reason for look in looks if not look.merged_after}
    for run in runs:
        unseen = chosen(run.digest, [mirror for mirror in mirrors if mirror.name in failed])
        run.problems += [f"Could not look at {m.name}. {failed[m.name]}" for m in unseen]
    return runs
