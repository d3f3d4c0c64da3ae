"""Makes the commits that the bot publishes."""

from collections.abc import Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import Repository


@dataclass(frozen=True)
class Committer:
    cache: Repository

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        return self.cache.write_commit(tree, parents, message)

    def copy(self, original: str, tree: str, parent: str, trailer: str = "") -> str:
        """Copy a commit, with its author and message, onto another tree and parent."""
        return self.cache.copy_commit(original, tree, parent, trailer)
