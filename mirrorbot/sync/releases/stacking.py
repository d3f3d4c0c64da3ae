"""Builds a new release branch's commits from the old branch's patches."""

from dataclasses import dataclass, replace
from functools import cached_property

from mirrorbot.git.repository import displayable
from mirrorbot.merging.kept_paths import skipped_paths
from mirrorbot.merging.merger import Merger
from mirrorbot.render.escaping import inert
from mirrorbot.results import Conflict, NameAtRisk
from mirrorbot.risks import names_at_risk
from mirrorbot.sync.build.candidates import Candidate, Materials
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.build.replaying import checked_stack
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.build.taken import taken_patches
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.describe.description import Findings, backport_warnings
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.ownership import ForkWork, fork_work, keep_filter
from mirrorbot.sync.side_proposal import Picks
from mirrorbot.sync.stored.carrying import Carrying, read_carrying
from mirrorbot.sync.stored.markers import Marker, Markers, proposal_branch
from mirrorbot.sync.stored.provenance import view_of


@dataclass(frozen=True)
class Stacking:
    connection: Connection
    branch: str
    """The new one."""
    carrying: Carrying
    lands_on: str
    """The branch that the proposal is for."""
    proposed_from: str | None = None
    """The old branch's tip when the bot made the standing proposal."""

    def build(self) -> Candidate:
        """Replay the old branch's patches onto the release.

        If it conflicts, the proposal is the old branch, so that a forge shows the conflict.
        """
        stack = checked_stack(self._materials, self.work)
        if stack.conflicts:
            return replace(stack, commit=self.carrying.old_tip)
        return replace(stack, style="merge")

    def adopt(self, head: str) -> Candidate:
        """Take a person's version of the stack, if it lacks no patch."""
        cache, carrying = self.connection.cache, self.carrying
        if not cache.contains(head, carrying.target):
            obstacle = (
                f"{proposal_branch(self.branch)} is not built on {carrying.label}; rebase it, or "
                "delete that branch to start again."
            )
            return Candidate(head, head, obstacle=obstacle)
        return replace(checked_stack(self._materials, self.work, head), landed=head, style="merge")

    def findings(self, candidate: Candidate) -> Findings:
        cache, mirror, target = self.connection.cache, self.connection.mirror, self.carrying.target
        old, bases = self._old, cache.merge_bases(self._old.view, target)
        at_risk: tuple[NameAtRisk, ...] = ()
        if candidate.landed and self.work.own:
            tree = cache.commit(candidate.landed).tree
            at_risk = names_at_risk(
                cache, fork=old.view, upstream=target, bases=bases, merged_tree=tree
            )
        kept = skipped_paths(
            cache, self._materials.kept, bases, target, candidate.landed or old.tip
        )
        return Findings(
            self._conflicts(candidate),
            at_risk,
            taken_patches(self._divergence, mirror.changelog.origin_labels),
            tuple(map(displayable, kept)),
            cache.count(*self._bases, f"^{target}") if self._bases else 0,
            backport_warnings=backport_warnings(
                cache, self.work.own, old.view, target, candidate.landed or old.view
            ),
        )

    @cached_property
    def work(self) -> ForkWork:
        old = self._old
        return fork_work(self.connection.cache, old.tip, old.view, self._bases, self.carrying.keep)

    @cached_property
    def merge_bases(self) -> tuple[str, ...]:
        return self.connection.cache.merge_bases(self._old.view, self.carrying.target)

    def _conflicts(self, candidate: Candidate) -> tuple[Conflict, ...]:
        kinds = {path: stop.kind for path, stop in candidate.stops.items()}
        explained = self._divergence.explain(kinds) if kinds else ()
        return tuple(
            replace(conflict, resolution=stop.resolution, note=stop.note)
            for conflict, (_, stop) in zip(explained, sorted(candidate.stops.items()), strict=True)
        )

    @cached_property
    def _bases(self) -> list[str]:
        return [base for base in self.carrying.bases if self.connection.cache.resolve(base)]

    @cached_property
    def _old(self) -> ForkBranch:
        """The old branch under the new one's name, which is the one that advice has to name."""
        tip, markers = self.carrying.old_tip, Markers(self.branch, {})
        refs = {markers.name(Marker.ONTO): self.proposed_from or tip}
        view = view_of(self.connection.cache, tip, self._bases)
        return ForkBranch(self.branch, tip, view, replace(markers, refs=refs))

    @cached_property
    def _divergence(self) -> Divergence:
        return Divergence(
            self.connection.cache, self._old.view, self.carrying.target, self.work.own
        )

    @cached_property
    def _materials(self) -> Materials:
        connection, carrying = self.connection, self.carrying
        resolver = resolver_for(connection, replace(self._old, name=self.lands_on), carrying.target)
        merger = Merger(connection.cache, keep_filter(carrying.keep), resolver)
        source = inert(f"{connection.upstream.endpoint.owner}:{carrying.label}")
        committer = committer_for(connection)
        return Materials(connection.cache, self._old, carrying.target, source, merger, committer)


def is_unfinished(connection: Connection, branch: str) -> bool:
    return Markers(branch, connection.fork.listing.refs)[Marker.CARRIED] is not None


def release_picks(connection: Connection, branch: str) -> Picks | None:
    """The conflict of an unfinished release branch. Its markers are enough, without upstream."""
    proposal = f"refs/heads/{proposal_branch(branch)}"
    refs = connection.fork.fetch([proposal, *Markers.names(branch, connection.fork.listing.refs)])
    if not (note := Markers(branch, refs)[Marker.CARRIED]):
        return None
    carrying = read_carrying(connection.cache, note)
    stacking = Stacking(connection, branch, carrying, branch)
    candidate, head = stacking.build(), refs.get(proposal)
    is_resolved = (
        head and connection.cache.contains(head, carrying.target) and head != carrying.old_tip
    )
    if not candidate.stack_so_far or is_resolved:
        return None
    return Picks(
        proposal_branch(branch),
        head,
        carrying.old_tip,
        candidate.stack_so_far,
        candidate.patches_left,
        stacking.findings(candidate),
        "fork",
    )
