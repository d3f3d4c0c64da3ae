"""A repository of the user's, which is read and never changed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.process import GitError, require_recent_git
from mirrorbot.git.reader import GitReader
from mirrorbot.git.repository import Repository


class LocalRepository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._git = GitReader(folder)

    def commit(self, revision: str) -> str:
        # `:/text` would take a suffix for more of its text.
        found = (
            self._parse(revision)
            if revision.startswith(":/")
            else self._parse(f"{revision}^{{commit}}")
        )
        if not found.isalnum():
            raise UsageError(
                f"{revision!r} names no commit in {self.folder.absolute()}. Check its spelling, "
                "and fetch it if it is upstream's."
            )
        return found

    def ref_name(self, revision: str) -> str:
        """Its full name, such as refs/remotes/origin/main; empty if it is no ref."""
        return self._parse(revision, "--symbolic-full-name")

    @cached_property
    def refs(self) -> dict[str, str]:
        """The branches, remote-tracking branches and mirrorbot's own refs."""
        folders = ("refs/heads", "refs/remotes", "refs/mirrorbot")
        listed = self._git.text("for-each-ref", "--format=%(refname) %(objectname)", *folders)
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def setting(self, key: str) -> str:
        return self._git.text("config", "--get", key, may_be_empty=True).strip()

    @contextmanager
    def borrowed(self) -> Iterator[Repository]:
        """A scratch repository that reads these objects, and keeps new ones to itself."""
        require_recent_git()
        asked = ("--show-object-format", "--path-format=absolute", "--git-common-dir")
        kind, _, common = self._git.text("rev-parse", *asked).removesuffix("\n").partition("\n")
        with TemporaryDirectory(prefix="mirrorbot-") as folder:
            scratch = Repository(Path(folder))
            scratch.output("init", "--quiet", "--bare", "--template=", f"--object-format={kind}")
            Path(folder, "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
            if Path(common, "shallow").exists():
                shutil.copy(Path(common, "shallow"), folder)
            try:
                yield scratch
            except GitError as error:
                said = str(error).replace(f"the cache at {folder}", common).replace(folder, common)
                if any(Path(common).glob("objects/pack/*.promisor")):
                    said += " This is a partial clone, into which mirrorbot fetches nothing."
                    said += " Start the merge with git, which does, or use a full clone."
                raise MirrorbotError(said) from error

    def _parse(self, revision: str, *options: str) -> str:
        asked = ("--verify", "--quiet", *options, "--end-of-options", revision)
        return self._git.text("rev-parse", *asked, may_be_empty=True).strip()
