"""Tells the fork's refs from upstream's in a clone, where no settings say which is which."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from mirrorbot.git.local import LocalRepository
from mirrorbot.git.repository import Repository
from mirrorbot.merging.memory.sources import ForkHistory
from mirrorbot.sync.stored.markers import BACKUP_PREFIX, PROPOSAL_PREFIX, marked_branch

_REMOTES = "refs/remotes/"


@dataclass(frozen=True)
class Clone:
    """Sorts a clone's refs into the fork's and upstream's.

    The fork is its own branches and one remote's. Other remotes may be other forks.
    """

    local: LocalRepository
    fork_revision: str = "HEAD"
    upstream_revision: str | None = None

    def history(self, fork: Iterable[str], upstream: Iterable[str]) -> ForkHistory:
        """The tips from which the fork's history is read.

        `fork` are commits whose history counts as landed; `upstream` are upstream's.
        """
        branches, refs = self._branches, self.local.refs
        synced = {*self._default_branches, *map(marked_branch, refs)}
        return ForkHistory(
            synced=[*fork, *(tip for name, tip in branches if name in synced)],
            upstream=[*upstream, *self.upstream_tips],
            others=[tip for _, tip in branches],
            proposals=[tip for name, tip in branches if name.startswith(PROPOSAL_PREFIX)],
            backups=[tip for name, tip in refs.items() if name.startswith(BACKUP_PREFIX)],
        )

    @cached_property
    def upstream_tips(self) -> list[str]:
        named = self.upstream_revision and _remote_of(self.local.ref_name(self.upstream_revision))
        remotes = {"upstream", named} - {self._fork_remote}
        return [
            tip for name, tip in self.local.refs.items() if _remote_of(name) in remotes - {None}
        ]

    def is_upstreams(self, cache: Repository, commit: str) -> bool:
        return bool(self.upstream_tips) and _reach(cache, self.upstream_tips, commit)

    def has_landed(self, cache: Repository, commit: str) -> bool:
        """Whether the fork's default branch has it."""
        tips = [tip for name, tip in self._branches if name in self._default_branches]
        return _reach(cache, tips, commit)

    @cached_property
    def _fork_remote(self) -> str:
        name = self.local.ref_name(self.fork_revision)
        tracked = self.local.setting(f"branch.{name.removeprefix('refs/heads/')}.remote")
        remote = _remote_of(name) or tracked
        return remote if remote not in ("", ".", "upstream") else "origin"

    @cached_property
    def _branches(self) -> list[tuple[str, str]]:
        return [
            (name.removeprefix(prefix), tip)
            for prefix in ("refs/heads/", f"{_REMOTES}{self._fork_remote}/")
            for name, tip in self.local.refs.items()
            if name.startswith(prefix)
        ]

    @cached_property
    def _default_branches(self) -> set[str]:
        if self.local.setting("core.bare") == "true":
            return {self.local.ref_name("HEAD").removeprefix("refs/heads/")}
        remote = f"{_REMOTES}{self._fork_remote}/"
        named = self.local.ref_name(f"{remote}HEAD")
        return {named.removeprefix(remote)} if named else {"main", "master"}


def _remote_of(ref: str) -> str | None:
    return ref.split("/")[2] if ref.startswith(_REMOTES) else None


def _reach(cache: Repository, tips: Iterable[str], commit: str) -> bool:
    return not cache.shas("--max-count=1", commit, "--not", *tips)
