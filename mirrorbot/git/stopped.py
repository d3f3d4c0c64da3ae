"""A checkout in which a merge, a rebase or a cherry-pick has stopped at conflicts."""

import os
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.failures import gist
from mirrorbot.git.process import Finished, require_recent_git, run_git
from mirrorbot.git.repository import TreeEntry

if TYPE_CHECKING:
    from git import Repo

Operation = Literal["merge", "rebase", "cherry-pick"]

SUGGESTED = ".suggested"
_HEADS: dict[str, Operation] = {
    "MERGE_HEAD": "merge",
    "REBASE_HEAD": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
}


class StoppedCheckout:
    """Reads and stages the unmerged files of someone's checkout.

    Git runs here with the user's own config, whose line endings and filters apply.
    """

    def __init__(self, folder: Path) -> None:
        self._repo = _open(folder)
        self.root = Path(self._repo.working_dir)

    def operation(self) -> tuple[Operation, str]:
        """What is in progress, and the commit that it merges or picks."""
        state = Path(self._repo.git_dir)
        for name, operation in _HEADS.items():
            # Git can leave REBASE_HEAD behind when a rebase has ended.
            if operation == "rebase" and not any(state.glob("rebase-*")):
                continue
            if commit := self._attempt("rev-parse", "--verify", "--quiet", name).output.strip():
                if operation == "merge" and len((state / name).read_text().split()) > 1:
                    raise UsageError("This merges several commits at once; merge them one by one.")
                return operation, commit.decode()
        # `git merge --squash` names what it merges only in the message that it prepares.
        if (message := state / "SQUASH_MSG").exists() and (
            squashed := re.search(rb"(?m)^commit ([0-9a-f]{40,64})", message.read_bytes())
        ):
            return "merge", squashed[1].decode()
        if self.unmerged():
            raise UsageError(
                "Files are unmerged, but git has not noted which commit they come from, as after "
                "`cherry-pick --no-commit` or `stash pop`. Use a plain merge or cherry-pick."
            )
        raise UsageError(
            f"No merge, rebase or cherry-pick is in progress in {self.root}. Start one, or see "
            "what it would do with `mirrorbot preview`."
        )

    def rebase_target(self) -> str | None:
        notes = Path(self._repo.git_dir).glob("rebase-*/onto")
        return next((note.read_text().strip() for note in notes), None)

    def unmerged(self) -> list[str]:
        """The index's unmerged entries. GitPython's own reader fails on a version 4 index."""
        return os.fsdecode(self._run("ls-files", "--unmerged", "-z")).split("\0")[:-1]

    def current(self, path: str) -> bytes | None:
        """The file as it stands in the work tree; for a link, where it points."""
        file = self.root / path
        if file.is_symlink():
            return os.fsencode(file.readlink())
        return file.read_bytes() if file.is_file() else None

    def as_git_left_it(self, path: str) -> bytes | None:
        finished = self._attempt("cat-file", "--filters", f"AUTO_MERGE:{path}")
        return None if finished.status else finished.output

    def add_blob(self, content: bytes) -> str:
        return self._run("hash-object", "-w", "--stdin", stdin=content).decode().strip()

    def stage(self, entries: Mapping[str, TreeEntry | None]) -> None:
        """Put these in the index and the work tree. `git checkout --merge PATH` takes one back."""
        for path, entry in entries.items():
            if entry:
                self._run("update-index", "--add", "--cacheinfo", entry.mode, entry.object_id, path)
                self._run("checkout-index", "--force", "--index", "--", path)
            else:
                self._run("rm", "--force", "--quiet", "--", path)

    def write_beside(self, path: str, content: bytes) -> str:
        """Write a suggestion under a name that is free, and that `git add --all` skips."""
        content = self._run("cat-file", "--filters", f"--path={path}", self.add_blob(content))
        names = (f"{path}{SUGGESTED}{number if number > 1 else ''}" for number in count(1))
        name = next(
            n for n in names if self.current(n) == content or not os.path.lexists(self.root / n)
        )
        exclude = Path(self._repo.common_dir, "info", "exclude")
        pattern = os.fsencode("/" + re.sub(r"[*?\[\\\s]", "?", name) + "\n")
        if pattern not in (exclude.read_bytes() if exclude.exists() else b""):
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(b"\n" + pattern)
        if not os.path.lexists(self.root / name):
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content)
        return name

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        if (finished := self._attempt(*arguments, stdin=stdin)).status:
            said = gist(finished.errors)
            raise MirrorbotError(f"git {arguments[0]} failed in {self.root} ({said}).")
        return finished.output

    def _attempt(self, *arguments: str, stdin: bytes = b"") -> Finished:
        return run_git(self.root, ["--literal-pathspecs", *arguments], stdin=stdin)


def _open(folder: Path) -> "Repo":
    require_recent_git()
    from git import InvalidGitRepositoryError, Repo

    try:
        repo = Repo(folder, search_parent_directories=True, expand_vars=False)
    except InvalidGitRepositoryError:
        raise UsageError(f"{folder.absolute()} is not in a git checkout.") from None
    if repo.bare:
        raise UsageError(f"{repo.git_dir} is a bare repository; `mirrorbot preview` works there.")
    return repo
