"""Hands jobs to Celery, and notes when each was sent and done, so that none is done for nothing.

Celery delivers a message at least once, and two that are alike twice. A run that began after a
message was sent has seen whatever that message was about.
"""

import time
from dataclasses import dataclass, replace
from hashlib import sha256

from mirrorbot.service.cluster.broker import DUE, TASK, Broker
from mirrorbot.service.cluster.routing import queue_for
from mirrorbot.service.jobs import Job

_TRUST_IN_A_BACKLOG = 900
_NOTES_KEPT = 24 * 3600


@dataclass(frozen=True)
class Notes:
    """About a job, whatever its `not_before`. Times are by the broker's clock."""

    sent: float = 0
    due: float = 0
    put_off: float = 0
    """When a worker last had a message for it, and could not begin."""
    begun: float = 0
    done: float = 0
    """When the last run that finished had begun."""
    crashes: float = 0
    """Runs in a row that began and were not heard of again."""


class Dispatch:
    """Every method raises only BrokerError."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def submit(self, job: Job) -> float:
        """Send it, unless one alike will begin no later. Returns when that one was sent."""
        now, notes = self._broker.now(), self.notes(job)
        due = now + max(0, job.not_before - time.time())
        if notes.due <= due and self.is_on_its_way(job, notes, now):
            return notes.sent
        self.send(job, sent=now)
        # Only now, so that dying in between costs a second message and not the job.
        self._note(job, sent=now, due=due)
        return now

    def send(self, job: Job, *, sent: float) -> None:
        wait = max(0, job.not_before - time.time())
        with self._broker.redis():
            self._broker.celery.send_task(
                TASK,
                args=(job.to_json(), sent),
                queue=queue_for(job),
                countdown=wait or None,
                headers={DUE: self._broker.now() + wait},
                ignore_result=True,
            )

    def put_off(self, job: Job, *, sent: float) -> None:
        self.send(replace(job, not_before=time.time() + self._broker.beat), sent=sent)
        self._note(job, put_off=self._broker.now())

    def is_on_its_way(self, job: Job, notes: Notes, now: float) -> bool:
        """Whether a job that was sent can still be expected to begin.

        Redis loses a message that it gives to a worker which has just frozen or lost power.
        """
        late = now - max(notes.due, notes.put_off)
        if notes.sent <= notes.begun or late > _TRUST_IN_A_BACKLOG:
            return False
        with self._broker.redis() as redis:
            return late < self._broker.takeover or bool(redis.llen(queue_for(job)))

    def notes(self, job: Job) -> Notes:
        with self._broker.redis() as redis:
            notes = Notes(**{name: float(at) for name, at in redis.hgetall(_key(job)).items()})
            if max(notes.sent, notes.begun, notes.done) <= self._broker.now():
                return notes
            # The broker's clock has been set back, so every new message would count as done.
            redis.delete(_key(job))
        return Notes()

    def note_begun(self, job: Job, crashes: float) -> float:
        self._note(job, begun=(now := self._broker.now()), crashes=crashes)
        return now

    def note_survived(self, job: Job) -> None:
        self._note(job, crashes=0)

    def note_done(self, job: Job, begun: float) -> None:
        self._note(job, done=begun, crashes=0)

    def _note(self, job: Job, **fields: float) -> None:
        with self._broker.redis() as redis:
            steps = redis.pipeline().hset(_key(job), mapping=fields)
            steps.expire(_key(job), _NOTES_KEPT).execute()


def _key(job: Job) -> str:
    work = ascii((job.kind, job.account, job.targets, job.digest))
    return f"mirrorbot:notes:{sha256(work.encode()).hexdigest()[:32]}"
