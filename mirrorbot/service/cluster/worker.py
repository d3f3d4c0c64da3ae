"""`mirrorbot worker`: Celery's worker, with a pool of processes that each run one job at a time."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from typing import Any

from celery import signals
from celery.exceptions import Reject
from celery.utils.log import get_multiprocessing_logger
from celery.worker import state

from mirrorbot.commands.sandbox import has_commands
from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.github.app.budget import MemoryLedger
from mirrorbot.home import Home
from mirrorbot.service.cluster.broker import TASK, Broker, BrokerError
from mirrorbot.service.cluster.execution import Execution
from mirrorbot.service.cluster.heartbeat import heartbeat_step
from mirrorbot.service.cluster.machines import Machine
from mirrorbot.service.jobs import Job
from mirrorbot.service.reloading import require_same_servers
from mirrorbot.service.runner import Runner
from mirrorbot.settings.model import Config
from mirrorbot.store import Store

_log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, config: Config, read_config: Callable[[], Config], home: Home, processes: int
    ) -> None:
        self._config, self._read_config, self._home = config, read_config, home
        self._broker = Broker.reach(config)
        self._require_usable(config)
        self._machine = Machine.this(config, home)
        self._processes, self._pid = processes, os.getpid()
        self._stopping = multiprocessing.RawValue("b", False)
        self._execution = Execution(
            config, home, self._broker, command_slots=processes, should_stop=self._should_stop
        )
        self._reloads = multiprocessing.RawValue("i", 0)
        """Shared with the pool's processes, each of which has its own copy of the rest."""
        self._reloads_seen = 0

    def run(self) -> int:
        """Take jobs until a signal stops it, and return the exit status."""
        app, processes = self._broker.celery, self._processes
        mirrors = (self._config.defaults, *self._config.mirrors)
        # With every slot for commands taken, syncs still have the processes that were asked for.
        spare = processes if any(map(has_commands, mirrors)) else 0

        @app.task(name=TASK, shared=False)
        def do_job(data: dict[str, Any], sent: float) -> None:
            self._handle(data, sent)

        app.steps["consumer"].add(heartbeat_step(self._broker, lambda: self._machine))
        _keep_our_log()
        # The plain controller, since Celery's program takes over signals and standard output.
        worker = app.WorkController(
            concurrency=processes + spare,
            pool_cls="prefork",
            ready_callback=lambda _: _log.info("Taking jobs, %d at a time.", processes),
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, self._finish_and_stop)
        signal.signal(signal.SIGHUP, self._on_hangup)
        worker.start()
        _log.info("Stopped.")
        return worker.exitcode or 0

    def _finish_and_stop(self, *_: object) -> None:
        self._stopping.value = True
        state.should_stop = 0  # type: ignore[assignment]

    def _should_stop(self) -> bool:
        """In a process of the pool: whether the worker is stopping, or was killed."""
        return bool(self._stopping.value) or os.getppid() != self._pid

    def _require_usable(self, config: Config, *, ask_github: bool = False) -> None:
        require_same_servers(config, self._config)
        with Store.open(config, self._home) as store:
            runner = Runner(config, self._home, MemoryLedger(), store)
            runner.require_app_key()
            if ask_github:
                runner.try_app_credentials()

    def _on_hangup(self, *_: object) -> None:
        if self._reload():
            self._reloads_seen = self._reloads.value = self._reloads.value + 1
            _log.info("The config was reloaded.")

    def _reload(self) -> bool:
        try:
            self._require_usable(config := self._read_config(), ask_github=True)
        except MirrorbotError as error:
            _log.error("The config was not reloaded; the old one stands. %s", error)
            return False
        self._execution.adopt(config)
        self._machine = Machine.this(config, self._home)
        return True

    def _handle(self, data: dict[str, Any], sent: float) -> None:
        if self._reloads_seen != (reloads := self._reloads.value) and self._reload():
            self._reloads_seen = reloads
        try:
            self._execution.attempt(Job.from_json(data), sent)
        except BrokerError as error:
            _log.warning("A job will be delivered again. %s", error)
            time.sleep(1)
            raise Reject(requeue=True) from None


def _keep_our_log() -> None:
    # With any receiver Celery leaves our log, which redacts, as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    if pool_log := get_multiprocessing_logger():
        pool_log.propagate = True
    # Its one warning is a traceback for a job that we have given back and explained.
    logging.getLogger("celery.app.trace").setLevel(logging.ERROR)
