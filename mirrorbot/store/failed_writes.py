"""Notes of writes that the database refused, kept in files so that other processes see them."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

Purpose = Literal["runs", "digests"]

# `serve` repeats a failed write well within this time, which renews the note.
_SECONDS_BELIEVED = 600


class FailedWrites:
    """One note for each purpose, since a small write may succeed while a large one cannot."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def note(self, purpose: Purpose, message: str) -> None:
        # A disk that refuses this refuses a trial write too, so the problem still shows.
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / purpose).write_text(message, "utf-8", "replace")

    def clear(self, purpose: Purpose) -> None:
        with suppress(OSError):
            (self._folder / purpose).unlink()

    def latest(self) -> str | None:
        for note in sorted(self._folder.glob("*")):
            with suppress(OSError):
                if abs(time.time() - note.stat().st_mtime) < _SECONDS_BELIEVED:
                    return note.read_text("utf-8", "replace")
        return None
