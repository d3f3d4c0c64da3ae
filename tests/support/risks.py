"""A base, one upstream commit and one of the fork's, and the names at risk in their merge."""

from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.risks import names_at_risk
from tests.support.repos import Repo


@dataclass
class Sync:
    repo: Repo
    base: str
    fork: str
    upstream: str

    @classmethod
    def create(cls, folder, base, fork, *upstream_commits):
        repo = Repo.create(folder / "repo.git")
        start = tip = repo.commit("Start", base, parents=[])
        patched = repo.commit("Patch", fork, branch="fork", parents=[start])
        for number, files in enumerate(upstream_commits):
            tip = repo.commit(f"Change {number}", files, parents=[tip])
        return cls(repo, start, patched, tip)

    def merged_tree(self):
        merged = Repository(self.repo.path).attempt("merge-tree", self.fork, self.upstream)
        return merged.output.decode().split()[0]

    def at_risk(self, *, cache=None, tree=None):
        return names_at_risk(
            cache or Repository(self.repo.path),
            fork=self.fork,
            upstream=self.upstream,
            bases=[self.base],
            merged_tree=tree or self.merged_tree(),
        )


def marked_sync(folder, base, fork):
    """In `base`, a line that starts with `-` is one that upstream removes, and `+` adds."""

    def version(text, left_out):
        lines = text.splitlines(keepends=True)
        kept = [line[line[0] in "+-" :] for line in lines if line[0] != left_out]
        return "".join(kept) or None

    before = {path: version(text, "+") for path, text in base.items()}
    after = {path: version(text, "-") for path, text in base.items()}
    return Sync.create(folder, before, fork, after)
