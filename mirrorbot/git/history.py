"""Reads history from a streamed `git log`, whatever the user's git config says.

No blob is ever read, so a blobless clone works offline. Git is started directly because
importing GitPython takes as long as reading a thousand commits.
"""

import fcntl
import os
import subprocess
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.remote import REPOSITORY_VARIABLES

_DIFF_OPTIONS = (
    "-z",
    "--no-renames",
    "--no-relative",
    "--ignore-submodules=none",
    f"-O{os.devnull}",
)
_LOG = (
    "log",
    "--format=%x00%H %P%n%an%n%B",
    "--encoding=UTF-8",
    "--root",
    "--no-show-signature",
    "--no-color",
    "--no-mailmap",
    "--no-notes",
    *_DIFF_OPTIONS,
)
# Each field ends in a NUL, none is empty, and the format opens each commit with one more.
_BETWEEN_COMMITS = b"\0\0"
_CHUNK_BYTES = 1 << 16
_PIPE_BYTES = 1 << 20


class LoggedCommit(NamedTuple):
    sha: str
    parents: list[str]
    author: str
    message: str
    files: dict[str, str]
    """Each path, with git's letter for what happened to it. Empty for a merge."""


class Span(NamedTuple):
    """A range as object ids: what `tips` reach and `known` do not."""

    tips: list[str]
    known: list[str]


