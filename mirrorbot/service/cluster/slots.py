"""Limits how many of a worker's processes run commands, so that the others stay free for syncs."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from mirrorbot.home import Home
from mirrorbot.service.cluster.fence import Occupied


@contextmanager
def command_slot(home: Home, slots: int) -> Iterator[None]:
    """Hold a slot, or raise Occupied. Each is a file's lock, which a killed process gives back."""
    home.caches.mkdir(parents=True, exist_ok=True)
    for number in range(slots):
        with (home.caches / f"command-{number}.lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield
            return
    raise Occupied
