"""APScheduler, set never to drop a run that is late, and to outlast jumps of the clock."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.job import Job
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler

from mirrorbot.errors import MirrorbotError
from mirrorbot.service.timetable import Slots

Action = Callable[[], object]
_ERRAND_THREADS = 3
_RETRY_PAUSE = 60
_SMALLEST_JUMP = 1.0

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
        self._waiting: dict[str, float] = {}
        """The errands that have not begun, each with the monotonic time when it is due."""
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch_for_jumps, name="clock", daemon=True)

    @property
    def ticking(self) -> bool:
        return bool(self._scheduler.running)

    def start(self) -> None:
        self._scheduler.start()
        self._watcher.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
        self._watcher.join()
        # Unlike a pause, this waits for a job that is being started, which a shutdown would trip.
        self._scheduler.remove_all_jobs()

    def close(self) -> None:
        """Waits for the errands that have begun."""
        self._scheduler.shutdown()

    def repeat(self, group: str, ticks: Mapping[Slots, Action]) -> None:
        """Replaces the group's ticks, which must be quick. One that stays keeps its next time."""
        with self._lock:
            if self._stopped.is_set():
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
            if self._stopped.is_set():
                return
            self._waiting[name] = time.monotonic() + delay
            self._scheduler.add_job(
                self._run_errand,
                "date",
                args=[name, errand],
                run_date=datetime.now(UTC) + timedelta(seconds=delay),
                id=name,
                replace_existing=True,
                executor="errands",
            )

    def is_busy_with(self, *prefixes: str) -> bool:
        """Whether an errand whose name starts so is running, or is due and has not begun."""
        with self._lock:
            due = (name for name, at in self._waiting.items() if at <= time.monotonic())
            return any(name.startswith(prefixes) for name in (*self._running, *due))

    def _watch_for_jumps(self) -> None:
        offset = time.time() - time.monotonic()
        while not self._stopped.wait(_SMALLEST_JUMP):
            jump = time.time() - time.monotonic() - offset
            offset += jump
            if abs(jump) >= _SMALLEST_JUMP:
                _log.warning("The clock jumped by %+.0f seconds.", jump)
            if jump <= -_SMALLEST_JUMP:
                self._reschedule(timedelta(seconds=jump))

    def _reschedule(self, jump: timedelta) -> None:
        """Bring forward what APScheduler planned by the clock as it was before it went back."""
        with self._lock:
            now = datetime.now(UTC)
            for job in self._scheduler.get_jobs():
                at = job.next_run_time + jump
                if isinstance(slots := job.trigger, Slots):
                    is_interval = isinstance(slots.schedule.rule, timedelta)
                    at = min(at, slots.after(now)) if is_interval else slots.after(now)
                elif job.id in self._waiting:
                    # The clock may have jumped more than once since the last look.
                    at = now + timedelta(seconds=self._waiting[job.id] - time.monotonic())
                with suppress(JobLookupError):  # An errand may just have begun.
                    job.modify(next_run_time=at)

    def _run_errand(self, name: str, errand: Action) -> None:
        with self._lock:
            if self._stopped.is_set():
                return
            is_running = name in self._running
            self._running.add(name)
            self._waiting.pop(name, None)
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
            with self._lock:
                self._running.remove(name)
