"""Sends the forks of one upstream to the machine that has its cache.

An upstream always means the same queue, and the living machines share the queues out. No queue
belongs to a machine, so none is left behind when one dies.
"""

import json
from collections.abc import Collection
from hashlib import sha256
from typing import Any

from mirrorbot.service.cluster.broker import COMMON_QUEUE, DUE, Broker
from mirrorbot.service.jobs import Job

CACHE_QUEUES = tuple(f"{COMMON_QUEUE}:{number}" for number in range(128))
# With this many jobs waiting, help is worth a cold cache.
CROWDED = 100

_QUEUES = (COMMON_QUEUE, *CACHE_QUEUES)


def queue_for(job: Job) -> str:
    if not job.upstream:
        return COMMON_QUEUE
    return CACHE_QUEUES[_score(job.upstream) % len(CACHE_QUEUES)]


def share_of(machine: str, machines: Collection[str]) -> set[str]:
    """The cache queues that this machine serves.

    By rendezvous hashing: when a machine comes or goes, only its own queues change hands.
    """
    return {
        queue
        for queue in CACHE_QUEUES
        if machine == max({machine, *machines}, key=lambda each: _score(f"{each} {queue}"))
    }


def backlogs(broker: Broker) -> dict[str, int]:
    return dict(zip(_QUEUES, _ask_each(broker, "LLEN"), strict=True))


def longest_wait(broker: Broker) -> float:
    """The longest wait, in seconds, among the jobs that are next in their queues."""
    messages = map(json.loads, filter(None, _ask_each(broker, "LINDEX", -1)))
    now = broker.now()
    return max([0.0, *(now - message["headers"].get(DUE, now) for message in messages)])


def _ask_each(broker: Broker, command: str, *arguments: int) -> list[Any]:
    with broker.redis() as redis:
        steps = redis.pipeline(transaction=False)
        for queue in _QUEUES:
            steps.execute_command(command, queue, *arguments)
        return list(steps.execute())


def _score(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="replace")).digest())
