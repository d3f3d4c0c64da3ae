"""Builds a sync in the cache, or takes up the proposal that an earlier run built."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

from mirrorbot.git.committing import Committer
from mirrorbot.merging.conflict_markers import added_conflict_markers
from mirrorbot.merging.merger import Merger
from mirrorbot.render.escaping import inert
from mirrorbot.results import TakenPatch
from mirrorbot.sync.build.candidates import Candidate, Materials
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.build.methods import METHODS, Inputs, SyncMethod
from mirrorbot.sync.build.ranges import Range, range_to
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.build.taken import taken_patches
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.observation import Observation, ProposalHolds
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.observe.target import LAST_CLEAN
from mirrorbot.sync.stored.body import digest
from mirrorbot.sync.stored.provenance import carries_upstream, tracked_commits, tracked_path
from mirrorbot.sync.stored.state import SavedProposal

_SHAPING_SETTINGS = {"to", "keep", "proposal", "resolvers", "committer", "signoff"}


@dataclass(frozen=True)
class Build:
    """What syncing to one upstream commit leads to."""

    range: Range
    method: SyncMethod
    lands_by_itself: bool = False
    candidate: Candidate | None = None
    """None when there is nothing to try."""
    saved: SavedProposal | None = None
    """What a later run needs in order to use the candidate again."""
    title: str = ""
    message: str = ""
    """With the title, for the commit that a forge makes if it cannot fast-forward."""
    contains_tip: bool = False
    """The candidate is built on the branch as it is now."""
    rewrites_branch: bool = False
    taken: tuple[TakenPatch, ...] = ()
    last_clean: str | None = None
    files_with_markers: tuple[str, ...] = ()


def build_towards(connection: Connection, seen: Observation) -> Build:
    """Build the sync that the mirror wants, or as much of it as a person's proposal holds."""
    if seen.persons_proposal:
        return Builder(connection, seen, seen.proposed or seen.fork_branch.tip).adopt()
    builder = Builder(connection, seen, seen.wanted)
    if seen.mirror.to == LAST_CLEAN and builder.has_work and builder.last_clean:
        builder = Builder(connection, seen, builder.last_clean)
    return builder.build()


def build_standing(connection: Connection, seen: Observation) -> Build | None:
    """Take up the bot's standing proposal. None if there is none, or it can no longer land."""
    cache, fork_branch, target = connection.cache, seen.fork_branch, seen.proposed
    if (
        seen.proposal_holds is not ProposalHolds.BOTS_WORK
        or not target
        or (seen.uses_pull_requests and not fork_branch.open_pull_request)
        or not cache.contains(seen.wanted, target)
        or cache.contains(fork_branch.view, target)
    ):
        return None
    return Builder(connection, seen, target).reuse()


