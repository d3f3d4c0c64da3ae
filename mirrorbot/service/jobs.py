"""Work as plain identifiers, so that any process with the same config can do it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from mirrorbot.settings.model import Mirror
from mirrorbot.settings.repositories import identity

Activity = Literal["running", "building", "queued"]
"""What is under way for a mirror: a sync, `verify` or a resolver, or neither yet."""


class Target(NamedTuple):
    fork: str
    """`owner/name` in an installation; for any other mirror, its repository without credentials."""
    mirror: str = ""
    """Empty for all of the fork's rules."""


@dataclass(frozen=True)
class Job:
    kind: Literal["check", "sync", "command", "digest", "upkeep"]
    """`check` looks at many forks at once, and leaves a `sync` for each that has news.

    A `sync` that needs the operator's commands leaves a `command`, which leaves a `sync` in turn.
    """
    account: str = ""
    """Whose installation of the App reaches the targets. Empty for tokens and plain git."""
    targets: tuple[Target, ...] = ()
    digest: str = ""
    upstream: str = ""
    """Equal for jobs that use the same cache, and so are best given to the same machine."""
    not_before: float = 0
    reported_waiting: bool = field(default=False, compare=False)
    """The store already says that it was put off."""
    requests: str = field(default="", compare=False)
    """What a `command` runs, as JSON. A newer job for the mirror takes an older one's place."""

    @property
    def lane(self) -> str:
        """Jobs of one lane must run one at a time, which keeps a mirror from overlapping itself."""
        if self.kind == "command":
            return f"commands of {self.targets[0].mirror}"
        if self.account:
            return f"installation {self.account.casefold()}"
        return f"fork {self.targets[0].fork}" if self.targets else f"{self.kind} {self.digest}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Job":
        return replace(cls(**data), targets=tuple(Target(*target) for target in data["targets"]))


class Queue(Protocol):
    """Gives each job to `Runner.run`, and submits the jobs that this returns."""

    def submit(self, job: Job) -> None:
        """Queue a job.

        Never blocks. Of two waiting jobs alike but for `not_before`, the earlier is enough.
        """

    def length(self) -> int:
        """Jobs that are running, or due and waiting for a worker."""

    def activities(self) -> dict[str, Activity]:
        """The jobs that are running, or due and waiting for a worker, by mirror."""

    def longest_wait(self) -> float:
        """For how many seconds a job has been due and has not begun."""

    def workers(self) -> int | None:
        """How many machines take jobs, or None if this process does them all."""

    def leads(self) -> bool:
        """Whether this service is the one, of any that share the queue, to act on schedules."""

    def close(self) -> None:
        """Stop, and wait until this process is running no job."""


def activities_of(running: Iterable[Job], due: Iterable[Job]) -> dict[str, Activity]:
    found: dict[str, Activity] = {target.mirror: "queued" for job in due for target in job.targets}
    for job in running:
        for target in job.targets:
            found[target.mirror] = "building" if job.kind == "command" else "running"
    return found


def subject_of(mirror: Mirror) -> str:
    """The `Target.fork` of a mirror that no installation takes in."""
    return identity(mirror.fork or mirror.upstream or "")


def sync_job(
    account: str, fork: str, mirrors: Sequence[Mirror], last_upstream: str | None = None
) -> Job:
    targets = tuple(Target(fork, name) for name in sorted(mirror.name for mirror in mirrors))
    upstream = mirrors[0].upstream or last_upstream or ""
    return Job("sync", account, targets, upstream=identity(upstream))
