"""Rate-limit budgets that every machine shares."""

import uuid
from collections.abc import Sequence
from contextlib import suppress

from mirrorbot.forges.github.app.budget import HOUR, MemoryLedger
from mirrorbot.service.cluster.broker import Broker, BrokerError

_PAUSES = "mirrorbot:pauses"


class SharedLedger(MemoryLedger):
    """While Redis is away no job begins, and those running go by what their process knows."""

    def __init__(self, broker: Broker) -> None:
        super().__init__()
        self._broker = broker

    def pause(self, key: str, until: float) -> None:
        super().pause(key, until)
        with suppress(BrokerError), self._broker.redis() as redis:
            redis.zadd(_PAUSES, {key: until}, gt=True)

    def paused_until(self, key: str) -> float:
        with suppress(BrokerError), self._broker.redis() as redis:
            super().pause(key, redis.zscore(_PAUSES, key) or 0)
        return super().paused_until(key)

    def add_creation(self, key: str, at: float) -> None:
        super().add_creation(key, at)
        name = _creations_of(key)
        with suppress(BrokerError), self._broker.redis() as redis:
            steps = redis.pipeline().zadd(name, {uuid.uuid4().hex: at})
            steps.zremrangebyscore(name, 0, at - HOUR).expire(name, HOUR).execute()

    def creations(self, key: str) -> Sequence[float]:
        with suppress(BrokerError), self._broker.redis() as redis:
            return [at for _, at in redis.zrange(_creations_of(key), 0, -1, withscores=True)]
        return super().creations(key)


def _creations_of(key: str) -> str:
    return f"mirrorbot:creations:{key}"
