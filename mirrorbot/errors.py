"""Errors meant for people. Each message names the cause and the remedy."""

from mirrorbot.redaction import redact


class MirrorbotError(Exception):
    """Something went wrong in a way that needs no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class UsageError(MirrorbotError):
    """Wrong arguments or config."""


class NeedsPerson(MirrorbotError):
    """A rule or someone's work is in the way, so the mirror is held."""


class TryLater(MirrorbotError):
    """Nothing is wrong, but a later run has to finish the job."""


class RateLimited(TryLater):
    def __init__(self, message: str, retry_at: float) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class ShutOut(MirrorbotError):
    """An owner's policy, such as an IP allow list, refuses the token even for what is public."""
