"""Keeps an installation under GitHub's rate limits, by putting work off."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Protocol

from mirrorbot.errors import RateLimited
from mirrorbot.forges.api import Reply, goes_on_after

HOUR = 3600
# GitHub's secondary limits, as (seconds, requests that create content).
_CREATION_LIMITS = ((60, 80), (HOUR, 500))
# A run is begun only if it can be finished.
_CREATIONS_PER_RUN = 8
_REQUESTS_PER_RUN = 50


class Paced(RateLimited):
    """GitHub has refused nothing yet; this is our own restraint."""


class Ledger(Protocol):
    """Where budgets are kept. Workers that share one share their limits. Times are epoch."""

    def pause(self, key: str, until: float) -> None:
        """Never shortens an earlier pause."""

    def paused_until(self, key: str) -> float:
        """Zero, or any past time, if it is not paused."""

    def add_creation(self, key: str, at: float) -> None: ...

    def creations(self, key: str) -> Sequence[float]:
        """Oldest first. Those more than an hour old may be left out."""


class MemoryLedger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses: dict[str, float] = {}
        most = max(count for _, count in _CREATION_LIMITS)
        self._creations: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=most))

    def pause(self, key: str, until: float) -> None:
        with self._lock:
            self._pauses[key] = max(until, self._pauses.get(key, 0))

    def paused_until(self, key: str) -> float:
        return self._pauses.get(key, 0)

    def add_creation(self, key: str, at: float) -> None:
        with self._lock:
            self._creations[key].append(at)

    def creations(self, key: str) -> Sequence[float]:
        with self._lock:
            return list(self._creations.get(key, ()))


class Budget:
    """One installation's. As a RequestHook it sees each of that installation's requests."""

    def __init__(self, ledger: Ledger, account: str) -> None:
        self._ledger = ledger
        self._account = account
        self._refused, self._low = f"refused:{account}", f"low:{account}"
        # REST and GraphQL each have an hourly allowance; the secondary limits are shared.
        self._rest_spent, self._graphql_spent = f"spent:{account}", f"spent-graphql:{account}"

    def limit_on_a_run(self) -> RateLimited | None:
        """What stands in the way of beginning one now."""
        try:
            self._require_unpaused(self._refused, self._rest_spent, self._low)
            self._require_creations(_CREATIONS_PER_RUN)
        except RateLimited as limit:
            return limit
        return None

    def note_refusal(self, reply: Reply) -> None:
        """Asking again before the time that GitHub names risks a ban."""
        if not reply.is_hourly_limit:  # Which `after_reply` has noted.
            self._ledger.pause(self._refused, reply.retry_at)

    def before_request(self, verb: str, path: str) -> None:
        is_rest = path.startswith("/")  # GraphQL has a whole URL of its own.
        self._require_unpaused(self._refused, self._rest_spent if is_rest else self._graphql_spent)
        if verb == "POST" and path.startswith("/repos/"):
            self._require_creations(1)
            self._ledger.add_creation(self._account, time.time())

    def after_reply(self, headers: Mapping[str, str]) -> None:
        left, reset = headers.get("x-ratelimit-remaining", ""), headers.get("x-ratelimit-reset", "")
        if not (left.isdecimal() and reset.isdecimal()):
            return
        is_rest = headers.get("x-ratelimit-resource") != "graphql"
        if int(left) == 0:
            self._ledger.pause(self._rest_spent if is_rest else self._graphql_spent, int(reset))
        elif is_rest and int(left) < _REQUESTS_PER_RUN:
            self._ledger.pause(self._low, int(reset))

    def _require_unpaused(self, *keys: str) -> None:
        if (until := max(map(self._ledger.paused_until, keys))) > time.time():
            raise RateLimited(self._put_off(until), until)

    def _require_creations(self, count: int) -> None:
        made = self._ledger.creations(self._account)
        frees = [
            made[count - most - 1] + seconds
            for seconds, most in _CREATION_LIMITS
            if len(made) + count > most
        ]
        # The extra second covers the time that a request takes to arrive.
        if frees and (until := max(frees) + 1) > time.time():
            raise Paced(self._put_off(until), until)

    def _put_off(self, until: float) -> str:
        return (
            f"Put off to stay within GitHub's rate limit for {self._account}; "
            f"{goes_on_after(until)}."
        )
