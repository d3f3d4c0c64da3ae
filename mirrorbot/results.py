"""What a sync reports. The store, the renderers and the command line all read these."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any


class Outcome(StrEnum):
    UP_TO_DATE = "up-to-date"
    SYNCED = "synced"
    PROPOSED = "proposed"
    WAITING = "waiting"
    CONFLICT = "conflict"
    HELD = "held"
    SKIPPED = "skipped"
    FAILED = "failed"

    @property
    def needs_a_person(self) -> bool:
        return self in (Outcome.CONFLICT, Outcome.HELD)


@dataclass(frozen=True)
class CommitTitle:
    commit: str
    title: str


@dataclass(frozen=True)
class Conflict:
    path: str
    kind: str
    """Git's word for it: content, add/add, modify/delete, rename/rename and so on."""
    upstream_commits: tuple[CommitTitle, ...] = ()
    fork_commits: tuple[CommitTitle, ...] = ()
    earlier_paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class TakenPatch:
    """A commit of the fork's that upstream now has too."""

    commit: str
    title: str
    upstream_commit: str | None
    matched_by: str
    """patch-id, origin-id, pull-request, cherry-pick or content."""


@dataclass(frozen=True)
class SyncResult:
    mirror: str
    """The mirror's name in the config; with `branch` it identifies a row of `status`."""
    fork: str | None
    """None for a watch-only mirror."""
    outcome: Outcome
    reason: str
    branch: str | None = None
    upstream: str | None = None
    upstream_branch: str | None = None
    upstream_web_url: str | None = None
    before: str | None = None
    after: str | None = None
    upstream_commit: str | None = None
    new_commits: int = 0
    pull_request: int | None = None
    pull_request_url: str | None = None
    conflicts: tuple[Conflict, ...] = ()
    last_clean_commit: str | None = None
    merged_before: tuple[str, ...] = ()
    """The newest upstream commits that the fork had as the run began, however they got there."""
    merged_after: tuple[str, ...] = ()
    """The same as the run ended. Empty when the run did not get far enough to know."""
    behind: int | None = None
    """Upstream commits that the fork still lacks."""
    behind_since: int | None = None
    """Commit time of the oldest of them, in epoch seconds."""
    backup_ref: str | None = None
    dropped: tuple[CommitTitle, ...] = ()
    taken: tuple[TakenPatch, ...] = ()
    kept_paths: tuple[str, ...] = ()
    """Paths whose upstream changes were skipped because of `keep`."""
    actions: tuple[str, ...] = ()
    """What was written, or in a dry run what would be."""
    warnings: tuple[str, ...] = ()
    retry_at: float | None = None
    """When a `waiting` mirror is worth another run, in epoch seconds."""
    dry_run: bool = False
    proposal_commit: str | None = None
    """The proposal branch's tip as the run ended."""

    def to_json(self) -> dict[str, Any]:
        data = asdict(self)
        for conflict in data["conflicts"]:
            for side in ("upstream_commits", "fork_commits"):
                conflict[side] = [entry["commit"] for entry in conflict[side]]
        return data
