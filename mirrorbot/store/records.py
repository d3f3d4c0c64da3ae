"""What the store hands out, and how it is kept as JSON."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from mirrorbot.decoding import from_json
from mirrorbot.results import Cause, NameAtRisk, SyncResult
from mirrorbot.settings.repositories import without_credentials

Tips = tuple[str, ...]
BranchKey = tuple[str, str]
"""A mirror's name and one of its branches."""

# Before results had a cause, this began the last reason of a mirror that is gone.
_RETIRED = "No longer synced: "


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
class RecordedLanding:
    """A move of the branch that had a pull request, or put names at risk."""

    before: Tips
    merged: Tips
    pull_request_url: str | None
    at_risk: tuple[NameAtRisk, ...] = ()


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
    landings: tuple[RecordedLanding, ...] = ()
    """The latest few, oldest first."""
    arrived_at: float | None = None
    """When `merged` last moved."""
    synced_before_records: bool = False
    """The first recorded run found that the bot had synced this branch before."""

    @property
    def dropped(self) -> int:
        """How many commits have ever been dropped."""
        return self.drops[-1].earlier + self.drops[-1].commits if self.drops else 0

    @property
    def source(self) -> str:
        """The same for every fork of one upstream branch, however each names it."""
        return f"{self.repository} {self.upstream_branch or ''}"

    @property
    def repository(self) -> str:
        return without_credentials(self.upstream_web_url or self.upstream)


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


@dataclass(frozen=True)
class Run:
    id: int
    at: float
    result: SyncResult


@dataclass(frozen=True)
class Cursor:
    """What one destination has been told about one branch."""

    source: str = ""
    """The upstream repository and branch."""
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
    alerted_at: float | None = None
    """When `alerts` were last posted."""
    details: tuple[str, ...] = ()
    """The conflicting paths and first bad commits that `alerts` have named."""
    at_risk: tuple[str, ...] = ()
    """The names at risk that have been told, each with the path that uses it."""
    unreadable_at: float | None = None

    @property
    def repository(self) -> str:
        """Cursors that share it never describe one commit twice."""
        return without_credentials(self.source.rpartition(" ")[0])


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
    last_post_at: float | None = None
    """When the destination really had its last post, if a trace tells."""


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


def result_from_json(data: Any) -> SyncResult:
    result = from_json(SyncResult, data)
    if result.cause is None and result.reason.startswith(_RETIRED):
        return replace(result, cause=Cause.RETIRED)
    return result
