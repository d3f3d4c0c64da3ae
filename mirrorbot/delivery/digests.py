"""The occasions for a digest: its schedule, a sync, a retry and a preview."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from mirrorbot.delivery.area_names import unknown_areas
from mirrorbot.delivery.branches import branches_of, known_mirrors, stored_branches
from mirrorbot.delivery.destinations import destination_for
from mirrorbot.delivery.following import begin_following
from mirrorbot.delivery.gaps import note_gaps
from mirrorbot.delivery.posting import DigestRun, preview_digest, queue_digest, send_posts
from mirrorbot.delivery.sending import Urgency
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.settings.schedule import Schedule
from mirrorbot.store import Store, StoreError
from mirrorbot.store.states import after_runs
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.run import sync_mirror

# Cron starts no job on the very second, so an hourly one would miss every other `1h`.
_SECONDS_EARLY = 300


def begin_digests(context: SyncContext, store: Store) -> None:
    """Start new destinations now, though their schedule may not come round for a week."""
    store.shared.pull()
    config, now, begun = context.config, context.clock(), store.cursors.destinations()
    if new := [digest for digest in config.digests if digest.name not in begun]:
        mirrors = known_mirrors(config, store.mirrors.states())
        note_gaps(new, mirrors, store, context)
        for digest in new:
            begin_following(digest, mirrors, store, now)


def is_due(digest: Digest, store: Store, now: float) -> bool:
    """Whether the destination's schedule has come round since its last digest, if it had one."""
    if not digest.has_schedule:
        return False
    if (last := store.digest_runs.last_at(digest.name)) is None:
        return True
    # A last digest that lies ahead was timed by a clock that has been set back since.
    earlier, later = sorted((last, now))
    schedule = Schedule.parse(digest.schedule, digest.timezone)
    slot = schedule.next_after(datetime.fromtimestamp(earlier, UTC)).timestamp()
    if isinstance(schedule.rule, timedelta):
        slot -= min(_SECONDS_EARLY, schedule.rule.total_seconds() / 10)
    return slot <= later


def run_digests(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    store: Store,
    *,
    patience: float = 0,
    since: float | None = None,
) -> list[DigestRun]:
    """Look at the watch-only mirrors, then post what is new to each destination.

    Posts that failed before are tried at once. `patience` is how many seconds each destination
    may spend on Retry-After, and `since` adds what arrived after it, told already or not. Raises
    only if the store cannot be used at all.
    """
    began, looks = context.clock(), []
    for look in _look_at_watched(digests, mirrors, context):
        store.mirrors.record([look], context.clock())
        looks.append(look)
    urgency = Urgency(skip_back_off=True, patience=patience)
    runs = _post(digests, mirrors, context, store, urgency, began, since=since)
    for run in runs:
        if run.digest.areas:
            branches = stored_branches(run.digest, mirrors, store)
            run.warnings += unknown_areas(run.digest, branches, context)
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
    states, runs = after_runs(stored, looks, context.clock()), []
    for digest in digests:
        branches = branches_of(list(filter(digest.covers, mirrors)), states)
        runs.append(preview_digest(destination_for(digest, context), branches, store, since))
        runs[-1].warnings += unknown_areas(digest, branches, context)
    return _with_failed_looks(runs, mirrors, looks)


def post_after_sync(mirrors: Sequence[Mirror], context: SyncContext, store: Store) -> list[str]:
    """Post to the `after_sync` destinations, once for all the mirrors. Returns warnings."""
    digests = [d for d in context.config.digests if d.after_sync and any(map(d.covers, mirrors))]
    began = context.clock()
    return _problems(_post(digests, mirrors, context, store, Urgency(), began, scheduled=False))


def retry_posts(
    digests: Sequence[Digest], context: SyncContext, store: Store, urgency: Urgency
) -> list[DigestRun]:
    """Send what the outbox holds for these destinations, and make no new digest."""
    waiting, runs = store.outbox.destinations(), []
    for destination in (destination_for(d, context) for d in digests if d.name in waiting):
        runs.append(DigestRun(destination.digest, destination.format))
        send_posts(destination, runs[-1], store, urgency)
    return runs


def retry_outbox(context: SyncContext, store: Store) -> list[str]:
    """Send the posts whose back-off has ended. Returns a warning for each that is still kept."""
    return _problems(retry_posts(context.config.digests, context, store, Urgency()))


def _post(
    digests: Sequence[Digest],
    mirrors: Sequence[Mirror],
    context: SyncContext,
    store: Store,
    urgency: Urgency,
    began: float,
    *,
    since: float | None = None,
    scheduled: bool = True,
) -> list[DigestRun]:
    if not digests:
        return []
    obstacle = None
    try:
        store.shared.pull()
        note_gaps(digests, mirrors, store, context)
    except StoreError as error:
        obstacle = str(error)  # Without the shared state, a digest might be another run's again.
    failing, runs = {problem.destination for problem in store.digest_runs.problems()}, []
    for digest in digests:
        destination = destination_for(digest, context)
        if obstacle:
            run = DigestRun(digest, destination.format, problems=[obstacle])
        else:
            run = queue_digest(destination, mirrors, store, began, since)
        if scheduled or run.problems or digest.name in failing:
            _note(run, store, began, completed=scheduled and run.completed)
        # Earlier posts go out even if this one could not be made.
        if not obstacle:
            send_posts(destination, run, store, urgency)
        runs.append(run)
    return runs


def _note(run: DigestRun, store: Store, now: float, *, completed: bool) -> None:
    try:
        store.digest_runs.note(run.digest.name, now, " ".join(run.problems), completed=completed)
    except StoreError as error:
        run.problems = run.problems or [str(error)]


def _problems(runs: Sequence[DigestRun]) -> list[str]:
    return [f"{run.digest.name}: {problem}" for run in runs for problem in run.problems]


def _look_at_watched(
    digests: Sequence[Digest], mirrors: Sequence[Mirror], context: SyncContext
) -> Iterator[SyncResult]:
    """Run the watch-only mirrors. They write to no repository, so they need no `sync`."""
    for mirror in mirrors:
        if mirror.fork is None and any(digest.covers(mirror) for digest in digests):
            yield from sync_mirror(mirror, context)


def _with_failed_looks(
    runs: list[DigestRun], mirrors: Sequence[Mirror], looks: Sequence[SyncResult]
) -> list[DigestRun]:
    failed = {look.mirror: look.reason for look in looks if not look.merged_after}
    for run in runs:
        unseen = [m for m in mirrors if m.name in failed and run.digest.covers(m)]
        run.problems += [f"Could not look at {m.name}. {failed[m.name]}" for m in unseen]
    return runs
