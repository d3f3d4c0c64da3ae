"""Everything that the planner may know about one branch."""

from dataclasses import dataclass

from mirrorbot.results import Conflict, TakenPatch
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.context import Consent
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.rewrites import Rewrite


@dataclass(frozen=True)
class Trial:
    """What syncing would lead to, worked out in the cache."""

    candidate: Candidate
    title: str
    """For the commit that a forge makes when it lands the proposal."""
    rewrites_branch: bool = False
    conflicts: tuple[Conflict, ...] = ()
    last_clean: str | None = None
    taken: tuple[TakenPatch, ...] = ()
    kept_paths: tuple[str, ...] = ()
    left_behind: int = 0
    """Upstream commits that a replay takes off the branch, as when it moves to a new release."""
    erased_config: str | None = None
    """The fork's own config file, if the reset that it asks for takes it away."""
    files_with_markers: tuple[str, ...] = ()
    large_files: tuple[str, ...] = ()
    can_copy_large_files: bool = True
    needs_no_upload: bool = False


@dataclass(frozen=True)
class Snapshot:
    mirror: Mirror
    consent: Consent
    now: float
    fork_branch: ForkBranch
    upstream_branch: str
    target: str
    method: Method
    """The mirror's, except that following a rewrite is a hard reset."""
    bases: tuple[str, ...] = ()
    """The newest commits that the fork and the target share."""
    merged: tuple[str, ...] = ()
    """The newest upstream commits that the fork has, even if they lie beyond the target."""
    new_commits: int = 0
    own_commits: int = 0
    uses_pull_requests: bool = False
    followed: str | None = None
    """The new value for the marker by which a rewrite shows, if it needs one."""
    rewrite: Rewrite | None = None
    repeats_undone: bool = False
    persons_proposal: bool = False
    """The proposal branch holds a person's work, which has not landed."""
    proposal_only_copy: bool = False
    """It holds a person's commits that landed squashed, so moving it would lose them."""
    proposal_is_obsolete: bool = False
    """It is the bot's own, and of no more use if there is nothing to propose."""
    later_commits: int = 0
    """Upstream commits beyond what a person's proposal or the last clean commit holds."""
    trial: Trial | None = None
    """None when there is nothing to try."""
    pull_request_text: tuple[str, str] | None = None

    @property
    def lands_by_itself(self) -> bool:
        if self.method is Method.AUTO:
            return not self.own_commits and not self.persons_proposal
        if self.method is Method.HARDRESET:
            return not self.persons_proposal
        return self.method is not Method.NONE

    @property
    def is_paused(self) -> bool:
        pull_request = self.fork_branch.open_pull_request
        labels = {label.casefold() for label in pull_request.labels} if pull_request else set()
        return self.mirror.hold_label.casefold() in labels
