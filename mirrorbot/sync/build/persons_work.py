"""Compares a person's rebase or merge with the fork, which may have moved meanwhile."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from mirrorbot.git.repository import Commit, Repository
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.stack.content import lacks
from mirrorbot.sync.stack.lines import ChangedLines, Line, lines_by_commit, patch_ids
from mirrorbot.sync.stored.markers import Marker


@dataclass(frozen=True)
class PersonsStack:
    cache: Repository
    fork_branch: ForkBranch
    target: str
    head: str

    @property
    def tree(self) -> str:
        return self.cache.commit(self.head).tree

    def copies_of(self, patches: Sequence[Commit]) -> dict[str, str]:
        """Each patch's copy. A commit stands for one patch, and not for one amended since."""
        ids = patch_ids(self.cache, [commit.sha for commit in (*patches, *self._commits)])
        copies, unused = {}, list(self._commits)
        for exactly in (True, False):
            # Of a patch that was picked twice, the later copy is the live one.
            for patch in (patch for patch in reversed(patches) if patch.sha not in copies):
                for copy in (commit for commit in unused if commit.identity == patch.identity):
                    is_same = ids.get(copy.sha) == ids.get(patch.sha)
                    if is_same if exactly else self._adapts(copy, patch):
                        copies[patch.sha] = copy.sha
                        unused.remove(copy)
                        break
        return copies

    def was_shown(self, patch: Commit) -> bool:
        """Whether the fork had this very commit when the bot made its proposal."""
        then = self.fork_branch.markers[Marker.ONTO]
        return bool(then and self.cache.contains(then, patch.sha))

    def revived(self, commits: Sequence[Commit], live: Sequence[Commit]) -> Commit | None:
        """A commit that the fork has reverted or removed, and that the stack would bring back."""
        wanted, copied = {c.identity for c in live}, {c.identity for c in self._commits}
        now = self.cache.commit(self.fork_branch.tip).tree
        for commit in (*commits, *self._replaced):
            if commit.identity in copied - wanted and lacks(self.cache, now, commit):
                copy = next(each for each in self._commits if each.identity == commit.identity)
                if not lacks(self.cache, self.tree, copy):
                    return commit
        return None

    def _adapts(self, copy: Commit, patch: Commit) -> bool:
        """Whether a copy with other lines was made from the patch as it is now."""
        if copy.time < patch.time:
            return False
        earlier = [each for each in self._replaced if each.identity == patch.identity]
        # A rebase that began before an amendment ends with later dates, so lines have to tell.
        lines = lines_by_commit(self.cache, [copy, patch, *earlier])
        return all(_has_amendment(lines[copy.sha], lines[c.sha], lines[patch.sha]) for c in earlier)

    @cached_property
    def _commits(self) -> list[Commit]:
        """Newest first."""
        return self.cache.commits(self.head, f"^{self.target}")

    @cached_property
    def _replaced(self) -> list[Commit]:
        return _taken_off(self.cache, self.fork_branch, self.target)


def revived_by_merge(
    cache: Repository, fork_branch: ForkBranch, target: str, head: str, merged: str
) -> Commit | None:
    """A commit that was force-pushed off the branch, and that the tree `merged` has again."""
    for commit in _taken_off(cache, fork_branch, target):
        is_gone = all(lacks(cache, cache.commit(c).tree, commit) for c in (fork_branch.tip, target))
        if is_gone and cache.contains(head, commit.sha) and not lacks(cache, merged, commit):
            return commit
    return None


def _taken_off(cache: Repository, fork_branch: ForkBranch, target: str) -> list[Commit]:
    """The commits that a force-push has taken off the branch since the bot made its proposal."""
    then = fork_branch.markers[Marker.ONTO]
    if not then or then == fork_branch.tip:
        return []
    return cache.commits("--no-merges", then, "--not", fork_branch.tip, target)


def _has_amendment(copy: ChangedLines, old: ChangedLines, new: ChangedLines) -> bool:
    """Whether the copy has the lines that an amendment added to a patch, and none that it cut."""

    def texts(lines: Iterable[Line]) -> set[bytes]:
        return {text for _, text in lines}  # Upstream may have renamed the file.

    gained, cut = texts(new.touched - old.touched), texts(old.touched) - texts(new.touched)
    return gained <= texts(copy.touched) and cut.isdisjoint(texts(copy.touched))
