"""What is wrong with a running service, beyond any one mirror."""

import logging
import threading

_log = logging.getLogger(__name__)


class Problems:
    """Each is logged as it begins and ends, and shown on the status page meanwhile."""

    def __init__(self) -> None:
        self._by_subject: dict[str, tuple[str, ...]] = {}
        self._lock = threading.Lock()

    def note(self, subject: str, *problems: str, again: bool = False) -> None:
        """Replaces the subject's problems. With `again`, one that is known is logged anew."""
        with self._lock:
            earlier = self._by_subject.pop(subject, ())
            self._by_subject.update({subject: problems} if problems else {})
        for problem in problems:
            if again or problem not in earlier:
                _log.error("%s", problem)
        if earlier and not problems:
            _log.info("The trouble with %s is over.", subject)

    def current(self) -> tuple[str, ...]:
        with self._lock:
            return tuple(problem for each in self._by_subject.values() for problem in each)
