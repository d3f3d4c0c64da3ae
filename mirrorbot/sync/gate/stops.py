"""What keeps a proposal from landing."""

from dataclasses import dataclass
from typing import Literal

from mirrorbot.results import Cause, Outcome

_NAMES_SOMETHING_ELSE = (Cause.CONFLICT, Cause.CONFLICT_MARKERS, Cause.UNDONE, Cause.CLOSED)


@dataclass(frozen=True)
class Stop:
    outcome: Outcome
    cause: Cause
    names: tuple[str, ...] = ()
    """The checks, people or queue that it is about."""
    retry_at: float | None = None
    waits: Literal["checks", "forge", "other"] = "other"
    """What is awaited. The first two may take `wait_limit`, each on a clock of its own."""
    detail: str = ""
    """A whole sentence from elsewhere, such as the forge's refusal."""
    output: str = ""
    """The end of what `verify` printed."""
    follows_search: bool = False
    """A search for the first bad commit is the news."""
    also: "Stop | None" = None
    """What else stands in the way."""

    @property
    def awaited(self) -> tuple[str, ...]:
        """The checks, people or queue that the proposal waits for."""
        if self.also:
            return self.also.awaited
        return self.names if self.cause not in _NAMES_SOMETHING_ELSE else ()

    @property
    def is_failure(self) -> bool:
        return self.cause in (Cause.CHECKS_FAILED, Cause.VERIFY_FAILED)
