"""What upstream, the fork and its forge showed at the start of a sync."""

from dataclasses import dataclass, field
from enum import Enum, auto

from mirrorbot.settings.model import Method, Mirror
from mirrorbot.sync.context import Consent
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.rewrites import Rewrite
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.sync.stored.state import State


class ProposalHolds(Enum):
    """What is on the proposal branch."""

    NOTHING = auto()
    LANDED_WORK = auto()
    SQUASHED_WORK = auto()
    """A person's commits that landed squashed, so that moving the branch would lose them."""
    BOTS_WORK = auto()
    PERSONS_WORK = auto()


@dataclass(frozen=True)
class Observation:
    mirror: Mirror
    consent: Consent
    now: float
    fork_branch: ForkBranch
    upstream_branch: str
    upstream_tip: str
    wanted: str
    """The upstream commit that the fork should end up with: the tip, or what `to` names."""
    method: Method
    """The mirror's, except that following a rewrite is a hard reset."""
    uses_pull_requests: bool = False
    rewrite: Rewrite | None = None
    proposal_holds: ProposalHolds = ProposalHolds.NOTHING
    proposed: str | None = None
    """The upstream commit in a proposal that has not landed."""
    proposal_is_covered: bool = False
    """The proposal is the bot's, or has landed, and holds nothing beyond what is wanted."""
    state: State = field(default_factory=State)

    @property
    def has_moved(self) -> bool:
        """Whether the fork's branch has moved since the proposal was made."""
        saved, fork_branch = self.state.proposal, self.fork_branch
        return (saved.onto if saved else fork_branch.markers[Marker.ONTO]) != fork_branch.tip

    @property
    def persons_proposal(self) -> bool:
        return self.proposal_holds is ProposalHolds.PERSONS_WORK

    @property
    def is_paused(self) -> bool:
        pull_request = self.fork_branch.open_pull_request
        labels = {label.casefold() for label in pull_request.labels} if pull_request else set()
        return self.mirror.hold_label.casefold() in labels
