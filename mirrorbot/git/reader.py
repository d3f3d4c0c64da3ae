"""Runs the git commands that read a repository, whatever the user's git config says.

None of them fetches, even in a partial clone. Git is started directly because importing GitPython
takes as long as reading a thousand commits.
"""

import fcntl
import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.environment import foreign_variables

_FIXED_CONFIG = (
    *("-c", "safe.bareRepository=all"),
    *("-c", "core.useReplaceRefs=true"),
    *("-c", "mailmap.file="),
    # A third of git's default, which is no faster.
    *("-c", "core.deltaBaseCacheLimit=32m"),
)
_FIXED_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_FLUSH": "0",
    "GIT_NO_LAZY_FETCH": "1",
    # Git before 2.39.4 does not know the variable above.
    "GIT_ALLOW_PROTOCOL": "none",
}
_PIPE_BYTES = 1 << 20


class GitReader:
    def __init__(self, repository: str | Path, env: Mapping[str, str] | None = None) -> None:
        self.path = Path(repository)
        foreign = foreign_variables()
        inherited = {name: value for name, value in os.environ.items() if name not in foreign}
        self._env = {**inherited, **(env or {}), **_FIXED_ENVIRONMENT}

    def text(self, *arguments: str, lines: Iterable[str] = (), may_be_empty: bool = False) -> str:
        with self.stream(arguments, lines, may_be_empty=may_be_empty) as output:
            return decode(output.read())

    @contextmanager
    def stream(
        self, arguments: Sequence[str], lines: Iterable[str] = (), *, may_be_empty: bool = False
    ) -> Iterator[IO[bytes]]:
        """Start git with `lines` as its input, and give its output while it is still working.

        `may_be_empty` allows exit status 1, by which some commands say that they found nothing.
        """
        with TemporaryFile() as request, TemporaryFile() as complaints:
            request.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
            request.seek(0)
            try:
                git = subprocess.Popen(
                    ["git", "-C", self.path, *_FIXED_CONFIG, *arguments],
                    env=self._env,
                    stdin=request,
                    stdout=subprocess.PIPE,
                    stderr=complaints,
                    start_new_session=True,  # Ctrl-C lets a service finish the work under way.
                )
            except FileNotFoundError:
                raise MirrorbotError("git is not on PATH. Install git 2.39 or later.") from None
            with git:
                assert git.stdout
                # Git and the parser each have slow stretches, which a roomy pipe evens out.
                with suppress(AttributeError, OSError):  # Only Linux allows it, within a quota.
                    fcntl.fcntl(git.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                try:
                    yield git.stdout
                except BaseException:
                    git.kill()
                    raise
            if git.returncode and not (may_be_empty and git.returncode == 1):
                complaints.seek(0)
                raise self._explain(decode(complaints.read()).strip())

    def _explain(self, complaint: str) -> MirrorbotError:
        if "a git repository" in complaint or "cannot change to" in complaint:
            return UsageError(f"{self.path.absolute()} is not in a git repository.")
        if "dereferences to" in complaint:
            return UsageError("The range names a file or a tree. Give commits, branches or tags.")
        if "bad revision 'HEAD'" in complaint:
            return UsageError("HEAD names no commit in this repository. Name a branch or a range.")
        last_line = complaint.rpartition("\n")[2].removeprefix("fatal: ")
        if any(sign in complaint for sign in ("bad revision", "bad object", "Invalid", "upstream")):
            return UsageError(
                f"Git cannot find that revision or range ({last_line}). Check its spelling, and "
                "fetch the branches and tags that it names."
            )
        if "promisor remote" in complaint:
            return UsageError(
                f"{self.path} is a partial clone that lacks its commits' folders, and mirrorbot "
                "never fetches into it. Run `git fetch --refetch --filter=blob:none` there."
            )
        return MirrorbotError(f"Git could not read {self.path}: {complaint}")


def decode(output: bytes | bytearray) -> str:
    # Unlike "replace", this keeps two odd file names apart.
    return output.decode(errors="backslashreplace")
