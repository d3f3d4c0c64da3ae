"""What a command is asked to do, and what came of it."""

from dataclasses import dataclass, field

from mirrorbot.git.repository import TreeEntry


@dataclass(frozen=True)
class ConflictedFile:
    path: str
    versions: tuple[TreeEntry | None, ...]
    """The base's, the fork's and upstream's. None where that one does not have the file."""


@dataclass(frozen=True)
class Request:
    """One run of a command. It holds no settings, so it can travel to a worker with no secret."""

    branch: str
    tree: str
    resolver: int | None = None
    """The command's place among the mirror's `resolvers`; None for `verify`."""
    files: tuple[ConflictedFile, ...] = ()
    """What a resolver's command is to resolve."""
    attempt: str = ""
    """Tells apart runs that are otherwise alike."""

    @property
    def title(self) -> str:
        return f"{'`verify`' if self.resolver is None else 'a resolver'} for {self.branch}"


@dataclass(frozen=True)
class Verdict:
    passed: bool
    output: str = ""
    """The end of what the command printed, masked."""
    blobs: tuple[str | None, ...] = ()
    """For each file of the request, the regular file that a passing command left there."""


@dataclass
class Agenda:
    """The commands that the syncs of one pass wait for, and those that it has run."""

    wanted: dict[str, list[Request]] = field(default_factory=dict)
    """By the mirror's name."""
    made: set[str] = field(default_factory=set)
    """The keys of the verdicts that this pass made, the only ones that `--redo` believes."""
    is_queued: bool = False
    """A service's queue runs them as jobs of their own, so this pass ends without them."""

    def want(self, mirror: str, request: Request) -> None:
        if request not in (requests := self.wanted.setdefault(mirror, [])):
            requests.append(request)
