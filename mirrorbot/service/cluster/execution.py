"""What one of a worker's processes does with a message."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property

from mirrorbot.home import Home
from mirrorbot.service.cluster.broker import Broker
from mirrorbot.service.cluster.dispatch import Dispatch
from mirrorbot.service.cluster.fence import LeaseLost, Occupied, alone_with
from mirrorbot.service.cluster.ledger import SharedLedger
from mirrorbot.service.cluster.slots import command_slot
from mirrorbot.service.jobs import Job
from mirrorbot.service.problems import Problems
from mirrorbot.service.runner import Runner
from mirrorbot.settings.model import Config
from mirrorbot.store import Store, StoreError
from mirrorbot.store.leases import Leases

_MOST_CRASHES = 5

_log = logging.getLogger(__name__)


class Execution:
    """Opens the database at its first job, since a connection does not survive a fork."""

    def __init__(
        self,
        config: Config,
        home: Home,
        broker: Broker,
        *,
        command_slots: int = 1,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._command_slots, self._should_stop = command_slots, should_stop
        self._config, self._home = config, home
        self._broker, self._dispatch = broker, Dispatch(broker)
        self._runner: Runner | None = None
        self._problems = Problems()

    def adopt(self, config: Config) -> None:
        self._config, self._runner = config, None

    def attempt(self, job: Job, sent: float) -> None:
        """Run a job that has been delivered to this worker.

        Raises BrokerError, after which the message has to be delivered again.
        """
        seconds, beat = self._broker.takeover, self._broker.beat
        try:
            leases = Leases(self._store.database)
            slot = (
                command_slot(self._home, self._command_slots)
                if job.kind == "command"
                else nullcontext()
            )
            with slot, alone_with(_lease_names(job), leases, seconds=seconds, beat=beat):
                self._run_unless_done(job, sent)
            self._problems.note("the database")
            return
        except Occupied:
            _log.debug("%s waits for another worker.", _title(job))
        except LeaseLost:
            _log.warning("%s could not renew its lease, so it starts again.", _title(job))
        except StoreError as error:
            self._problems.note("the database", f"Jobs are put off. {error}")
            # The next job would fare no better, and a backlog would race round.
            time.sleep(beat)
        self._dispatch.put_off(job, sent=sent)

    @cached_property
    def _store(self) -> Store:
        return Store.open(self._config, self._home)

    def _run_unless_done(self, job: Job, sent: float) -> None:
        notes = self._dispatch.notes(job)
        if notes.done > sent:
            return
        begun = self._dispatch.note_begun(job, notes.crashes + 1)
        if notes.crashes < _MOST_CRASHES:
            for follower in self._run(job):
                self._dispatch.submit(follower)
        else:
            _log.error(
                "%s is left until its next turn, since its worker died %d times in a row. "
                "Check that the workers have enough memory.",
                _title(job),
                notes.crashes,
            )
        self._dispatch.note_done(job, begun)

    def _run(self, job: Job) -> list[Job]:
        try:
            if self._runner is None:
                ledger = SharedLedger(self._broker)
                self._runner = Runner(self._config, self._home, ledger, self._store)
            return self._runner.run(job, self._should_stop)
        except (StoreError, LeaseLost):
            self._dispatch.note_survived(job)
            raise
        except Exception:
            _log.exception("%s failed; this is a bug in mirrorbot.", _title(job))
            return []


def _lease_names(job: Job) -> set[str]:
    # Holding a whole installation for each sync would leave a large one to a single worker.
    if job.kind == "sync":
        return {f"fork {target.fork.casefold()}" for target in job.targets}
    return {f"{job.kind} {job.lane}"}


def _title(job: Job) -> str:
    subject = job.targets[0].fork if job.kind in ("sync", "command") else job.account or job.digest
    return f"The {job.kind} of {subject}" if subject else f"The {job.kind}"
