"""The steps of a plan. Each says what it does, which is all that a dry run prints."""

from dataclasses import dataclass

from mirrorbot.forges.protocol import LandingStyle, PullRequest
from mirrorbot.git.lfs import Pointer
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Cause, Outcome
from mirrorbot.sync.stored.state import State


@dataclass(frozen=True)
class CopyLargeFiles:
    says: str
    pointers: tuple[Pointer, ...]
    needed_by: str | None = None
    """If set, a lost file that this commit does not have is only a warning."""


@dataclass(frozen=True)
class AdvanceBranch:
    """Asks the forge to move a branch itself, so that the push that follows uploads nothing."""

    says: str
    branch: str
    commit: str


@dataclass(frozen=True)
class StateUpdate:
    """Like a RefUpdate, for the commit that is yet to be made of `state`."""

    name: str
    state: State
    lease: str


@dataclass(frozen=True)
class Push:
    says: str
    updates: tuple[RefUpdate, ...]
    state: StateUpdate | None = None


@dataclass(frozen=True)
class OpenPullRequest:
    says: str
    head: str
    base: str
    title: str
    body: str
    draft: bool
    tip: str | None
    """Where the base branch must still be."""
    tip_is_fresh: bool
    """A push with leases has just shown that no other run has landed this very proposal."""


@dataclass(frozen=True)
class EditPullRequest:
    says: str
    pull_request: PullRequest
    title: str
    body: str


@dataclass(frozen=True)
class Decorate:
    says: str
    pull_request: PullRequest
    labels: tuple[str, ...] = ()
    remove_labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    lock: bool = False


@dataclass(frozen=True)
class ClosePullRequest:
    says: str
    pull_request: PullRequest


@dataclass(frozen=True)
class LandPullRequest:
    says: str
    pull_request: PullRequest
    commit: str
    base: str
    styles: tuple[LandingStyle, ...]
    """Each is tried if the forge's rules refuse the one before it."""
    title: str
    message: str
    unchecked_tip: str | None


Action = (
    CopyLargeFiles
    | AdvanceBranch
    | Push
    | OpenPullRequest
    | EditPullRequest
    | Decorate
    | ClosePullRequest
    | LandPullRequest
)


@dataclass(frozen=True)
class Plan:
    outcome: Outcome
    reason: str
    actions: tuple[Action, ...] = ()
    warnings: tuple[str, ...] = ()
    retry_at: float | None = None
    backup_ref: str | None = None
    cause: Cause | None = None
