"""The folder that `resolve` lays out, in which a person finishes a merge or a rebase."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.environment import isolated_environment
from mirrorbot.git.failures import gist
from mirrorbot.git.process import Finished, run_git
from mirrorbot.git.repository import BOT_EMAIL, BOT_NAME, Repository

_PICKS = ".git/mirrorbot-picks"
_PLAIN = [("core.attributesFile", os.devnull), ("core.hooksPath", os.devnull)]


class Workspace:
    """Its files are laid out without the user's git config, whose drivers would change them."""

    def __init__(self, folder: Path, cache: Repository) -> None:
        self.folder, self._cache = folder, cache
        self._env = isolated_environment([*_PLAIN, ("safe.directory", "*")])

    def create(self, branch: str, ours: str, theirs: str, remotes: Mapping[str, str]) -> None:
        """Make the repository, with objects of its own so that it outlives the cache."""
        self.folder.mkdir(parents=True, exist_ok=True)
        kind = self._cache.text("rev-parse", "--show-object-format")
        self._run("init", "--quiet", f"--object-format={kind}")
        self._fetch({"ours": ours, "theirs": theirs})
        for name, url in remotes.items():
            self._run("remote", "add", "--", name, url)
        self._run("checkout", "--quiet", "-b", branch, ours)
        known = run_git(self.folder, ["var", "GIT_COMMITTER_IDENT"])
        name, _, rest = os.fsdecode(known.output).partition(" <")
        self._env["GIT_COMMITTER_NAME"] = name or BOT_NAME
        self._env["GIT_COMMITTER_EMAIL"] = rest.partition(">")[0] or BOT_EMAIL

    def copy_history(self, namespace: str, branch: str, upstream: str) -> None:
        """Copy the fork's refs as a clone has them, for `resolve --here` to remember from."""
        self._cache.set_refs({"refs/resolve/upstream": upstream})
        refspecs = (
            f"{namespace}heads/*:refs/remotes/origin/*",
            f"{namespace}mirrorbot/backup/*:refs/mirrorbot/backup/*",
            "refs/resolve/upstream:refs/remotes/upstream/HEAD",
        )
        self._run("fetch", "--quiet", "--no-tags", str(self._cache.path), *refspecs)
        self._run("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{branch}")

    def start_merge(self, commit: str, message: str) -> None:
        """Only note the commit as merged. `show` brings the files."""
        self._run("merge", "--strategy=ours", "--no-ff", "--no-commit", "-m", message, commit)

    def start_rebase(self, onto: str, patches: Sequence[str], source: str) -> None:
        """Start a rebase of exactly these patches, which are in the history of `source`.

        Left to choose, git would also replay earlier syncs and what upstream took back.
        """
        self._fetch({"source": source})
        (self.folder / _PICKS).write_text("".join(f"pick {patch}\n" for patch in patches))
        self._env["GIT_SEQUENCE_EDITOR"] = f"mv {_PICKS}"
        finished = self._attempt("rebase", "--interactive", "--empty=drop", "--onto", onto, "HEAD")
        if finished.status and b"CONFLICT" not in finished.output:
            raise self._failure("rebase", finished)

    def show(self, tree: str, unmerged: Sequence[str]) -> None:
        """Put the cache's own merge in the work tree, with these entries unmerged in the index."""
        paths = {line.partition("\t")[2] for line in unmerged}
        versions = "".join(
            f"{line.split()[0]} blob {line.split()[1]}\t{at}\n"
            for at, line in enumerate(unmerged)
            if not line.startswith("160000")
        )
        # Git may have made a version up, as when it merged two bases.
        self._fetch(
            {
                "tree": tree,
                "versions": self._cache.text("mktree", stdin=versions.encode())
                if versions
                else tree,
            }
        )
        self._run("read-tree", "--reset", "-u", tree)
        self._run("update-ref", "AUTO_MERGE", tree)
        orders = [*(f"0 {'0' * len(tree)}\t{path}" for path in paths), *unmerged]
        if orders:
            self._run(
                "update-index", "-z", "--index-info", stdin=os.fsencode("\0".join(orders) + "\0")
            )

    def _fetch(self, objects: Mapping[str, str]) -> None:
        refs = {f"refs/resolve/{name}": each for name, each in objects.items()}
        self._cache.set_refs(refs)
        self._run(
            "fetch", "--quiet", "--no-tags", str(self._cache.path), *(f"{r}:{r}" for r in refs)
        )
        self._cache.set_refs(dict.fromkeys(refs))

    def _run(self, *arguments: str, stdin: bytes = b"") -> None:
        if (finished := self._attempt(*arguments, stdin=stdin)).status:
            raise self._failure(arguments[0], finished)

    def _attempt(self, *arguments: str, stdin: bytes = b"") -> Finished:
        return run_git(self.folder, arguments, stdin=stdin, env=self._env)

    def _failure(self, command: str, finished: Finished) -> MirrorbotError:
        return MirrorbotError(f"git {command} failed in {self.folder} ({gist(finished.errors)}).")
