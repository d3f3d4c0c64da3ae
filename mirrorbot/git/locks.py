"""A push to a folder runs its receiving git here too, so a crash of ours can leave locks in it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# A living git holds a ref's lock for milliseconds, and itself waits one second at most.
_ABANDONED_AFTER = 10.0


def clear_abandoned_locks(url: str, refs: Iterable[str]) -> bool:
    """Waits until each lock on these refs is released or old. False if `url` is no folder."""
    folder = Path(url.removeprefix("file://"))
    if not (folder.is_absolute() and folder.is_dir()):
        return False
    folder = folder / ".git" if (folder / ".git").is_dir() else folder
    deadline = time.monotonic() + _ABANDONED_AFTER
    for name in (*refs, "HEAD", "packed-refs"):
        lock = folder / f"{name}.lock"
        with suppress(FileNotFoundError):
            while time.time() - lock.stat().st_mtime < _ABANDONED_AFTER:
                if time.monotonic() > deadline + 1:
                    return False
                time.sleep(0.1)
            lock.unlink()
    return True
