"""Rate-limit budgets that every machine shares."""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from mirrorbot.forges.github.app.budget import HOUR, MemoryLedger
from mirrorbot.service.cluster.broker import Broker, BrokerError

_PAUSES = "mirrorbot:pauses"
_PAUSED_AT = "mirrorbot:paused-at"
# Machines' clocks may differ by this many seconds. Further ahead, a clock has been set back.
_SKEW = 5


class SharedLedger(MemoryLedger):
    """While Redis is away no job begins, and those running go by what their process knows."""

    def __init__(self, broker: Broker) -> None:
        super().__init__()
        self._broker = broker

    def pause(self, key: str, until: float) -> None:
        super().pause(key, until)
        with suppress(BrokerError), self._broker.redis() as redis:
            _end_of_pause(redis, key)
            steps = redis.pipeline().zadd(_PAUSES, {key: until}, gt=True)
            steps.zadd(_PAUSED_AT, {key: time.time()}, gt=True).execute()

    def paused_until(self, key: str) -> float:
        with suppress(BrokerError), self._broker.redis() as redis:
            super().pause(key, _end_of_pause(redis, key))
        return super().paused_until(key)

    def add_creation(self, key: str, at: float) -> None:
        super().add_creation(key, at)
        name = _creations_of(key)
        with suppress(BrokerError), self._broker.redis() as redis:
            steps = redis.pipeline().zadd(name, {uuid.uuid4().hex: at})
            steps.zremrangebyscore(name, 0, at - HOUR).expire(name, HOUR).execute()

    def creations(self, key: str) -> Sequence[float]:
        with suppress(BrokerError), self._broker.redis() as redis:
            return _times_of_creations(redis, key)
        return super().creations(key)


def _end_of_pause(redis: Any, key: str) -> float:
    """Read when the pause ends, moving it back with a clock that was set back since."""
    until, paused_at = redis.pipeline().zscore(_PAUSES, key).zscore(_PAUSED_AT, key).execute()
    now = time.time()
    if until and paused_at and paused_at > now + _SKEW:
        until -= paused_at - now
        redis.pipeline().zadd(_PAUSES, {key: until}).zadd(_PAUSED_AT, {key: now}).execute()
    return float(until or 0)


def _times_of_creations(redis: Any, key: str) -> list[float]:
    """Read the times, oldest first, moving back those that lie ahead."""
    name = _creations_of(key)
    times, now = dict(redis.zrange(name, 0, -1, withscores=True)), time.time()
    if ahead := {each: at for each, at in times.items() if at > now + _SKEW}:
        jump = max(ahead.values()) - now
        moved = {each: at - jump for each, at in ahead.items()}
        redis.zadd(name, moved, xx=True)
        times |= moved
    return sorted(times.values())


def _creations_of(key: str) -> str:
    return f"mirrorbot:creations:{key}"
