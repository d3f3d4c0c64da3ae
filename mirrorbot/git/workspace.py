"""The one work tree that mirrorbot makes: a folder in which a person resolves a conflict."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import gist
from mirrorbot.git.process import Finished, run_git
from mirrorbot.git.repository import BOT_EMAIL, BOT_NAME, Repository

_PICKS = ".git/mirrorbot-picks"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._env = {"GIT_LFS_SKIP_SMUDGE": "1"}

    def create(
        self, cache: Repository, branch: str, ours: str, theirs: str, remotes: Mapping[str, str]
    ) -> None:
        """It gets its own objects, so that it outlives the cache."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._run("init", "--quiet")
        cache.set_refs({"refs/resolve/ours": ours, "refs/resolve/theirs": theirs})
        self._run("fetch", "--quiet", "--no-tags", str(cache.path), "refs/resolve/*:refs/resolve/*")
        for name, url in remotes.items():
            self._run("remote", "add", "--", name, url)
        self._run("checkout", "--quiet", "-b", branch, ours)
        if self._attempt("var", "GIT_COMMITTER_IDENT").status:
            self._env |= {"GIT_COMMITTER_NAME": BOT_NAME, "GIT_COMMITTER_EMAIL": BOT_EMAIL}

    def start_merge(self, commit: str, message: str) -> None:
        self._stop_at_conflict("merge", "--no-ff", "--no-commit", "-m", message, commit)

    def start_rebase(self, onto: str, patches: Sequence[str]) -> None:
        """Left to choose, git would also replay earlier syncs and what upstream took back."""
        (self.folder / _PICKS).write_text("".join(f"pick {patch}\n" for patch in patches))
        self._env["GIT_SEQUENCE_EDITOR"] = f"mv {_PICKS}"
        self._stop_at_conflict("rebase", "--interactive", "--empty=drop", "--onto", onto, "HEAD")

    def _stop_at_conflict(self, *arguments: str) -> None:
        finished = self._attempt(*arguments)
        if finished.status and b"CONFLICT" not in finished.output:
            raise self._failure(arguments[0], finished)

    def _run(self, *arguments: str) -> None:
        if (finished := self._attempt(*arguments)).status:
            raise self._failure(arguments[0], finished)

    def _attempt(self, *arguments: str) -> Finished:
        return run_git(self.folder, arguments, env=self._env)

    def _failure(self, command: str, finished: Finished) -> MirrorbotError:
        return MirrorbotError(f"git {command} failed in {self.folder} ({gist(finished.errors)}).")
