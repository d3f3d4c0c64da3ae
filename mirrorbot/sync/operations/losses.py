"""Works out whose work an undo would lose, by comparing the branch with what a redo makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pathspec import GitIgnoreSpec

from mirrorbot.git.repository import BOT_EMAIL, Commit, Repository
from mirrorbot.merging.merger import Merge, Merger
from mirrorbot.sync.build.resolver import resolver_for
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch, Landing, merge_proposal
from mirrorbot.sync.observe.ownership import keep_filter
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.sync.stored.provenance import is_keeping_commit, is_tracked_path, view_of


@dataclass(frozen=True)
class Redo:
    """The last sync, as it would be made again from the branch's earlier tip."""

    connection: Connection
    fork_branch: ForkBranch
    landing: Landing
    before: str

    @property
    def cache(self) -> Repository:
        return self.connection.cache

    @cached_property
    def persons_proposal(self) -> str | None:
        """The proposal's tip, if it is a person's and holds what the last sync brought in."""
        landing, markers = self.landing, self.fork_branch.markers
        head = self.fork_branch.proposal_tip
        if not head or landing.upstream == landing.upstream_before:
            return None
        if head != markers[Marker.PUSHED]:
            known = [self.before, landing.upstream, *filter(None, [markers[Marker.PROPOSED]])]
            return head if self.cache.count(head, "--not", *known) else None
        # Landing a person's proposal marks it as the bot's, so only its content can tell.
        return head if not markers[Marker.PROPOSED] and self._peoples_commits(head) else None

    def lost_commits(self, backed_up: Sequence[str]) -> list[Commit]:
        """What undoing takes off the branch for good. `backed_up` are proposals that it names."""
        cache, after, theirs = self.cache, self.landing.after, self.persons_proposal

        def survives(commit: Commit) -> bool:
            if theirs and cache.contains(theirs, commit.sha):
                # The branch's own work may have been merged into the proposal too.
                return len(commit.parents) > 1 or cache.contains(commit.sha, self.landing.upstream)
            # Or it is the merge or the squash of such a proposal.
            heads = filter(None, [theirs, *backed_up]) if commit.sha == after else ()
            changed = cache.changes(self.before, commit.sha).keys()
            return any(changed.isdisjoint(self._unlike(commit, self._merge_of(h))) for h in heads)

        later = cache.commits(self.fork_branch.tip, f"^{after}")
        return later + [commit for commit in self._peoples_commits(after) if not survives(commit)]

    def _peoples_commits(self, tip: str) -> list[Commit]:
        """The commits up to `tip` with changes that the bot would not make again."""
        cache, upstream = self.cache, self.landing.upstream
        commits = cache.commits(tip, f"^{self.before}", f"^{upstream}")
        # The bot's own address is nobody else's, unlike a configured one. Going by it spares
        # the syncs that were made with flags, or with settings that have changed since.
        commits = [commit for commit in commits if commit.committer_email != BOT_EMAIL]
        if not commits:
            return []
        related = cache.merge_bases(self._view, upstream)
        tree = cache.commit(upstream).tree
        merged = self._merger.merge(self._view, upstream) if related else Merge(tree, {})
        stray, touched = self._unlike(cache.commit(tip), merged), cache.paths_by_commit(commits)
        return [
            commit
            for commit in commits
            if (paths := stray & touched[commit.sha]) and not self._is_routine(commit, paths)
        ]

    def _is_routine(self, commit: Commit, paths: set[str]) -> bool:
        """Whether, in these paths, it is a plain merge or a true copy of one of the patches."""
        cache, parents = self.cache, commit.parents
        if len(parents) == 2 and cache.merge_bases(*parents):
            merger = self._merger if parents[1] == self.landing.upstream else Merger(cache)
            ours = self._view if parents == (self.before, self.landing.upstream) else parents[0]
            return paths.isdisjoint(self._unlike(commit, merger.merge(ours, parents[1])))
        if len(parents) != 1:
            return False
        onto = cache.commit(parents[0]).tree
        return is_keeping_commit(commit) or any(
            paths.isdisjoint(self._unlike(commit, self._merger.cherry_pick(patch, onto)))
            for patch in self._patches
            if patch.identity == commit.identity
        )

    def _unlike(self, commit: Commit, merged: Merge) -> set[str]:
        """The paths in which the commit differs from the merge."""
        differing = {*self.cache.changes(merged.tree, commit.tree)}
        # A resolution that was learned from this very sync shows that a person made it.
        differing.update(
            path
            for path, stop in merged.stops.items()
            if stop.resolution and stop.resolution.learned_from in self._undone
        )
        rules = self.connection.mirror.resolvers
        # An undo runs no commands, so it trusts that a redo's would settle these files again.
        by_command = GitIgnoreSpec.from_lines(g for rule in rules if rule.run for g in rule.paths)
        return {
            path
            for path in differing
            if not is_tracked_path(path)
            and not (path in merged.conflicts and by_command.match_file(path))
        }

    def _merge_of(self, head: str) -> Merge:
        return merge_proposal(self.cache, self.before, self._view, head, self.landing.upstream)

    @cached_property
    def _undone(self) -> set[str]:
        return set(
            self.cache.shas(self.landing.after, f"^{self.before}", f"^{self.landing.upstream}")
        )

    @cached_property
    def _view(self) -> str:
        return view_of(self.cache, self.before, filter(None, [self.landing.upstream_before]))

    @cached_property
    def _patches(self) -> list[Commit]:
        return self.cache.commits("--no-merges", self.before, f"^{self.landing.upstream}")

    @cached_property
    def _merger(self) -> Merger:
        earlier = replace(self.fork_branch, tip=self.before, view=self._view, proposal_tip=None)
        resolver = resolver_for(self.connection, earlier, self.landing.upstream)
        return Merger(self.cache, keep_filter(self.connection.mirror.keep), resolver)