class History:
    def __init__(self, repository: str | Path, env: Mapping[str, str] | None = None) -> None:
        self.path = Path(repository)
        merged = {**os.environ, **(env or {}), "LC_ALL": "C", "GIT_FLUSH": "0"}
        self._env = {name: merged[name] for name in merged if name not in REPOSITORY_VARIABLES}

    def resolve(self, revisions: Sequence[str]) -> Span:
        for revision in revisions:
            if not revision or revision.startswith("-") or "\0" in revision:
                raise UsageError(f"{revision!r} is not a revision or a range, such as v1.0..main.")
        ids = self._run("rev-parse", "--revs-only", *revisions, "--").split()
        return Span(
            tips=[name for name in ids if not name.startswith("^")],
            known=[name[1:] for name in ids if name.startswith("^")],
        )

    def commits(self, span: Span) -> Iterator[LoggedCommit]:
        """Every commit of the span with its files, newest first, while git is still walking."""
        for commit in self._log(span, "--name-status"):
            if not commit.parents and "\nparent " in self._header(commit.sha):
                raise UsageError(
                    f"This clone is shallow and the range runs past its oldest commit, "
                    f"{commit.sha[:10]}. Run `git fetch --unshallow`, or give a shorter range."
                )
            yield commit

    def sample(self, tips: list[str], limit: int) -> Iterator[LoggedCommit]:
        """The latest ordinary commits. A root is left out: it lists every file as new."""
        options = ("--name-status", "--min-parents=1", "--no-merges", f"--max-count={limit}")
        return self._log(Span(tips, []), *options)

    def messages(self, span: Span, limit: int) -> Generator[LoggedCommit, None, None]:
        """The latest commits without their files, which is six times as fast."""
        return self._log(span, f"--max-count={limit}")

    def look_up(self, ids: Iterable[str]) -> Iterator[LoggedCommit]:
        """Those of these commits that exist here. A partial clone does not fetch the others."""
        options = ("--ignore-missing", "--no-walk", "--name-status")
        return self._log(Span(list(ids), []), *options, GIT_NO_LAZY_FETCH="1")

    def tips_before(self, tips: Iterable[str], moment: datetime) -> list[str]:
        """Where each of these branches stood just before that moment."""
        before = f"--min-age={max(int(moment.timestamp()) - 1, 0)}"
        found = (self._run("rev-list", "-1", "--first-parent", before, tip, "--") for tip in tips)
        return [sha.strip() for sha in found if sha]

    def missing_from(self, revision: str, commits: Iterable[str]) -> set[str]:
        """Those of these commits that the revision does not reach."""
        wanted = set(commits)
        return wanted.intersection(self._run("rev-list", *wanted, f"^{revision}", "--").split())

    def own_paths(self, fork: str, upstream: Sequence[str]) -> set[str]:
        """The files that a fork has changed since it last had upstream's commits."""
        base = self._run("merge-base", fork, *upstream, may_find_nothing=True).strip()
        if not base:
            raise UsageError(
                "The fork's revision shares no history with the range, so its own changes "
                "cannot be told. Check the revision; in a shallow clone, `git fetch --unshallow`."
            )
        listing = self._run("diff-tree", "-r", "--name-only", *_DIFF_OPTIONS, base, fork, "--")
        return set(listing.split("\0")[:-1])

    def last_tag(self) -> str | None:
        """The nearest tag that HEAD reaches, if there is one."""
        self.resolve(["HEAD"])
        name = self._run("describe", "--tags", "--abbrev=0", "--always").strip()
        is_tag = self._run("show-ref", "--tags", "--", name, may_find_nothing=True)
        return name if is_tag else None

    def origin_url(self) -> str | None:
        return self._run("config", "remote.origin.url", may_find_nothing=True).strip() or None

    def _header(self, sha: str) -> str:
        return self._run("cat-file", "commit", sha).partition("\n\n")[0]

    def _log(self, span: Span, *options: str, **env: str) -> Generator[LoggedCommit, None, None]:
        if not span.tips:
            return
        revisions = [*span.tips, *(f"^{sha}" for sha in span.known)]
        request = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
        pending = bytearray()
        for chunk in self._stream((*_LOG, *options, "--stdin"), request, env):
            searched = max(len(pending) - 1, 0)
            pending += chunk
            if (end := pending.rfind(_BETWEEN_COMMITS, searched)) > 0:
                yield from map(_parse, _decode(pending[1:end]).split("\0\0"))
                del pending[: end + 1]
        if pending:
            yield _parse(_decode(pending[1:-1]))

    def _run(self, *arguments: str, may_find_nothing: bool = False) -> str:
        return _decode(b"".join(self._stream(arguments, "", {}, may_find_nothing)))

    def _stream(
        self,
        arguments: Sequence[str],
        request: str,
        env: Mapping[str, str],
        may_find_nothing: bool = False,
    ) -> Iterator[bytes]:
        with TemporaryFile() as complaints:
            try:
                git = subprocess.Popen(
                    ["git", "-C", self.path, *arguments],
                    env={**self._env, **env},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=complaints,
                )
            except FileNotFoundError:
                raise MirrorbotError("git is not on PATH. Install git 2.39 or later.") from None
            with git:
                assert git.stdin
                assert git.stdout
                # Git and the parser each have slow stretches, which a roomy pipe evens out.
                with suppress(AttributeError, OSError):  # Only Linux allows it, within a quota.
                    fcntl.fcntl(git.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                with suppress(BrokenPipeError), git.stdin:  # Git has failed, and says why below.
                    git.stdin.write(request.encode())
                while chunk := os.read(git.stdout.fileno(), _CHUNK_BYTES):
                    yield chunk
            if git.returncode and not (may_find_nothing and git.returncode == 1):
                complaints.seek(0)
                raise self._explain(_decode(complaints.read()).strip())

    def _explain(self, complaint: str) -> MirrorbotError:
        if "not a git repository" in complaint or "cannot change to" in complaint:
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
        return MirrorbotError(f"Git could not read {self.path}: {complaint}")


def _decode(output: bytes | bytearray) -> str:
    # Unlike "replace", this keeps two odd file names apart.
    return output.decode(errors="backslashreplace")


def _parse(record: str) -> LoggedCommit:
    header, _, listing = record.partition("\0\n")
    ids, author, message = header.split("\n", 2)
    sha, *parents = ids.split()
    fields = listing.split("\0")
    files = dict(zip(map(sys.intern, fields[1::2]), fields[::2], strict=False))
    return LoggedCommit(sha, parents, author, message, files)
