"""How many repositories fit into one query, which GitHub gives up on after ten seconds."""

_LARGEST = 100
_SUCCESSES_BEFORE_GROWING = 20


class BatchSize:
    """Outlives a pass, since GitHub charges extra points for every query that times out."""

    def __init__(self) -> None:
        self.current = _LARGEST
        self._successes = 0

    def note_failure(self, size: int) -> None:
        # If even one repository is too many, the size was not the cause.
        self.current, self._successes = size // 2 or _LARGEST, 0

    def note_success(self, size: int) -> None:
        if size >= self.current:
            self._successes += 1
        if self._successes >= _SUCCESSES_BEFORE_GROWING:
            self.current, self._successes = min(2 * self.current, _LARGEST), 0
