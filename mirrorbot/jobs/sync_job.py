"""One mirror's run, the same from the command line, the scheduler's threads and the workers.

A long-running caller passes its own `store`; otherwise one is opened for the call. The database
libraries are imported only then, which keeps them out of a dry run.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mirrorbot.errors import MirrorbotError
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.outcomes import blank_result
from mirrorbot.sync.run import sync_mirror

if TYPE_CHECKING:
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
    discovered: bool = False,
    fingerprint: Callable[[list[SyncResult]], str | None] | None = None,
) -> MirrorRun:
    """Sync one mirror, record it, and post to its after-sync destinations.

    `discovered` says that the App found it. `fingerprint` turns the results into what lets a fleet
    pass skip the mirror next time.
    """
    if mirror.obstacle:
        blank = blank_result(mirror, dry_run=dry_run)
        results = found = [replace(blank, outcome=Outcome.HELD, reason=mirror.obstacle)]
    else:
        found = sync_mirror(mirror, context, dry_run=dry_run)
        results = [replace(each, warnings=(*each.warnings, *mirror.warnings)) for each in found]
    if dry_run:
        return MirrorRun(results)
    from mirrorbot.delivery.digests import post_after_sync

    fingerprints = {mirror.name: mark} if fingerprint and (mark := fingerprint(found)) else {}
    ended_at = context.clock()
    try:
        with _opened(context, store) as opened:
            if not discovered and _may_be_mistyped(mirror, results, context.config, opened):
                return MirrorRun(results)
            opened.mirrors.record(results, ended_at, fingerprints)
            return MirrorRun(results, warnings=tuple(post_after_sync([mirror], context, opened)))
    except MirrorbotError as error:
        return MirrorRun(results, _not_recorded(error))


def record(results: Sequence[SyncResult], context: SyncContext) -> str | None:
    """For what moves a branch outside a run. Returns the reason if it could not be recorded."""
    ended_at = context.clock()
    try:
        with _opened(context) as store:
            store.mirrors.record(results, ended_at)
    except MirrorbotError as error:
        return _not_recorded(error)
    return None


def tidy_up(mirrors: Sequence[Mirror], context: SyncContext) -> list[str]:
    """What ends a pass where no scheduler runs: retry the outbox and prune. Returns warnings."""
    from mirrorbot.delivery.digests import retry_outbox
    from mirrorbot.delivery.pruning import prune

    try:
        with _opened(context) as store:
            return retry_outbox(context, store) + prune(mirrors, context, store).problems
    except MirrorbotError as error:
        return [f"Nothing was retried or pruned. {error}"]


def _may_be_mistyped(
    mirror: Mirror, results: Sequence[SyncResult], config: Config, store: "Store"
) -> bool:
    """Under an App every recorded name counts as one of its forks, so a slip must stay out."""
    return (
        config.app is not None
        and all(result.outcome is Outcome.FAILED and not result.before for result in results)
        and all(listed.name != mirror.name for listed in config.mirrors)
        and not store.mirrors.states([mirror.name])
    )


def _not_recorded(error: MirrorbotError) -> str:
    return f"This run was not recorded, so status and digests do not know of it. {error}"


def _opened(context: SyncContext, store: "Store | None" = None) -> "AbstractContextManager[Store]":
    from mirrorbot.store import Store

    return nullcontext(store) if store else Store.open(context.config, context.home)
