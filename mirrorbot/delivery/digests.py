"""The occasions for a digest: its schedule, a sync, a retry and a preview."""

from collections.abc import Iterator, Sequence

from mirrorbot.delivery.branches import branches_of, known_mirrors
from mirrorbot.delivery.posting import (
    DigestRun,
    begin_following,
    chosen,
    post_digest,
    preview_digest,
)
from mirrorbot.delivery.sending import Urgency
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.store import Store
from mirrorbot.store.states import after_runs
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.run import sync_mirror


def begin_digests(context: SyncContext, store: Store) -> None:
    """Start new destinations now, though their schedule may not come round for a week."""
    config, now, begun = context.config, context.clock(), store.cursors.destinations()
    for digest in config.digests:
        if digest.name not in begun:
            begin_following(digest, known_mirrors(config, store.mirrors.states()), store, now)


def run_digests(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    store: Store,
    *,
    patience: float = 0,
) -> list[DigestRun]:
    """Look at the watch-only mirrors, then post what is new to each destination.

    Posts that failed before are tried at once. `patience` is how many seconds each destination
    may spend on Retry-After. Raises only if the store cannot be used at all.
    """
    began, looks = context.clock(), []
    for look in _look_at_watched(digests, mirrors, context):
        store.mirrors.record([look], context.clock())
        looks.append(look)
    urgency = Urgency(skip_back_off=True, patience=patience)
    runs = [post_digest(digest, mirrors, store, context, urgency, began) for digest in digests]
    return _with_failed_looks(runs, mirrors, looks)


def preview_digests(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    store: Store,
    *,
    since: float | None = None,
) -> list[DigestRun]:
    """What `run_digests` would post, or what arrived after `since`. Records and sends nothing."""
    looks = list(_look_at_watched(digests, mirrors, context))
    stored = store.mirrors.states([mirror.name for mirror in mirrors])
    states = after_runs(stored, looks, context.clock())
    runs = [
        preview_digest(digest, branches_of(chosen(digest, mirrors), states), store, context, since)
        for digest in digests
    ]
    return _with_failed_looks(runs, mirrors, looks)


def post_after_sync(mirrors: Sequence[Mirror], context: SyncContext, store: Store) -> list[str]:
    """Returns warnings. Many mirrors at once give each destination one digest."""
    digests = [d for d in context.config.digests if d.after_sync and chosen(d, mirrors)]
    return _post_unhurried(digests, mirrors, context, store)


def retry_outbox(context: SyncContext, store: Store) -> list[str]:
    """Send the posts whose back-off has ended. Returns a warning for each that is still kept."""
    waiting = store.outbox.destinations()
    digests = [digest for digest in context.config.digests if digest.name in waiting]
    return _post_unhurried(digests, (), context, store)


def _post_unhurried(
    digests: Sequence[Digest], mirrors: Sequence[Mirror], context: SyncContext, store: Store
) -> list[str]:
    began = context.clock()
    runs = [post_digest(digest, mirrors, store, context, Urgency(), began) for digest in digests]
    return [f"{run.digest.name}: {problem}" for run in runs for problem in run.problems]


def _look_at_watched(
    digests: Sequence[Digest], mirrors: Sequence[Mirror], context: SyncContext
) -> Iterator[SyncResult]:
    """Watching writes to no repository, so it needs no `sync` of its own."""
    watched = [mirror for mirror in mirrors if mirror.fork is None]
    wanted = {mirror.name: mirror for digest in digests for mirror in chosen(digest, watched)}
    for mirror in wanted.values():
        yield from sync_mirror(mirror, context)


def _with_failed_looks(
    runs: list[DigestRun], mirrors: Sequence[Mirror], looks: Sequence[SyncResult]
) -> list[DigestRun]:
    failed = {look.mirror: look.reason for look in looks if not look.merged_after}
    for run in runs:
        unseen = chosen(run.digest, [mirror for mirror in mirrors if mirror.name in failed])
        run.problems += [f"Could not look at {m.name}. {failed[m.name]}" for m in unseen]
    return runs
