"""Work as plain identifiers, so that any process with the same config can do it."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, Protocol


class Target(NamedTuple):
    fork: str
    """`owner/name` in an installation; for any other mirror, a digest of its repository."""
    mirror: str = ""
    """Empty for all of the fork's rules."""


@dataclass(frozen=True)
class Job:
    kind: Literal["check", "sync", "digest", "upkeep"]
    """`check` looks at many forks at once, and leaves a `sync` for each that has news."""
    account: str = ""
    """Whose installation of the App reaches the targets. Empty for tokens and plain git."""
    targets: tuple[Target, ...] = ()
    digest: str = ""
    upstream: str = ""
    """Equal for jobs that use the same cache, and so are best given to the same machine."""
    not_before: float = 0

    @property
    def lane(self) -> str:
        """Jobs of one lane must run one at a time, which keeps a mirror from overlapping itself."""
        if self.account:
            return f"installation {self.account.casefold()}"
        return f"fork {self.targets[0].fork}" if self.targets else f"{self.kind} {self.digest}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Job":
        return cls(**data | {"targets": tuple(Target(*target) for target in data["targets"])})


class Queue(Protocol):
    """Gives each job to `Runner.run`, and submits the jobs that this returns."""

    def submit(self, job: Job) -> None:
        """Never blocks. Of two waiting jobs alike but for `not_before`, the earlier is enough."""

    def length(self) -> int:
        """Jobs that are running, or due and waiting for a worker."""

    def close(self) -> None:
        """Returns when this process is running no job."""
