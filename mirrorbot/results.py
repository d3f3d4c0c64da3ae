"""What a sync reports. The store, the renderers and the command line all read these."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Literal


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


class Cause(StrEnum):
    """Why a run ended as it did, where the outcome alone does not say. A stored format."""

    CONFLICT = "conflict"
    CONFLICT_AHEAD = "conflict-ahead"
    """The last clean commit has landed, and upstream's next one conflicts."""
    CONFLICT_MARKERS = "conflict-markers"
    RESOLUTIONS_NEED_REVIEW = "resolutions-need-review"
    NEEDS_MERGE = "needs-merge"
    """The method leaves the merge to a person."""
    NEEDS_REVIEW = "needs-review"
    CHECKS_EXPECTED = "checks-expected"
    """The grace period for checks to start is running."""
    CHECKS_PENDING = "checks-pending"
    CHECKS_FAILED = "checks-failed"
    CHECKS_NEVER_STARTED = "checks-never-started"
    CHECKS_OUTDATED = "checks-outdated"
    """The fork's branch keeps moving before a proposal can pass."""
    CHECKS_KEEP_FAILING = "checks-keep-failing"
    OUT_OF_DATE = "out-of-date"
    """Protection demands the branch's newest commit in a proposal that the bot cannot rebuild."""
    FORK_FAILS_TOO = "fork-fails-too"
    WAIT_LIMIT = "wait-limit"
    MERGE_QUEUE = "merge-queue"
    COMMAND_PENDING = "command-pending"
    """`verify` or a resolver's command has yet to run."""
    VERIFY_FAILED = "verify-failed"
    BISECTING = "bisecting"
    HOLD_LABEL = "hold-label"
    PERSONS_PROPOSAL = "persons-proposal"
    WOULD_LOSE_WORK = "would-lose-work"
    UPSTREAM_REWRITTEN = "upstream-rewritten"
    UPSTREAM_BRANCH_DELETED = "upstream-branch-deleted"
    BRANCH_DELETED = "branch-deleted"
    CLOSED = "closed"
    UNDONE = "undone"
    """The sync is held, since it would bring back what was undone."""
    UNDO = "undo"
    """The result is that of `mirrorbot undo`."""
    ARCHIVED = "archived"
    RETIRED = "retired"
    """The mirror or its branch is gone, and no pass need look for it again."""
    REFUSED = "refused"
    """A rule or a missing tool is in the way."""
    RATE_LIMITED = "rate-limited"
    TRY_LATER = "try-later"
    ERROR = "error"


class Trust(StrEnum):
    SURE = "sure"
    REVIEW = "review"
    SUGGESTION = "suggestion"
    """Only shown; the file is left for a person."""


@dataclass(frozen=True)
class Resolution:
    rule: str
    trust: Trust
    blob: str | None
    """The resolved file, or None if it is deleted."""
    learned_from: str | None = None
    """The commit in which a person settled the same conflict."""
    diff: str = ""
    """A short diff that shows what was done."""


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
    resolution: Resolution | None = None
    note: str = ""
    """Why a resolver left it, with the end of its command's output."""

    @property
    def is_resolved(self) -> bool:
        return bool(self.resolution and self.resolution.trust is not Trust.SUGGESTION)


@dataclass(frozen=True)
class NameAtRisk:
    """A name or file that the fork's own lines use, and that the sync removes or renames."""

    name: str
    path: str
    line: int
    upstream_commit: str
    new_name: str | None = None
    removed_from: str | None = None
    """The file that defined or imported the name. None if the name is a file's."""
    moved_to: str | None = None
    """The file that defines it now, under the same name."""

    @property
    def fate(self) -> Literal["renamed", "moved", "removed"]:
        return "renamed" if self.new_name else "moved" if self.moved_to else "removed"

    @property
    def successor(self) -> str | None:
        """What it was renamed or moved to."""
        return self.new_name or self.moved_to


@dataclass(frozen=True)
class BadCommit:
    """The first upstream commit with which the fork fails."""

    commit: str
    title: str
    check: str
    pull_request: int | None = None
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class PatchAccount:
    """What a replay made of one of the fork's patches."""

    commit: str
    title: str
    status: Literal["unchanged", "adjusted", "taken", "left", "skipped"]
    range_diff: str = ""
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class BackportedCommit:
    commit: str
    title: str
    reason: str = ""
    """Why the change needs this earlier commit. Empty for the change's own."""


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
    counted_from: tuple[str, ...] = ()
    """With no `before`, as for a new branch or a watched one: where `new_commits` begin."""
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
    cause: Cause | None = None
    news: str = ""
    """The part of `reason` that tells what landed."""
    landed_commits: int = 0
    """How many of upstream's commits the run has landed."""
    waiting_for: tuple[str, ...] = ()
    """The checks, people or queue that the standing proposal waits for."""
    landed_pull_request: int | None = None
    """The pull request that landed, which may be followed by another in the same run."""
    landed_pull_request_url: str | None = None
    at_risk: tuple[NameAtRisk, ...] = ()
    first_bad: BadCommit | None = None
    output: str = ""
    """The end of what a failed `verify` printed, masked."""
    patches: tuple[PatchAccount, ...] = ()
    was_synced_before: bool = False
    """The fork's markers show that the bot had synced this branch before the run."""
    backported: tuple[BackportedCommit, ...] = ()
    """The commits that a backport copies, oldest first."""

    @property
    def landed(self) -> bool:
        """Whether the run moved the branch, whatever stands after that."""
        return self.after is not None and self.after != self.before

    def to_json(self) -> dict[str, Any]:
        data = asdict(self)
        del data["was_synced_before"]  # Only the store asks, as it first meets a branch.
        data["first_bad_commit"] = self.first_bad and self.first_bad.commit
        for conflict in data["conflicts"]:
            for side in ("upstream_commits", "fork_commits"):
                conflict[side] = [entry["commit"] for entry in conflict[side]]
        return data
