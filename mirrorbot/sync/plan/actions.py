"""The steps of a plan. Each says what it does, which is all that a dry run prints."""

from dataclasses import dataclass

from mirrorbot.forges.protocol import LandingStyle
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Outcome


@dataclass(frozen=True)
class CopyLargeFiles:
    says: str
    pointers: tuple[str, ...]


@dataclass(frozen=True)
class AdvanceBranch:
    """Asks the forge to move a branch itself, so that the push that follows uploads nothing."""

    says: str
    branch: str
    commit: str


@dataclass(frozen=True)
class Push:
    says: str
    updates: tuple[RefUpdate, ...]


@dataclass(frozen=True)
class OpenPullRequest:
    says: str
    title: str
    body: str
    draft: bool


@dataclass(frozen=True)
class EditPullRequest:
    says: str
    title: str
    body: str


@dataclass(frozen=True)
class Decorate:
    says: str
    labels: tuple[str, ...] = ()
    remove_labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    lock: bool = False


@dataclass(frozen=True)
class ClosePullRequest:
    says: str


@dataclass(frozen=True)
class LandPullRequest:
    says: str
    style: LandingStyle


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
    then_land: bool = False
    """The proposal is to be landed if its checks allow, which only shows once it is made."""
    retry_at: float | None = None
    backup_ref: str | None = None
