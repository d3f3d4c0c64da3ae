"""APScheduler, set never to drop a run that is late."""

import logging
import threading
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler

from mirrorbot.errors import MirrorbotError
from mirrorbot.service.timetable import Slots

Action = Callable[[], object]
_ERRAND_THREADS = 3
_RETRY_PAUSE = 60

_log = logging.getLogger(__name__)


class Clock:
    def __init__(self) -> None:
        # Errands talk to GitHub, and must never make a tick late.
        pools = {"default": ThreadPoolExecutor(1), "errands": ThreadPoolExecutor(_ERRAND_THREADS)}
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors=pools,
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1000},
        )
        self._lock = threading.Lock()
        self._repeating: dict[str, dict[Slots, Job]] = {}
        self._running: set[str] = set()
        self._stopped = False

    @property
    def ticking(self) -> bool:
        return bool(self._scheduler.running)

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._scheduler.pause()

    def close(self) -> None:
        """Waits for the errands that have begun."""
        self._scheduler.shutdown()

    def repeat(self, group: str, ticks: Mapping[Slots, Action]) -> None:
        """Replaces the group's ticks, which must be quick. One that stays keeps its next time."""
        with self._lock:
            if self._stopped:
                return
            old = self._repeating.pop(group, {})
            for slots in old.keys() - ticks.keys():
                old[slots].remove()
            new = {
                slots: old[slots].modify(func=action)
                if slots in old
                else self._scheduler.add_job(action, slots)
                for slots, action in ticks.items()
            }
            self._repeating.update({group: new} if new else {})

    def once(self, name: str, errand: Action, delay: float = 0) -> None:
        """Replaces a waiting errand of the same name, and never overlaps a running one."""
        with self._lock:
            if self._stopped:
                return
            self._scheduler.add_job(
                self._run_errand,
                "date",
                args=[name, errand],
                run_date=datetime.now(UTC) + timedelta(seconds=delay),
                id=name,
                replace_existing=True,
                executor="errands",
            )

    def _run_errand(self, name: str, errand: Action) -> None:
        with self._lock:
            if self._stopped:
                return
            is_running = name in self._running
            self._running.add(name)
        if is_running:
            # What prompted this one may have come too late for the other to see.
            self.once(name, errand, delay=1)
            return
        try:
            errand()
        except MirrorbotError as error:
            _log.error("%s", error)
            self.once(name, errand, _RETRY_PAUSE)
        finally:
            self._running.remove(name)
