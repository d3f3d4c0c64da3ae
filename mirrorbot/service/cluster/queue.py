"""The queue of a `serve` whose jobs are done by workers."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import replace

from mirrorbot.service.cluster import routing
from mirrorbot.service.cluster.broker import Broker, BrokerError
from mirrorbot.service.cluster.dispatch import Dispatch
from mirrorbot.service.cluster.roll_call import RollCall
from mirrorbot.service.jobs import Activity, Job, activities_of
from mirrorbot.service.service import Service
from mirrorbot.store import Store, StoreError
from mirrorbot.store.leases import Leases

_SCHEDULER = "scheduler"
_LEADING = "This process now keeps the schedule; any other `serve` stands by."
_STANDING_BY = "Another `serve` has the schedule. This one answers requests, and stands by."

_log = logging.getLogger(__name__)


class CeleryQueue:
    """Talks to the servers on threads of its own, so that no caller waits for one that is away."""

    def __init__(self, service: Service, broker: Broker) -> None:
        self._service, self._problems = service, service.problems
        self._broker, self._dispatch = broker, Dispatch(broker)
        self._store = Store.open(service.config, service.home)
        self._leases, self._name = Leases(self._store.database), uuid.uuid4().hex
        self._unsent: dict[Job, float] = {}
        """Each with the monotonic time when it is due."""
        self._undone: dict[Job, float] = {}
        """Each with the time when it was sent."""
        self._begun: set[Job] = set()
        self._leads_until, self._role = 0.0, ""
        self._waiting = self._running = 0
        self._longest_wait = 0.0
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._roll_call = RollCall(broker, service.problems)
        self._try_to_lead()
        self._threads = [
            threading.Thread(target=target, name=name, daemon=True)
            for name, target in (("sender", self._keep_sending), ("leader", self._keep_leading))
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job) -> None:
        with self._changed:
            same = replace(job, not_before=0)
            due = time.monotonic() + max(job.not_before - time.time(), 0)
            self._unsent[same] = min(due, self._unsent.get(same, due))
            self._changed.notify()

    def length(self) -> int:
        return len(self._unsent) + self._waiting + self._running

    def activities(self) -> dict[str, Activity]:
        """What is running or waiting, by mirror.

        Only of the jobs that this process sent, and as of the last beat.
        """
        with self._changed:
            return activities_of(self._begun, [*self._unsent, *self._undone.copy()])

    def longest_wait(self) -> float:
        return self._longest_wait

    def workers(self) -> int:
        return self._roll_call.workers

    def leads(self) -> bool:
        return time.monotonic() < self._leads_until

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify()
        for thread in self._threads:
            thread.join()
        with suppress(BrokerError):
            self._send_all()
        with suppress(StoreError):
            self._leases.release(self._name)
        self._store.close()
        self._broker.close()

    def _keep_sending(self) -> None:
        look_at = 0.0
        while not self._closed.is_set():
            try:
                if time.monotonic() >= look_at:
                    self._send_again_what_was_lost()
                    self._count()
                    look_at = time.monotonic() + self._broker.beat
                self._send_all()
            except BrokerError as error:
                problem = f"{str(error).rstrip('.')}. Jobs are kept until it is back."
                self._problems.note("Redis", problem)
                self._roll_call.start_over()
                self._closed.wait(min(1, self._broker.beat))
                continue
            self._problems.note("Redis")
            with self._changed:
                self._changed.wait_for(
                    lambda: self._unsent or self._closed.is_set(), self._broker.beat
                )

    def _send_all(self) -> None:
        while self._unsent:
            with self._changed:
                same = next(iter(self._unsent))
                wait = self._unsent.pop(same) - time.monotonic()
                job = replace(same, not_before=time.time() + wait) if wait > 0 else same
                self._undone[same] = time.time()  # Or a page might find it nowhere.
            try:
                self._undone[same] = self._dispatch.submit(job)
            except BrokerError:
                self.submit(job)
                raise

    def _send_again_what_was_lost(self) -> None:
        """Such as by a Redis that came back empty. A digest would wait a day for its next turn."""
        now, begun = self._broker.now(), set()
        for job, sent in self._undone.copy().items():
            notes = self._dispatch.notes(job)
            if notes.done > sent:
                del self._undone[job]
            elif notes.begun > sent:
                begun.add(job)
            elif not self._dispatch.is_on_its_way(job, notes, now):
                self.submit(job)
        self._begun = begun

    def _count(self) -> None:
        self._waiting = sum(routing.backlogs(self._broker).values())
        self._longest_wait = routing.longest_wait(self._broker)
        self._roll_call.take(self._service.config)

    def _keep_leading(self) -> None:
        while not self._closed.wait(self._broker.beat):
            self._try_to_lead()

    def _try_to_lead(self) -> None:
        asked_at, seconds = time.monotonic(), self._broker.takeover
        try:
            leads = self._leases.take([_SCHEDULER], self._name, seconds)
            self._leads_until = asked_at + seconds if leads else 0
            self._running = self._leases.holders(other_than=_SCHEDULER)
        except StoreError as error:
            self._problems.note("the database", str(error))
            return
        self._problems.note("the database")
        if (role := _LEADING if leads else _STANDING_BY) != self._role:
            self._role = role
            _log.info("%s", role)
