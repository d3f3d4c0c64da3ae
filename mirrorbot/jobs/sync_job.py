"""One mirror's run, the same from the command line, the scheduler's threads and the workers.

A long-running caller passes its own `store`; otherwise one is opened for the call. The database
libraries are imported only then, which keeps them out of a dry run.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mirrorbot.commands.model import Request
from mirrorbot.errors import MirrorbotError
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.outcomes import blank_result, ended_by
from mirrorbot.sync.run import sync_mirror

if TYPE_CHECKING:
    from mirrorbot.store import Store

Fingerprint = Callable[[list[SyncResult]], str | None]
"""Turns a run's results into what lets a fleet pass skip the mirror next time."""


@dataclass(frozen=True)
class MirrorRun:
    results: list[SyncResult]
    store_error: str | None = None
    """Why the results, which stand all the same, could not be recorded."""
    warnings: tuple[str, ...] = ()
    """After-sync posts that did not go out. They never fail the sync."""
    job: "SyncJob | None" = None
    """How to run it again."""
    wanted: tuple[Request, ...] = ()
    """The commands that it waits for."""


@dataclass(frozen=True)
class SyncJob:
    """All that it takes to sync one mirror, which is done again after each of its commands."""

    mirror: Mirror
    context: SyncContext
    dry_run: bool = False
    store: "Store | None" = None
    discovered: bool = False
    """The App found the mirror."""

    def run(self, fingerprint: Fingerprint | None = None) -> MirrorRun:
        mirror, wanted = self.mirror, self.context.commands.wanted
        if mirror.obstacle:
            blank = blank_result(mirror, dry_run=self.dry_run)
            results = found = [replace(blank, outcome=Outcome.HELD, reason=mirror.obstacle)]
        else:
            found = sync_mirror(mirror, self.context, dry_run=self.dry_run)
            results = [replace(each, warnings=(*each.warnings, *mirror.warnings)) for each in found]
        requests = tuple(wanted.pop(mirror.name, ()))
        if self.dry_run:
            return MirrorRun(results)
        mark = fingerprint(found) if fingerprint and not requests else None
        return self._recorded(MirrorRun(results, job=self, wanted=requests), mark)

    def fail(self, requests: Sequence[Request], error: Exception) -> MirrorRun:
        """Record that the branches which wait for these commands cannot have them."""
        blank = blank_result(self.mirror, dry_run=False)
        branches = dict.fromkeys(request.branch for request in requests)
        results = [ended_by(error, replace(blank, branch=branch)) for branch in branches]
        return self._recorded(MirrorRun(results, job=self))

    def _recorded(self, run: MirrorRun, fingerprint: str | None = None) -> MirrorRun:
        from mirrorbot.delivery.digests import post_after_sync

        mirror, context = self.mirror, self.context
        goes_on = bool(run.wanted) and not context.commands.is_queued
        results = _settled(run) if goes_on else run.results
        fingerprints = {mirror.name: fingerprint} if fingerprint else {}
        ended_at = context.clock()
        try:
            with _opened(context, self.store) as store:
                if not self.discovered and _may_be_mistyped(
                    mirror, run.results, context.config, store
                ):
                    return run
                store.mirrors.record(results, ended_at, fingerprints)
                if any(result.dropped for result in results):
                    store.shared.push()  # No later run could tell of them.
                told = () if goes_on else post_after_sync([mirror], context, store)
                return replace(run, warnings=tuple(told))
        except MirrorbotError as error:
            return replace(run, store_error=_not_recorded(error))


def run_mirror(
    mirror: Mirror,
    context: SyncContext,
    *,
    dry_run: bool = False,
    store: "Store | None" = None,
    discovered: bool = False,
    fingerprint: Fingerprint | None = None,
) -> MirrorRun:
    """Sync one mirror, record it, and post to its after-sync destinations. It runs no command."""
    return SyncJob(mirror, context, dry_run, store, discovered).run(fingerprint)


def record(results: Sequence[SyncResult], context: SyncContext) -> str | None:
    """Record a branch's move outside a run. Returns the reason if that fails."""
    ended_at = context.clock()
    try:
        with _opened(context) as store:
            store.mirrors.record(results, ended_at)
            store.shared.push()
    except MirrorbotError as error:
        return _not_recorded(error)
    return None


def pull_state(context: SyncContext) -> None:
    """Take in the state repository before a pass. If it is away, `push_state` will say so."""
    if context.config.state_repository:
        with suppress(MirrorbotError), _opened(context) as store:
            store.shared.pull()


def push_state(context: SyncContext) -> str | None:
    """Push a pass's runs to the state repository. Returns the reason if that failed."""
    try:
        if context.config.state_repository:
            with _opened(context) as store:
                store.shared.push()
    except MirrorbotError as error:
        return f"Only this machine's database knows of these runs. {error}"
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


def _settled(run: MirrorRun) -> list[SyncResult]:
    """The results to record before a build, since the sync that follows may not tell them again."""
    waiting = {request.branch for request in run.wanted}
    return [
        result
        for result in run.results
        if result.landed or not (result.branch in waiting or result.outcome is Outcome.UP_TO_DATE)
    ]


def _may_be_mistyped(
    mirror: Mirror, results: Sequence[SyncResult], config: Config, store: "Store"
) -> bool:
    """Whether the fork's name may be a typo.

    Under an App every recorded name counts as one of its forks, so a typo must stay out.
    """
    return (
        config.app is not None
        and all(result.outcome is Outcome.FAILED and not result.before for result in results)
        and all(listed.name != mirror.name for listed in config.mirrors)
        and not store.mirrors.states([mirror.name])
    )


def _not_recorded(error: MirrorbotError) -> str:
    return f"This run was not recorded, so status and digests do not know of it. {error}"


def _opened(context: SyncContext, store: "Store | None" = None) -> "AbstractContextManager[Store]":
    from mirrorbot.delivery.state import share_state
    from mirrorbot.store import Store

    if store:
        return nullcontext(store if store.shared.repository else share_state(store, context))
    return share_state(Store.open(context.config, context.home), context)
