"""One object for each method: what it proposes, and who lands that."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from mirrorbot.settings.model import Method
from mirrorbot.sync.build import candidates, rebasing, replaying
from mirrorbot.sync.build.candidates import Candidate, Materials
from mirrorbot.sync.observe.ownership import ForkWork


@dataclass(frozen=True)
class Inputs:
    materials: Materials
    work: ForkWork
    proposes_upstream: bool
    """Propose upstream's own commit wherever a forge would merge it as we do."""
    lost_upstream: str | None = None


class SyncMethod:
    """The `merge` method, from which the others say how they differ."""

    shape = "merge"
    """Methods of one shape can land each other's proposals."""
    tracks_upstream = False
    """Ancestry does not show what was synced, so a tracked file does."""
    replays = False
    drops_own_commits = False

    def lands(self, work: ForkWork, *, persons_proposal: bool) -> bool:
        """Whether the bot lands the proposal, or leaves that to a person."""
        return True

    def build(self, inputs: Inputs) -> Candidate:
        return candidates.merging(inputs.materials, proposes_upstream=inputs.proposes_upstream)

    def adopt(self, inputs: Inputs, head: str) -> Candidate:
        """Take a proposal that a person has worked on, as it is."""
        return candidates.adopting(inputs.materials, head, linear=self.tracks_upstream)

    def carry_over(self, inputs: Inputs, head: str) -> Candidate | None:
        """Land the bot's proposal on a branch that has moved since. None if that cannot be."""
        merged = self.adopt(inputs, head)
        return None if merged.needs_a_push else merged

    def conflicts(self, inputs: Inputs) -> Collection[str]:
        """List the paths at which the sync would stop, at the least cost."""
        return inputs.materials.merge().conflicts


class Auto(SyncMethod):
    def lands(self, work: ForkWork, *, persons_proposal: bool) -> bool:
        return not work.count and not persons_proposal

    def build(self, inputs: Inputs) -> Candidate:
        return candidates.merging(
            inputs.materials,
            proposes_upstream=inputs.proposes_upstream,
            fast_forward=not inputs.work.count,
        )


class ProposeOnly(SyncMethod):
    def lands(self, work: ForkWork, *, persons_proposal: bool) -> bool:
        return False


class Squash(SyncMethod):
    shape = "squash"
    tracks_upstream = True

    def build(self, inputs: Inputs) -> Candidate:
        return candidates.squashing(inputs.materials)


class Rebase(SyncMethod):
    shape = "rebase"
    tracks_upstream = True

    def build(self, inputs: Inputs) -> Candidate:
        return rebasing.rebasing(inputs.materials)

    def carry_over(self, inputs: Inputs, head: str) -> Candidate | None:
        cache = inputs.materials.cache
        merged, copied = super().carry_over(inputs, head), self.build(inputs).landed
        squashed = merged.landed if merged else None
        if squashed and copied and cache.commit(squashed).tree == cache.commit(copied).tree:
            return Candidate(head, copied, "rebase")
        return None


class Replay(SyncMethod):
    shape = "replay"
    replays = True

    def build(self, inputs: Inputs) -> Candidate:
        return self._stack(inputs, None)

    def adopt(self, inputs: Inputs, head: str) -> Candidate:
        return self._stack(inputs, head)

    def carry_over(self, inputs: Inputs, head: str) -> Candidate | None:
        return None  # The stack lacks the branch's new commits.

    def conflicts(self, inputs: Inputs) -> Collection[str]:
        return replaying.replaying(inputs.materials, inputs.work.own).conflicts

    def _stack(self, inputs: Inputs, head: str | None) -> Candidate:
        return replaying.checked_stack(
            inputs.materials, inputs.work, persons_head=head, lost_upstream=inputs.lost_upstream
        )


class HardReset(SyncMethod):
    shape = "hardreset"
    drops_own_commits = True

    def lands(self, work: ForkWork, *, persons_proposal: bool) -> bool:
        return not persons_proposal

    def build(self, inputs: Inputs) -> Candidate:
        return candidates.resetting(inputs.materials)

    def carry_over(self, inputs: Inputs, head: str) -> Candidate | None:
        cache, again = inputs.materials.cache, self.build(inputs)
        if cache.commit(again.commit).tree != cache.commit(head).tree:
            return None
        return replace(again, commit=head, landed=head)


METHODS: dict[Method, SyncMethod] = {
    Method.AUTO: Auto(),
    Method.NONE: ProposeOnly(),
    Method.MERGE: SyncMethod(),
    Method.SQUASH: Squash(),
    Method.REBASE: Rebase(),
    Method.REPLAY: Replay(),
    Method.HARDRESET: HardReset(),
}
