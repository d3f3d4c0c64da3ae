"""What the web pages and the webhook need from the running service. All of it is thread-safe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from mirrorbot.home import Home
from mirrorbot.service.jobs import Activity
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.context import SyncContext


@dataclass(frozen=True)
class Health:
    scheduling: bool
    queued: int
    """Jobs that are running, or due and waiting for a worker."""
    problems: tuple[str, ...] = ()
    """What is wrong beyond any one mirror: a refused reload, a failed discovery."""
    longest_wait: float = 0
    """For how many seconds a job has been due and has not begun."""
    workers: int | None = None
    """Machines that take jobs, in a cluster."""
    activities: Mapping[str, Activity] = field(default_factory=dict)
    """By mirror."""
    started_at: float = 0


class RunningService(Protocol):
    @property
    def config(self) -> Config:
        """The one in force; a reload replaces it."""

    @property
    def home(self) -> Home: ...

    def mirrors(self) -> Sequence[Mirror]:
        """The config's own and the discovered ones, whose `upstream` is filled in. No patterns."""

    def context(self) -> SyncContext:
        """A fresh one, which reaches each mirror with that mirror's own credentials."""

    def request_sync(self, mirrors: Iterable[str], *, force: bool = False) -> None:
        """Queue these mirrors, by name. Without `force`, one batched look may find nothing new."""

    def request_discovery(self, account: str | None = None) -> None:
        """Read again the forks and configs of one account's installation, or of all."""

    def next_run(self, mirror: str) -> datetime | None: ...

    def health(self) -> Health: ...
