"""One pass over a whole fleet, as cron asks for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile

from mirrorbot.errors import MirrorbotError
from mirrorbot.fleet.discovery import Fleet, failure_of
from mirrorbot.fleet.members import Member
from mirrorbot.fleet.rounds import Round
from mirrorbot.forges.github.app.budget import Paced
from mirrorbot.jobs.finishing import with_commands_run
from mirrorbot.jobs.sync_job import MirrorRun, run_mirror
from mirrorbot.settings.model import Mirror
from mirrorbot.store import Store
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.outcomes import plan_for_error
from mirrorbot.wording import counted, span

# The next pass may be an hour away, so this one sits out our own limit for each minute.
_LONGEST_PAUSE = 65

_Unfinished = tuple[Round, list[Member]]


class FleetPass:
    """Syncs every mirror of a config once.

    `adjust` applies the command line's flags to a mirror, and `tell` explains a pause.
    """

    def __init__(
        self,
        context: SyncContext,
        adjust: Callable[[Mirror], Mirror],
        tell: Callable[[str], None],
        *,
        dry_run: bool,
    ) -> None:
        self._context, self._adjust, self._dry_run = context, adjust, dry_run
        self._tell = tell
        self._store: Store | None = None
        self.mirrors: list[Mirror] = []
        """Those that were found able to run."""

    def run(self) -> Iterator[MirrorRun]:
        with ExitStack() as stack:
            try:
                context = self._context
                store = Store.open(context.config, context.home, create=not self._dry_run)
                self._store = stack.enter_context(store)
            except MirrorbotError as error:
                yield MirrorRun([], f"This pass goes without what earlier ones knew. {error}")
            yield from with_commands_run(self._run(Fleet(self._context, self._store)))

    def _run(self, fleet: Fleet) -> Iterator[MirrorRun]:
        accounts, failures = fleet.accounts()
        yield MirrorRun(failures)
        apart = fleet.outside_installations()
        # One mirror's fork may be another's upstream, so the config's order counts.
        first = list(takewhile(apart.__contains__, self._context.config.mirrors))
        yield from self._run_apart(first)
        unfinished: list[_Unfinished] = []
        for account in accounts:
            yield from self._run_account(fleet, account, unfinished)
        while unfinished := [(each, pending) for each, pending in unfinished if pending]:
            limits = [each.limit_in_the_way() for each, _ in unfinished]
            pause = min(limit.retry_at if limit else 0 for limit in limits) - time.time()
            if pause >= 1:
                left = counted(sum(len(pending) for _, pending in unfinished), "fork")
                self._tell(f"Pausing {span(pause)} for GitHub's rate limit, with {left} to go.")
            time.sleep(max(0, pause))
            for this_round, pending in unfinished:
                yield from _sync_until_paced(this_round, pending)
        yield from self._run_apart(apart[len(first) :])

    def _run_account(
        self, fleet: Fleet, account: str, unfinished: list[_Unfinished]
    ) -> Iterator[MirrorRun]:
        survey = fleet.survey(account)
        survey.members = [member.adjusted(self._adjust) for member in survey.members]
        this_round = fleet.round(survey, dry_run=self._dry_run)
        self.mirrors += [mirror for member in survey.members for mirror in member.runnable]
        if (failure := survey.failure) and survey.installation and not survey.members:
            yield MirrorRun([failure_of(f"{account}/*", failure)])
        settled, pending = this_round.settle()
        yield settled
        yield from _sync_until_paced(this_round, pending)
        unfinished += [(this_round, pending)] if pending else []

    def _run_apart(self, mirrors: list[Mirror]) -> Iterator[MirrorRun]:
        context = replace(self._context, listings={})
        for mirror in map(self._adjust, mirrors):
            self.mirrors.append(mirror)
            yield run_mirror(mirror, context, dry_run=self._dry_run, store=self._store)


def _sync_until_paced(this_round: Round, pending: list[Member]) -> Iterator[MirrorRun]:
    """Sync and remove members of `pending`, until none is left or a short pause is due."""
    while pending:
        limit = this_round.limit_in_the_way()
        if limit is None:
            yield from this_round.sync(pending.pop(0))
        elif isinstance(limit, Paced) and limit.retry_at - time.time() < _LONGEST_PAUSE:
            return
        else:
            yield this_round.put_off(pending, plan_for_error(limit))
            pending.clear()
