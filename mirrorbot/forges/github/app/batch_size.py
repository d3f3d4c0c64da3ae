"""How many repositories fit into one query, which GitHub gives up on after ten seconds."""

from contextlib import suppress
from pathlib import Path

_LARGEST = 100
_SUCCESSES_BEFORE_GROWING = 20


class BatchSize:
    """Learns the size, and keeps it in `file`: GitHub charges extra for a query that times out."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self.current, self._successes = _LARGEST, 0
        # The file only saves time, so one that is missing or damaged is done without.
        with suppress(OSError, ValueError):
            if file:
                size, self._successes = map(int, file.read_text(encoding="ascii").split())
                self.current = min(max(size, 1), _LARGEST)

    def note_failure(self, size: int) -> None:
        # If even one repository is too many, the size was not the cause.
        self._remember(size // 2 or _LARGEST, 0)

    def note_success(self, size: int) -> None:
        if size < self.current or self.current == _LARGEST:
            return
        if self._successes + 1 < _SUCCESSES_BEFORE_GROWING:
            self._remember(self.current, self._successes + 1)
        else:
            self._remember(min(2 * self.current, _LARGEST), 0)

    def _remember(self, size: int, successes: int) -> None:
        self.current, self._successes = size, successes
        with suppress(OSError):
            if self._file:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.write_text(f"{size} {successes}\n", encoding="ascii")
