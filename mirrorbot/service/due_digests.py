"""Holds a due digest back until the syncs that were due with it have been recorded."""

import logging
import threading
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mirrorbot.service.catalogue import Scheduled
from mirrorbot.settings.model import Digest
from mirrorbot.wording import listed, span

# Syncs that are stuck must not silence the digest that would tell of them.
LONGEST_WAIT = 30 * 60

_log = logging.getLogger(__name__)


class _Since(NamedTuple):
    wall: float
    monotonic: float


class DueDigests:
    """Goes by the recorded runs, so it sees those of a cluster's workers too. Thread-safe."""

    def __init__(self) -> None:
        self._due: dict[str, _Since] = {}
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._due)

    def add(self, name: str) -> None:
        with self._lock:
            self._due.setdefault(name, _Since(time.time(), time.monotonic()))

    def take_ready(
        self,
        digests: Iterable[Digest],
        entries: Iterable[Scheduled],
        checked_at: Mapping[str, float],
        *,
        discovering: bool,
    ) -> list[str]:
        """Those that need wait no longer. While `discovering`, entries may still be missing."""
        configured = {digest.name: digest for digest in digests}
        # A digest looks at watch-only mirrors itself.
        forks = [entry for entry in entries if entry.mirror.fork]
        ready = []
        with self._lock:
            for name, since in list(self._due.items()):
                if digest := configured.get(name):
                    awaited = _awaited(digest, forks, checked_at, min(since.wall, time.time()))
                    if (awaited or discovering) and not _is_overdue(name, since, awaited):
                        continue
                    ready.append(name)
                del self._due[name]
        return ready


def _awaited(
    digest: Digest, forks: list[Scheduled], checked_at: Mapping[str, float], due_at: float
) -> list[str]:
    """The digest's mirrors whose schedule came round by `due_at`, and that have not run since."""

    def is_due(entry: Scheduled) -> bool:
        last = checked_at.get(entry.mirror.name)
        return last is None or (last < due_at and entry.slots.missed_since(last, due_at))

    return [entry.mirror.name for entry in forks if digest.covers(entry.mirror) and is_due(entry)]


def _is_overdue(name: str, since: _Since, awaited: list[str]) -> bool:
    if time.monotonic() - since.monotonic < LONGEST_WAIT:
        return False
    _log.warning(
        "%s has waited %s for %s, and goes ahead.",
        *(name, span(LONGEST_WAIT), listed(awaited, 5) or "the list of forks"),
    )
    return True
