"""Keeps a job alone with its mirrors, by stopping it before its lease can pass to another."""

import signal
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from mirrorbot.store import StoreError
from mirrorbot.store.leases import Leases

# The rest of a lease is for git to stop in.
_USABLE_SHARE = 0.8
_AT_ONCE = 0.001


class Occupied(Exception):
    pass


class LeaseLost(BaseException):
    """Another worker may have taken this job over.

    Not an Exception, so that a sync cannot catch it and carry on with its next branch.
    """


@contextmanager
def alone_with(
    names: Collection[str], leases: Leases, *, seconds: float, beat: float
) -> Iterator[None]:
    """Hold the leases on these names while the body runs.

    For the main thread. Raises Occupied first, or LeaseLost at any point of the body.

    An alarm is always set for the lease's end, so a process that was frozen stops as it wakes.
    """
    holder, finished, setting_alarm = uuid.uuid4().hex, threading.Event(), threading.Lock()

    def stop_after(asked_at: float) -> None:
        left = asked_at + seconds * _USABLE_SHARE - time.monotonic()
        with setting_alarm:
            if not finished.is_set():
                signal.setitimer(signal.ITIMER_REAL, max(left, _AT_ONCE))

    def keep_renewing() -> None:
        while not finished.wait(beat):
            with suppress(StoreError):
                asked_at = time.monotonic()
                kept = leases.renew(holder, seconds) == len(names)
                stop_after(asked_at if kept else asked_at - seconds)

    def on_alarm(*_: object) -> None:
        if not finished.is_set():
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            raise LeaseLost

    taken_at = time.monotonic()
    if not leases.take(names, holder, seconds):
        raise Occupied
    signal.signal(signal.SIGALRM, on_alarm)
    try:
        stop_after(taken_at)
        threading.Thread(target=keep_renewing, name="lease", daemon=True).start()
        yield
    finally:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
        finally:
            with setting_alarm:
                finished.set()
                signal.setitimer(signal.ITIMER_REAL, 0)
            with suppress(StoreError):
                leases.release(holder)
