"""Runs a function that mostly waits for git, while the caller goes on."""

from collections.abc import Callable
from threading import Thread
from typing import Generic, TypeVar

_Result = TypeVar("_Result")


class Background(Generic[_Result]):
    """What `concurrent.futures` does, whose import takes 2% of a short changelog's time."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        self._outcome: list[_Result | Exception] = []
        self._thread = Thread(target=self._run, args=(work,))
        self._thread.start()

    def _run(self, work: Callable[[], _Result]) -> None:
        try:
            self._outcome.append(work())
        except Exception as error:
            self._outcome.append(error)

    def result(self) -> _Result:
        """Wait for it, and raise what it raised."""
        self._thread.join()
        if isinstance(outcome := self._outcome[0], Exception):
            raise outcome
        return outcome
