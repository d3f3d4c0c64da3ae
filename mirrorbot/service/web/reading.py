"""Lets a few requests at a time read from git, and keeps none of them waiting for long."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from mirrorbot.git.cache import CacheBusy
from mirrorbot.service.running import RunningService
from mirrorbot.sync.context import SyncContext

# The webhook needs threads meanwhile.
MOST_AT_ONCE = 2
SECONDS_OF_PATIENCE = 1.0


class Busy(Exception):
    """The page cannot be read just now. It says why, and loads itself again."""


class GitReading:
    def __init__(self, service: RunningService) -> None:
        self._service = service
        self._turns = threading.Semaphore(MOST_AT_ONCE)

    @contextmanager
    def turn(self) -> Iterator[SyncContext]:
        if not self._turns.acquire(timeout=SECONDS_OF_PATIENCE):
            raise Busy("Waiting for other pages that are being read from git.")
        try:
            yield replace(self._service.context(), lock_patience=SECONDS_OF_PATIENCE)
        except CacheBusy:
            raise Busy("Waiting for a sync or another page that is using this upstream.") from None
        finally:
            self._turns.release()
