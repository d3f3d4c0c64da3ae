from mirrorbot.errors import MirrorbotError


class PostFailed(MirrorbotError):
    """The post stays in the outbox."""

    def __init__(self, message: str, *, retry_after: float = 0, rejected: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the destination asked us to wait."""
        self.rejected = rejected
        """It refused this content, and may well take the next post."""
