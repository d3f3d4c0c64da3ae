"""What the templates are given, beyond the changelog itself."""

from dataclasses import dataclass

from mirrorbot.changelog.model import Changelog
from mirrorbot.results import (
    BackportedCommit,
    CommitTitle,
    Conflict,
    NameAtRisk,
    PatchAccount,
    TakenPatch,
)


@dataclass(frozen=True)
class ProposalView:
    fork: str
    branch: str
    proposal_branch: str
    upstream: str
    upstream_owner: str
    upstream_branch: str
    upstream_commit: str
    method: str
    changelog: Changelog
    upstream_web_url: str | None = None
    fork_web_url: str | None = None
    lands_by_itself: bool = False
    """The bot lands it once its checks pass; otherwise a person does."""
    resolve_command: tuple[str, ...] = ()
    """The words of the `mirrorbot resolve` command for this mirror, not yet quoted."""
    conflicts: tuple[Conflict, ...] = ()
    at_risk: tuple[NameAtRisk, ...] = ()
    last_clean_commit: str | None = None
    kept_paths: tuple[str, ...] = ()
    taken: tuple[TakenPatch, ...] = ()
    dropped: tuple[CommitTitle, ...] = ()
    """The fork's commits that landing this takes off the branch, after a backup."""
    notes: tuple[str, ...] = ()
    """Plain sentences to show near the top."""
    patches: tuple[PatchAccount, ...] = ()
    """What a replay made of each of the fork's patches."""
    carried_from: str | None = None
    """For a new release branch, the branch whose patches it gets."""
    backported: tuple[BackportedCommit, ...] = ()
    """For a backport, the commits that it copies, oldest first."""
    is_probe: bool = False
    """It is one step of a search for the first bad commit."""
