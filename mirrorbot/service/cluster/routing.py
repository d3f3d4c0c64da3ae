"""Sends the forks of one upstream to the machine that has its cache.

An upstream always means the same queue, and the living machines share the queues out. No queue
belongs to a machine, so none is left behind when one dies.
"""

from collections.abc import Collection
from hashlib import sha256

from mirrorbot.service.cluster.broker import COMMON_QUEUE, Broker
from mirrorbot.service.jobs import Job

CACHE_QUEUES = tuple(f"{COMMON_QUEUE}:{number}" for number in range(128))
# With this many jobs waiting, help is worth a cold cache.
CROWDED = 100

_MACHINES = "mirrorbot:machines"


def queue_for(job: Job) -> str:
    if not job.upstream:
        return COMMON_QUEUE
    return CACHE_QUEUES[_score(job.upstream) % len(CACHE_QUEUES)]


def share_of(machine: str, machines: Collection[str]) -> set[str]:
    """By rendezvous hashing: when a machine comes or goes, only its own queues change hands."""
    return {
        queue
        for queue in CACHE_QUEUES
        if machine == max({machine, *machines}, key=lambda each: _score(f"{each} {queue}"))
    }


def announce(broker: Broker, machine: str) -> None:
    now = broker.now()
    with broker.redis() as redis:
        redis.zadd(_MACHINES, {machine: now})
        redis.zremrangebyscore(_MACHINES, 0, now - broker.takeover)


def living_machines(broker: Broker) -> list[str]:
    with broker.redis() as redis:
        return list(redis.zrangebyscore(_MACHINES, broker.now() - broker.takeover, "+inf"))


def backlogs(broker: Broker) -> dict[str, int]:
    queues = (COMMON_QUEUE, *CACHE_QUEUES)
    with broker.redis() as redis:
        steps = redis.pipeline(transaction=False)
        for queue in queues:
            steps.llen(queue)
        return dict(zip(queues, steps.execute(), strict=True))


def _score(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="replace")).digest())
