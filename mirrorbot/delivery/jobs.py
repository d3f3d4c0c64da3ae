"""The jobs that the command line, the scheduler's threads and the workers all call."""

import time
from dataclasses import dataclass

from mirrorbot.errors import MirrorbotError
from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.run import sync_mirror


@dataclass(frozen=True)
class MirrorRun:
    results: list[SyncResult]
    store_error: str | None = None
    """Why the results, which stand all the same, could not be recorded."""
    warnings: tuple[str, ...] = ()
    """After-sync posts that did not go out. They never fail the sync."""


def run_mirror(mirror: Mirror, context: SyncContext, *, dry_run: bool = False) -> MirrorRun:
    """Sync one mirror and record it. Never raises."""
    results = sync_mirror(mirror, context, dry_run=dry_run)
    if dry_run:
        return MirrorRun(results)
    from mirrorbot.store import Store

    try:
        with Store.open(context.config, context.home) as store:
            store.fleet.record(results, time.time())
    except MirrorbotError as error:
        return MirrorRun(results, store_error=f"The run of {mirror.name} was not recorded. {error}")
    return MirrorRun(results)
