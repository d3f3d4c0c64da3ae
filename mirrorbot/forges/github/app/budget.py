"""Keeps an installation or a token under GitHub's rate limits, by pacing and putting work off."""

import hashlib
import math
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from mirrorbot.errors import RateLimited, UsageError
from mirrorbot.forges.api import goes_on_after
from mirrorbot.forges.reply import Reply, renewal_time

HOUR = 3600
# GitHub's secondary limits, as (seconds, requests that create content).
_CREATION_LIMITS = ((60, 80), (HOUR, 500))
# A run is begun only if it can be finished.
_CREATIONS_PER_RUN = 8
_REQUESTS_PER_RUN = 50
_INTERVAL_VARIABLE = "MIRRORBOT_GITHUB_WRITE_INTERVAL"
# A longer line of writers can only be a clock that was set back.
_MOST_TURNS_WAITED = 30
_taking_a_turn = threading.Lock()


class Paced(RateLimited):
    """Work was put off by our own count, before GitHub refused anything."""


class Ledger(Protocol):
    """Where budgets are kept. Workers that share one share their limits. Times are epoch."""

    def pause(self, key: str, until: float) -> None:
        """Pause a key, unless it is already paused for longer."""

    def paused_until(self, key: str) -> float:
        """Say when a key's pause ends: zero, or any past time, if it is not paused."""

    def add_creation(self, key: str, at: float) -> None: ...

    def creations(self, key: str) -> Sequence[float]:
        """List a key's times, oldest first. Those more than an hour old may be left out."""


class MemoryLedger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses: dict[str, float] = {}
        most = max(count for _, count in _CREATION_LIMITS)
        self._creations: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=most))
        self._last_used = time.time()

    def pause(self, key: str, until: float) -> None:
        with self._following_the_clock():
            self._pauses[key] = max(until, self._pauses.get(key, 0))

    def paused_until(self, key: str) -> float:
        with self._following_the_clock():
            return self._pauses.get(key, 0)

    def add_creation(self, key: str, at: float) -> None:
        with self._following_the_clock():
            self._creations[key].append(at)

    def creations(self, key: str) -> Sequence[float]:
        with self._following_the_clock():
            return list(self._creations.get(key, ()))

    @contextmanager
    def _following_the_clock(self) -> Iterator[None]:
        """Take the lock, and move every time back if the clock went back, so that no wait grows."""
        with self._lock:
            now = time.time()
            if (jump := self._last_used - now) > 0:
                self._pauses = {key: until - jump for key, until in self._pauses.items()}
                for key, times in self._creations.items():
                    self._creations[key] = deque((at - jump for at in times), times.maxlen)
            self._last_used = now
            yield


class Budget:
    """The limits of one installation or token, which sees each of its requests."""

    def __init__(self, ledger: Ledger, account: str, label: str | None = None) -> None:
        """`account` is the key in the ledger, and `label` the name in messages if that differs."""
        self._ledger = ledger
        self._account, self._label = account, label or account
        self._refused, self._low = f"refused:{account}", f"low:{account}"
        self._accepted = f"accepted:{account}"
        # REST and GraphQL each have an hourly allowance; the secondary limits are shared.
        self._rest_spent, self._graphql_spent = f"spent:{account}", f"spent-graphql:{account}"

    @classmethod
    def of_token(cls, ledger: Ledger, token: str, label: str) -> "Budget":
        return cls(ledger, f"token-{hashlib.sha256(token.encode()).hexdigest()[:16]}", label)

    def limit_on_a_run(self) -> RateLimited | None:
        """Return the limit that keeps a run from beginning now, if any."""
        try:
            self._require_unpaused(self._refused, self._rest_spent, self._low)
            self._require_creations(_CREATIONS_PER_RUN)
        except RateLimited as limit:
            return limit
        return None

    def note_refusal(self, reply: Reply) -> float:
        """Stop all requests after a refusal, and return until when. Persisting risks a ban.

        The wait that GitHub names doubles with each further refusal, until something is created
        again or an hour has passed.
        """
        if reply.is_hourly_limit:  # Which `after_reply` has noted.
            return reply.retry_at
        now = time.time()
        # Requests that were under way together count as one refusal.
        if self._ledger.paused_until(self._refused) <= now:
            self._ledger.add_creation(self._refused, now)
        since = max(now - HOUR, self._ledger.paused_until(self._accepted))
        refusals = sum(at >= since for at in self._ledger.creations(self._refused))
        named = reply.retry_at - now
        until = now + max(named, min(named * 2.0 ** (min(refusals, 16) - 1), HOUR))
        self._ledger.pause(self._refused, until)
        return until

    def note_creation_accepted(self) -> None:
        self._ledger.pause(self._accepted, time.time())

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        """Sleep for what remains of the second that GitHub asks for between writes."""
        interval, key = _write_interval(), f"write:{self._account}"
        with _taking_a_turn:
            wait = self._ledger.paused_until(key) - time.time()
            wait = min(max(wait, 0), _MOST_TURNS_WAITED * interval)
            self._ledger.pause(key, time.time() + wait + interval)
        time.sleep(wait)
        try:
            yield
        finally:
            self._ledger.pause(key, time.time() + interval)

    def before_request(self, verb: str, path: str) -> None:
        is_rest = path.startswith("/")  # GraphQL has a whole URL of its own.
        self._require_unpaused(self._refused, self._rest_spent if is_rest else self._graphql_spent)
        is_a_merge = verb == "PUT" and path.endswith(("/merge", "/merge-async"))
        if is_rest and (verb == "POST" or is_a_merge):
            self._require_creations(1)
            self._ledger.add_creation(self._account, time.time())

    def after_reply(self, headers: Mapping[str, str]) -> None:
        left, reset = headers.get("x-ratelimit-remaining", ""), headers.get("x-ratelimit-reset", "")
        if not (left.isdecimal() and reset.isdecimal()):
            return
        is_rest = headers.get("x-ratelimit-resource") != "graphql"
        until = renewal_time(reset)
        if int(left) == 0:
            self._ledger.pause(self._rest_spent if is_rest else self._graphql_spent, until)
        elif is_rest and int(left) < _REQUESTS_PER_RUN:
            self._ledger.pause(self._low, until)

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
            f"Put off to stay within GitHub's rate limit for {self._label}; {goes_on_after(until)}."
        )


def _write_interval() -> float:
    text = os.environ.get(_INTERVAL_VARIABLE) or "1"
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 60:
        raise UsageError(
            f"{_INTERVAL_VARIABLE} must be a number of seconds from 0 to 60, not {text!r}."
        )
    return seconds
