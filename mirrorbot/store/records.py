"""What the store hands out, and how it is kept as JSON."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from mirrorbot.results import SyncResult

Tips = tuple[str, ...]
BranchKey = tuple[str, str]
"""A mirror's name and one of its branches."""

RETIRED = "No longer synced: "
"""Begins the last reason of a mirror that is gone. A stored format, so never to be reworded."""


@dataclass(frozen=True)
class Drop:
    """A sync that took commits off the branch, other than patches that upstream now has."""

    at: float
    commits: int
    earlier: int
    """How many commits all the drops before it took."""
    backup_ref: str | None
    merged: Tips


@dataclass(frozen=True)
class Position:
    """Where a branch stands in upstream's history, by the last run that could tell."""

    upstream: str
    upstream_branch: str | None
    upstream_web_url: str | None
    fork_tip: str | None
    merged: Tips
    proposed: Tips
    before_last_arrival: Tips
    """`merged` as it was before it last moved. A new destination starts here."""
    first_merged: Tips
    first_seen_at: float
    drops: tuple[Drop, ...] = ()
    """The latest few, oldest first."""

    @property
    def dropped(self) -> int:
        """How many commits have ever been dropped."""
        return self.drops[-1].earlier + self.drops[-1].commits if self.drops else 0

    @property
    def source(self) -> str:
        """The same for every fork of one upstream branch, however each names it."""
        return f"{self.upstream_web_url or self.upstream} {self.upstream_branch or ''}"


@dataclass(frozen=True)
class BranchState:
    """One row of `status`. It outlives the runs that it was made from."""

    mirror: str
    branch: str
    result: SyncResult
    position: Position | None
    checked_at: float
    succeeded_at: float | None
    stuck_since: float | None
    """Since when runs have left work undone without anything being merged."""
    first_backup_at: float | None = None
    trouble_since: float | None = None
    """Since when runs have failed or needed a person."""

    @property
    def key(self) -> BranchKey:
        return self.mirror, self.branch

    @property
    def why_retired(self) -> str | None:
        """None unless the mirror is gone, and no pass need look for it again."""
        reason = self.result.reason
        return reason.removeprefix(RETIRED) if reason.startswith(RETIRED) else None


@dataclass(frozen=True)
class Run:
    id: int
    at: float
    result: SyncResult


@dataclass(frozen=True)
class Cursor:
    """What one destination has been told about one branch."""

    source: str = ""
    """The upstream branch. Cursors that share it never describe one commit twice."""
    fork: str | None = None
    """None for a watch-only mirror, whose `merged` is only what upstream has."""
    started: Tips = ()
    """Where the destination began to follow it. Nothing up to here was ever announced."""
    merged: Tips = ()
    proposed: Tips = ()
    withdrawn: Tips = ()
    """Announced as merged, and taken off the branch since."""
    moved_at: float = 0
    alerts: tuple[str, ...] = ()
    """The troubles announced since the branch was last well."""
    unreadable: bool = False
    """It has been told that the changes since `merged` cannot be read for now."""
    dropped: int = 0
    """How many of the branch's dropped commits need no more announcing."""


@dataclass(frozen=True)
class Post:
    """A digest in the outbox, already rendered."""

    destination: str
    key: str
    """Unique, and the same on every attempt."""
    format: str
    parts: list[Any]
    created_at: float
    id: int = 0
    parts_sent: int = 0
    thread: str | None = None
    attempts: int = 0
    error: str | None = None
    rejected: bool = False
    """The destination refused this very content, so later posts may overtake it."""
    retry_at: float = 0
    """The end of our own back-off."""
    not_before: float = 0
    """The end of the wait that the destination asked for."""
    leased_to: str | None = None
    leased_until: float | None = None
    wait: float = 0
    """How many seconds were to pass until `retry_at`, by which a clock that was set back shows."""


@dataclass(frozen=True)
class Gap:
    """Digests were sent that the database does not know of."""

    kind: Literal["lost", "outdated"]
    since: float | None
    """The time of the last digest that is known, if any is."""
    until: float


@dataclass(frozen=True)
class DigestProblem:
    """What keeps a destination's digests from being made, or from being whole."""

    destination: str
    message: str
    since: float


_RESULT_DEFAULTS = {field.name: field.default for field in fields(SyncResult)}


def result_to_json(result: SyncResult) -> dict[str, Any]:
    """Leave the defaults out: most runs have little to say, and there are many."""
    return {key: value for key, value in vars(result).items() if value != _RESULT_DEFAULTS[key]}
