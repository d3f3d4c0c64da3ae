"""What every destination has in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from pydantic import SecretStr

from mirrorbot.errors import MirrorbotError
from mirrorbot.render.digests import DigestFormat
from mirrorbot.settings.model import Digest
from mirrorbot.settings.secrets import reveal
from mirrorbot.store.records import Post
from mirrorbot.sync.context import SyncContext

# A request has to end well inside the lease on its post.
_LONGEST_TIMEOUT = 60.0


class PostFailed(MirrorbotError):
    """The post stays in the outbox."""

    def __init__(self, message: str, *, retry_after: float = 0, rejected: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the destination asked us to wait."""
        self.rejected = rejected
        """It refused this content, and may well take the next post."""


class Destination(ABC):
    """Sends rendered digests to one place. The outbox sees to order, retries and leases."""

    format: ClassVar[DigestFormat]
    """What a part is: an entry with its `text`, a Slack message, or the JSON document."""
    threaded: ClassVar[bool] = False
    """Whether the areas follow the summary in parts of their own."""
    printed: ClassVar[bool] = False
    """Whether its Markdown is read as it stands, in a terminal."""
    pause: ClassVar[float] = 0
    """Seconds to leave between two parts."""

    def __init__(self, digest: Digest, context: SyncContext) -> None:
        self.digest, self.context = digest, context
        self.timeout = min(context.config.timeout.total_seconds(), _LONGEST_TIMEOUT)

    @abstractmethod
    def send(self, part: Any, post: Post) -> str | None:
        """Send one part of the post, or raise PostFailed. Returns the thread that it began."""

    def check(self) -> None:
        """Raise if this process lacks what it takes even to try, such as a secret."""
        self.digest.require_variables()
        for value in vars(self.digest).values():
            if isinstance(value, SecretStr):
                reveal(value)

    def read_back(self) -> bytes | None:
        """The Markdown that it holds already. None if it keeps nothing that can be read."""
        return None