class Builder:
    """Builds towards one upstream commit."""

    def __init__(self, connection: Connection, seen: Observation, target: str) -> None:
        self._connection, self._cache, self._seen = connection, connection.cache, seen
        self._method = METHODS[seen.method]
        self.range = range_to(self._cache, seen, target, replays=self._method.replays)

    @property
    def has_work(self) -> bool:
        seen, new_commits = self._seen, self.range.new_commits
        if not self._method.drops_own_commits:
            return bool(new_commits and self.range.bases)
        # pull[bot] resets only when upstream has something new, and its users rely on that.
        eager = seen.mirror.origin != "pull.yml" or seen.rewrite
        return bool(new_commits or (eager and not seen.persons_proposal))

    def build(self) -> Build:
        if not self.has_work:
            return Build(self.range, self._method)
        candidate = self._method.build(self._inputs)
        if self._is_standing(candidate) and (saved := self._saved):
            # A signature differs every time, and a new head would start the checks again.
            landed = saved.head if candidate.landed == candidate.commit else candidate.landed
            candidate = replace(candidate, commit=saved.head, landed=landed)
        return self._finished(candidate)

    def build_again(self) -> Build:
        """Build the same tree under another commit id, so that a forge's checks run anew."""
        candidate = self._method.build(self._inputs)
        if not candidate.landed:
            return self._finished(candidate)
        head, materials = self._cache.commit(candidate.commit), self.materials
        if candidate.landed == head.sha != self.range.target and carries_upstream(head):
            again = materials.commit(head.tree, list(head.parents), f"{head.title}, checked again")
            return self._finished(replace(candidate, commit=again, landed=again))
        again = materials.commit(head.tree, [head.sha], materials.title("Check again"))
        if candidate.style == "merge":
            return self._finished(self._method.adopt(self._inputs, again))
        return self._finished(replace(candidate, commit=again, needs_a_push=True))

    def reuse(self) -> Build | None:
        fork_branch, saved = self._seen.fork_branch, self._saved
        if not self.has_work:
            return None
        if saved:
            candidate = self._from_saved(saved)
        else:
            # Upstream's own commit needs no saving, and the first release saved nothing.
            candidate = self._method.build(replace(self._inputs, proposes_upstream=True))
            saved_head = self._seen.state.proposal and self._seen.state.proposal.head
            if candidate.commit != fork_branch.proposal_tip or candidate.commit == saved_head:
                return None
        if not candidate or not candidate.landed or candidate.obstacle or candidate.changes_nothing:
            return None
        return replace(self._finished(candidate), saved=saved)

    def adopt(self) -> Build:
        head, saved = self._seen.fork_branch.proposal_tip, self._seen.state.proposal
        assert head
        if not self.has_work:
            return Build(self.range, self._method)
        candidate = self._method.adopt(self._inputs, head)
        if saved and saved.stops and self._cache.contains(head, saved.head):
            # A push on top is no review of the files that the bot resolved and it left alone.
            edited = self._cache.changes(saved.head, head)
            resolved = {path: stop for path, stop in saved.stops.items() if path not in edited}
            candidate = replace(candidate, stops={**resolved, **candidate.stops})
        sides = [self._seen.fork_branch.tip, self.range.target]
        marked = tuple(added_conflict_markers(self._cache, head, sides))
        return replace(self._finished(candidate), saved=saved, files_with_markers=marked)

    @cached_property
    def last_clean(self) -> str | None:
        """The newest commit that git syncs with no conflict, if the target is not one."""
        plain = replace(
            self.materials,
            merger=Merger(self._cache, self.materials.kept),
            committer=Committer(self._cache),
        )

        def probe(commit: str) -> Collection[str]:
            materials = replace(plain, target=commit)
            return self._method.conflicts(replace(self._inputs, materials=materials))

        conflicts = () if self._method.drops_own_commits else probe(self.range.target)
        return self._divergence.last_clean(conflicts, probe) if conflicts else None

    @cached_property
    def materials(self) -> Materials:
        connection, seen, target = self._connection, self._seen, self.range.target
        mirror, fork_branch = seen.mirror, seen.fork_branch
        globs, tracked = list(mirror.keep), tracked_path(fork_branch.name)
        # An upstream that is itself synced by squashing has a file of the same name.
        if self._method.tracks_upstream and tracked in tracked_commits(self._cache, target):
            globs.append(f"/{tracked}")
        # Upstream's own commit cannot hold a resolution, so that setting asks for none.
        resolves = (
            mirror.proposal == "merged" or mirror.resolvers or mirror.resolutions != "propose"
        )
        resolver = resolver_for(connection, fork_branch, target) if resolves else None
        source = inert(f"{connection.upstream.endpoint.owner}:{seen.upstream_branch}")
        merger = Merger(self._cache, keep_filter(globs), resolver)
        return Materials(
            self._cache, fork_branch, target, source, merger, committer_for(connection)
        )

    @cached_property
    def _divergence(self) -> Divergence:
        view = self._seen.fork_branch.view
        return Divergence(self._cache, view, self.range.target, self.range.work.own)

    @cached_property
    def _inputs(self) -> Inputs:
        mirror, rewrite = self._seen.mirror, self._seen.rewrite
        return Inputs(
            self.materials,
            self.range.work,
            proposes_upstream=mirror.proposal == "upstream",
            lost_upstream=rewrite.lost if rewrite and rewrite.is_at_hand else None,
        )

    @cached_property
    def _taken(self) -> tuple[TakenPatch, ...]:
        return taken_patches(self._divergence, self._seen.mirror.changelog.origin_labels)

    @cached_property
    def _settings(self) -> str:
        mirror = self._seen.mirror
        shaping = mirror.model_dump_json(include=_SHAPING_SETTINGS)
        # A runner may keep the key in another folder each time.
        key = PurePath(mirror.signing_key or "").name
        return digest(f"{self._method.shape} {mirror.resolutions == 'off'} {key} {shaping}")

    @property
    def _saved(self) -> SavedProposal | None:
        """The standing proposal, if it was built for this target and these settings."""
        saved, head = self._seen.state.proposal, self._seen.fork_branch.proposal_tip
        inputs = (head, self.range.target, self._settings)
        return saved if saved and (saved.head, saved.upstream, saved.settings) == inputs else None

    def _is_standing(self, candidate: Candidate) -> bool:
        if not (saved := self._saved):
            return False
        old, new = self._cache.commit(saved.head), self._cache.commit(candidate.commit)
        return (old.tree, old.parents, old.title) == (new.tree, new.parents, new.title)

    def _from_saved(self, saved: SavedProposal) -> Candidate | None:
        tip = self._seen.fork_branch.tip
        if not saved.landed or not self._cache.contains(tip, saved.onto):
            return None
        if tip != saved.onto or not self._is_sound(saved):
            carried = self._method.carry_over(self._inputs, saved.head)
            return carried and replace(carried, stops=saved.stops)
        return Candidate(
            saved.head,
            saved.landed,
            saved.style,
            stops=saved.stops,
            patches=saved.patches,
            dropped=saved.dropped,
            needs_a_push=saved.landed != saved.head and saved.style != "merge",
        )

    def _is_sound(self, saved: SavedProposal) -> bool:
        """Whether it lands what is checked, as the method would: whoever can push may write it."""
        head, method = self._cache.commit(saved.head), self._method
        is_checked = saved.landed == head.sha or (
            head.parents == (saved.landed,)
            and self._cache.commit(head.parents[0]).tree == head.tree
        )
        may_reset = method.replays or method.drops_own_commits
        is_on_tip = saved.style != "reset" and self._cache.contains(head.sha, saved.onto)
        return is_checked and (may_reset or is_on_tip)

    def _finished(self, candidate: Candidate) -> Build:
        seen, materials, tip = self._seen, self.materials, self._seen.fork_branch.tip
        is_left = bool(candidate.conflicts) and not seen.persons_proposal
        return Build(
            self.range,
            self._method,
            self._method.lands(self.range.work, persons_proposal=seen.persons_proposal),
            candidate,
            self._to_save(candidate),
            materials.title("Sync" if candidate.style == "squash" else "Merge"),
            materials.trailers,
            contains_tip=self._cache.contains(candidate.commit, tip),
            rewrites_branch=bool(
                candidate.landed and not self._cache.contains(candidate.landed, tip)
            ),
            taken=self._taken,
            last_clean=self.last_clean if is_left else None,
        )

    def _to_save(self, candidate: Candidate) -> SavedProposal | None:
        if candidate.commit == self.range.target:
            return None
        saved = SavedProposal(
            candidate.commit, self.range.target, self._seen.fork_branch.tip, self._settings
        )
        if not candidate.landed:
            return replace(saved, onto="")
        return replace(
            saved,
            style=candidate.style,
            landed=candidate.landed,
            stops=candidate.stops,
            dropped=candidate.dropped,
            patches=candidate.patches,
        )
