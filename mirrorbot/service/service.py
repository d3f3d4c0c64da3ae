"""The process that stays up: it finds mirrors, and queues them and digests when they fall due."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from functools import partial

from mirrorbot.delivery.digests import begin_digests
from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.github.app.budget import Ledger, MemoryLedger
from mirrorbot.git.cache import prune_caches
from mirrorbot.home import Home
from mirrorbot.results import Outcome
from mirrorbot.service.catalogue import Catalogue, Scheduled, entries_apart, entries_of, jobs_for
from mirrorbot.service.clock import Clock
from mirrorbot.service.due_digests import DueDigests
from mirrorbot.service.jobs import Job, Queue
from mirrorbot.service.local_queue import LocalQueue
from mirrorbot.service.problems import Problems
from mirrorbot.service.reloading import require_same_servers
from mirrorbot.service.runner import RETRY_PAUSE, Runner
from mirrorbot.service.running import Health
from mirrorbot.service.timetable import Slots
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.settings.schedule import Schedule
from mirrorbot.store import Store
from mirrorbot.store.copying import require_copied
from mirrorbot.store.database import database_url, default_file
from mirrorbot.store.records import BranchState
from mirrorbot.store.tables import digest_chore
from mirrorbot.sync.context import SyncContext
from mirrorbot.wording import span

_HOURLY = Schedule(timedelta(hours=1))
_UPKEEP = Slots(Schedule(timedelta(seconds=30)), "upkeep")
_EVERY_SECOND = Slots(Schedule(timedelta(seconds=1)), "")
_LONGEST_USUAL_WAIT = 15 * 60
_STUCK = (
    f"A job has been due for over {span(_LONGEST_USUAL_WAIT)} and has not begun. Either the "
    "workers are stuck, and need a restart, or there is more work than they can do."
)

_log = logging.getLogger(__name__)


class Service(AbstractContextManager["Service"]):
    """A RunningService while entered. Leaving stops commands, and lets other jobs finish."""

    def __init__(
        self,
        config: Config,
        home: Home,
        *,
        ledger: Ledger | None = None,
        open_queue: Callable[["Service"], Queue] = lambda service: LocalQueue(service.run),
    ) -> None:
        self.home, self.problems = home, Problems()
        self._ledger, self._open_queue = ledger or MemoryLedger(), open_queue
        self._store = Store.open(config, home)
        try:
            if database_url(config, home).get_backend_name() == "postgresql":
                require_copied(self._store.database, default_file(home))
            self._runner = self._runner_for(config)
        except MirrorbotError:
            self._store.close()
            raise
        self._clock, self._started_at = Clock(), time.time()
        self._catalogue, self._entering = Catalogue(), threading.Lock()
        self._digests: dict[Slots, str] = {}
        self._due_digests = DueDigests()
        self._was_leading = False
        self._stopping = threading.Event()

    def __enter__(self) -> "Service":
        self._queue = self._open_queue(self)
        self._was_leading = self._queue.leads()
        self._clock.repeat("service", {_UPKEEP: self._keep_up, _EVERY_SECOND: self._submit_due})
        prune = partial(self._clock.once, "caches", self._prune_caches)
        self._clock.repeat("caches", {Slots(Schedule(timedelta(days=1)), "caches"): prune})
        self._clock.start()
        self._adopt_config()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._clock.stop()
        self._queue.close()
        self._clock.close()
        self._runner.push_state()
        self._store.close()

    def run(self, job: Job) -> list[Job]:
        """Run a job here, by the config in force, and return those that should follow."""
        return self._runner.run(job, self._stopping.is_set)

    def reload(self, read: Callable[[], Config]) -> None:
        """A bad config leaves the old one in force."""
        try:
            require_same_servers(config := read(), self.config)
            runner = self._runner_for(config)
            runner.try_app_credentials()
            self._runner = runner
        except MirrorbotError as error:
            refusal = f"The config was not reloaded; the old one stands. {error}"
            self.problems.note("the config", refusal, again=True)
            return
        self.problems.note("the config")
        self._adopt_config()
        _log.info("The config was reloaded.")

    @property
    def config(self) -> Config:
        return self._runner.config

    def mirrors(self) -> Sequence[Mirror]:
        return [entry.mirror for entry in self._catalogue.entries()]

    def context(self) -> SyncContext:
        return self._runner.context()

    def request_sync(self, mirrors: Iterable[str], *, force: bool = False) -> None:
        for job in jobs_for(self._catalogue.named(mirrors), force=force):
            self._queue.submit(job)

    def request_discovery(self, account: str | None = None) -> None:
        asked = account.casefold() if account else None
        self._clock.once(f"accounts {asked}", lambda: self._discover_accounts(asked))

    def next_run(self, mirror: str) -> datetime | None:
        entries = self._catalogue.named([mirror])
        return entries[0].slots.after(datetime.now(UTC)) if entries else None

    def health(self) -> Health:
        queue = self._queue
        return Health(
            self._clock.ticking,
            queue.length(),
            self.problems.current(),
            queue.longest_wait(),
            queue.workers(),
            queue.activities(),
            self._started_at,
        )

    def _runner_for(self, config: Config) -> Runner:
        runner = Runner(config, self.home, self._ledger, self._store)
        runner.require_app_key()
        return runner

    def _adopt_config(self) -> None:
        digests = {
            Slots(Schedule.parse(digest.schedule, digest.timezone), digest.name): digest.name
            for digest in self.config.digests
            if digest.has_schedule
        }
        self._digests = digests
        relist = partial(self._clock.once, "accounts", self._list_accounts)
        self.request_discovery()
        self._clock.repeat("digests", {s: partial(self._post, digests[s]) for s in digests})
        self._clock.repeat("accounts", {Slots(_HOURLY, "accounts"): relist})
        self._clock.once("digests", self._catch_up_digests)

    def _list_accounts(self) -> None:
        self._discover_accounts("")

    def _discover_accounts(self, asked: str | None) -> None:
        """Surveys those that are new or `asked` for, which is all for None."""
        runner, fleet = self._runner, self._runner.fleet
        runner.pull_state()
        accounts, failures = fleet.accounts() if fleet else ([], [])
        self.problems.note("the App", *(f"{each.mirror}: {each.reason}" for each in failures))
        if failures:
            self._clock.once("accounts", self._list_accounts, RETRY_PAUSE)
        listed = [mirror for mirror in runner.config.mirrors if not mirror.is_pattern]
        apart = fleet.outside_installations() if fleet else listed
        states = self._store.mirrors.states([mirror.name for mirror in apart])
        self._enter(runner, "", entries_apart(apart, states))
        known, current = self._catalogue.accounts(), {account.casefold() for account in accounts}
        for account in known - current - {""}:
            self._enter(runner, account, [])
            self.problems.note(f"the account {account}")
        for account in current:
            if asked in (None, account) or account not in known:
                self._survey_soon(account)

    def _survey_soon(self, account: str, delay: float = 0) -> None:
        self._clock.once(f"survey {account}", lambda: self._survey(account), delay)

    def _survey(self, account: str) -> None:
        runner = self._runner
        if not runner.fleet:
            return
        survey = runner.fleet.survey(account)
        failure = survey.failure
        problems = [f"{survey.account}: {failure.reason}"] if failure else []
        self.problems.note(f"the account {account}", *problems)
        if failure and failure.outcome is not Outcome.SKIPPED:
            self._survey_soon(
                account, (failure.retry_at or time.time() + RETRY_PAUSE) - time.time()
            )
        if not (failure and account in self._catalogue.accounts()):
            self._enter(runner, account, entries_of(survey))
        self._resume([mirror.name for each in survey.members for mirror in each.runnable])
        if survey.departed:
            survey.members = []
            runner.fleet.round(survey).settle()

    def _enter(self, runner: Runner, account: str, entries: list[Scheduled]) -> None:
        """Replaces what is known of one account, and catches up with what is new to it."""
        groups: dict[Slots, list[Scheduled]] = {}
        for entry in entries:
            groups.setdefault(entry.slots, []).append(entry)
        ticks = {slots: partial(self._catalogue.mark_due, due) for slots, due in groups.items()}
        hourly = {Slots(_HOURLY, f"survey {account}"): lambda: self._survey_soon(account)}
        with self._entering:
            if runner is not self._runner:
                return  # A reload has begun its own discovery.
            new = self._catalogue.replace(account, entries)
            self._clock.repeat(f"mirrors {account}", ticks)
            self._clock.repeat(f"surveys {account}", hourly if account and runner.fleet else {})
        self._catch_up(new)

    def _catch_up(self, entries: list[Scheduled]) -> None:
        """Runs once whatever fell due, or was left waiting, while no service was up."""
        now = time.time()
        latest: dict[str, list[BranchState]] = {}
        for state in self._store.mirrors.states([entry.mirror.name for entry in entries]):
            latest.setdefault(state.mirror, []).append(state)

        def is_due(entry: Scheduled) -> bool:
            states = latest.get(entry.mirror.name)
            return not states or entry.slots.missed_since(max(s.checked_at for s in states), now)

        self._catalogue.mark_due(filter(is_due, entries))
        for entry in entries:
            waits = [
                # A run that seems to lie ahead was timed by a clock that has been set back since.
                (state.result.retry_at or 0) - max(now, state.checked_at)
                for state in latest.get(entry.mirror.name, ())
                if state.result.outcome is Outcome.WAITING
            ]
            if waits and not is_due(entry):
                self._catalogue.mark_due([entry], min(waits))

    def _resume(self, runnable: list[str]) -> None:
        """Mark as due the mirrors that were suspended, archived or left out, and can run again."""
        results = [state.result for state in self._store.mirrors.states(runnable)]
        names = {r.mirror for r in results if r.outcome is Outcome.SKIPPED and r.branch is None}
        self._catalogue.mark_due(self._catalogue.named(names))

    def _catch_up_digests(self) -> None:
        begin_digests(self.context(), self._store)
        now, runs = time.time(), self._store.digest_runs
        for slots, name in self._digests.items():
            if (last_run := runs.last_at(name)) is None:
                self._store.upkeep.take_turns([digest_chore(name)], now, 0)
            elif slots.missed_since(last_run, now):
                self._post(name)

    def _submit_due(self) -> None:
        """Queue together whatever fell due within one second, whichever schedule it is on."""
        leads, led = self._queue.leads(), self._was_leading
        self._was_leading = leads
        if leads and not led:
            self._clock.once("takeover", lambda: self._catch_up(self._catalogue.entries()))
            self._clock.once("digests", self._catch_up_digests)
        names = self._catalogue.take_due()
        if leads:
            self.request_sync(names)
        if self._due_digests:
            self._clock.once("due digests", self._submit_ready_digests)

    def _post(self, digest: str) -> None:
        if self._queue.leads():
            self._due_digests.add(digest)

    def _submit_ready_digests(self) -> None:
        discovering = self._clock.is_busy_with("accounts", "survey")
        entries, checked_at = self._catalogue.entries(), self._store.mirrors.checked_at()
        for name in self._due_digests.take_ready(
            self.config.digests, entries, checked_at, discovering=discovering
        ):
            self._queue.submit(Job("digest", digest=name))

    def _keep_up(self) -> None:
        if self._queue.leads():
            self._queue.submit(Job("upkeep"))
        is_stuck = self._queue.longest_wait() > _LONGEST_USUAL_WAIT
        self.problems.note("the queue", *([_STUCK] if is_stuck else []))

    def _prune_caches(self) -> None:
        """Delete unused caches, which the status page fills even where no job runs."""
        prune_caches(self.home, self.config.retention.caches)
