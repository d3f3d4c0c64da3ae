"""The queue of a service that runs in one process."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.service.jobs import Activity, Job, activities_of

_RETRY_PAUSE = 60
_log = logging.getLogger(__name__)


class LocalQueue:
    """Lanes take turns, so that a busy installation never keeps another waiting.

    Commands have as many threads again to themselves, so that no build keeps a sync waiting.
    """

    def __init__(self, run: Callable[[Job], Iterable[Job]], workers: int = 4) -> None:
        self._run = run
        self._waiting: dict[str, dict[Job, float]] = {}
        """By lane, each job with the monotonic time when it is due."""
        self._busy: dict[str, Job] = {}
        self._closed = False
        self._changed = threading.Condition()
        self._threads = [
            threading.Thread(
                target=self._work, args=[is_for_commands], name=f"{name}-{number}", daemon=True
            )
            for name, is_for_commands in (("worker", False), ("commands", True))
            for number in range(workers)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job) -> None:
        with self._changed:
            lane, same = self._waiting.setdefault(job.lane, {}), replace(job, not_before=0)
            due = time.monotonic() + max(job.not_before - time.time(), 0)
            if job.kind == "command":
                lane.clear()  # What an earlier sync wanted is out of date.
            lane[same] = min(due, lane.get(same, due))
            self._changed.notify_all()

    def length(self) -> int:
        with self._changed:
            return len(self._busy) + len(self._waits())

    def activities(self) -> dict[str, Activity]:
        with self._changed:
            return activities_of(self._busy.values(), (job for job, _ in self._waits()))

    def longest_wait(self) -> float:
        with self._changed:
            return max((wait for job, wait in self._waits() if job.kind != "command"), default=0)

    def workers(self) -> None:
        return None

    def leads(self) -> bool:
        return True

    def close(self) -> None:
        """Jobs that have not begun are dropped: the next start finds them overdue in the store."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _waits(self) -> list[tuple[Job, float]]:
        now = time.monotonic()
        waiting = (entry for lane in self._waiting.values() for entry in lane.items())
        return [(job, now - due) for job, due in waiting if due <= now]

    def _work(self, is_for_commands: bool) -> None:
        while job := self._take(is_for_commands):
            try:
                for follower in self._run(job):
                    self.submit(follower)
            except MirrorbotError as error:
                _log.error("A %s job will be tried again. %s", job.kind, error)
                self.submit(replace(job, not_before=time.time() + _RETRY_PAUSE))
            except Exception:
                _log.exception("A %s job failed; this is a bug in mirrorbot.", job.kind)
            with self._changed:
                del self._busy[job.lane]
                if job.lane in self._waiting:
                    self._waiting[job.lane] = self._waiting.pop(job.lane)
                self._changed.notify_all()

    def _take(self, is_for_commands: bool) -> Job | None:
        with self._changed:
            while not self._closed:
                now, soonest = time.monotonic(), None
                free = (jobs for lane, jobs in self._waiting.items() if lane not in self._busy)
                # A job would only tie up a worker while another holds its cache.
                in_use = {j.upstream for j in self._busy.values() if j.kind != "command"} - {""}
                for job, due in (entry for jobs in free for entry in jobs.items()):
                    if (job.kind == "command") != is_for_commands or job.upstream in in_use:
                        continue
                    if due <= now:
                        return self._begin(job)
                    soonest = min(due, soonest or due)
                self._changed.wait(soonest and soonest - now)
        return None

    def _begin(self, job: Job) -> Job:
        del self._waiting[job.lane][job]
        if not self._waiting[job.lane]:
            del self._waiting[job.lane]
        self._busy[job.lane] = job
        return job
