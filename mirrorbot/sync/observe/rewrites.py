"""Finds out whether upstream has rewritten its history."""

from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.ownership import fork_work
from mirrorbot.sync.observe.target import former_name
from mirrorbot.sync.stored.markers import Marker
from mirrorbot.sync.stored.provenance import tracked_commits, tracked_path


@dataclass(frozen=True)
class Rewrite:
    lost: str
    """A commit that upstream's branch had and no longer has."""
    only_a_copy: bool
    former_tips: tuple[str, ...]
    accepted: bool = False
    """An earlier run was allowed to propose the new history."""

    @property
    def is_at_hand(self) -> bool:
        """Whether the cache has the lost commit.

        False when only a tracked file names the lost commit, so that no ref can point at it.
        """
        return self.lost in self.former_tips


def find_rewrite(
    connection: Connection, fork_branch: ForkBranch, upstream_branch: str, tip: str
) -> Rewrite | None:
    cache, followed = connection.cache, fork_branch.markers.followed
    # A name that upstream no longer has is this branch's name before a rename.
    renamed = [sha for name, sha in followed.items() if name not in connection.upstream.branches]
    taken = followed.get(upstream_branch) or next(iter(renamed), None)
    former = tuple(cache.refs(former_name(upstream_branch)).values())
    if not taken and former:
        taken = next(iter(cache.merge_bases(fork_branch.view, former[0])), None)
    if not taken and not fork_branch.landing:
        taken = _tracked_commit(connection, fork_branch, tip)
    if taken and not cache.resolve(taken):
        return Rewrite(taken, only_a_copy=False, former_tips=former)
    lost = [
        commit
        for commit in (fork_branch.markers[Marker.LOST], taken)
        if commit and _is_lost(cache, commit, fork_branch.view, tip)
    ]
    if not lost:
        return None
    former = (*former, *lost)
    work = fork_work(
        cache, fork_branch.tip, fork_branch.view, [*former, tip], connection.mirror.keep
    )
    return Rewrite(lost[0], not work.count, former, accepted=taken not in lost)


def _is_lost(cache: Repository, commit: str, view: str, tip: str) -> bool:
    """Whether upstream has dropped the commit, and no person has brought its new history in."""
    return not cache.contains(tip, commit) and all(
        cache.contains(commit, base) for base in cache.merge_bases(view, tip)
    )


def _tracked_commit(connection: Connection, fork_branch: ForkBranch, tip: str) -> str | None:
    path = tracked_path(fork_branch.name)
    if path in tracked_commits(connection.cache, tip):
        return None  # The file is upstream's own, about its own upstream.
    return tracked_commits(connection.cache, fork_branch.tip).get(path)
