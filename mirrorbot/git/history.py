"""Reads commits, with their messages and files, from a streamed `git log`."""

import os
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from sys import intern
from typing import IO, NamedTuple

from mirrorbot.errors import UsageError
from mirrorbot.git.reader import GitReader, decode

_DIFF_OPTIONS = (
    "-z",
    "--no-renames",
    "--no-relative",
    "--ignore-submodules=none",
    f"-O{os.devnull}",
)
_LOG = (
    "log",
    "--format=%x00%H %P%n%an <%ae>%n%B",
    "--encoding=UTF-8",
    "--root",
    "--no-abbrev",
    "--no-show-signature",
    "--no-color",
    "--no-mailmap",
    "--no-notes",
    *_DIFF_OPTIONS,
)
# Each field ends in a NUL, none is empty, and the format opens each commit with one more.
_BETWEEN_COMMITS = b"\0\0"
_CHUNK_BYTES = 1 << 18


class LoggedCommit(NamedTuple):
    sha: str
    parents: list[str]
    author: str
    """`Name <address>`."""
    message: str
    files: dict[str, str]
    """Each path with its edit, which `git.edits` reads. Empty for a merge."""


class Span(NamedTuple):
    """A range as object ids: what `tips` reach and `known` do not."""

    tips: list[str]
    known: list[str]


class History:
    def __init__(self, repository: str | Path, env: Mapping[str, str] | None = None) -> None:
        self.git = GitReader(repository, env)

    def resolve(self, revisions: Sequence[str]) -> Span:
        for revision in revisions:
            if not revision or revision.startswith("-") or "\0" in revision:
                raise UsageError(f"{revision!r} is not a revision or a range, such as v1.0..main.")
        ids = self.git.text("rev-parse", "--revs-only", *revisions, "--").split()
        return Span(
            tips=[name for name in ids if not name.startswith("^")],
            known=[name[1:] for name in ids if name.startswith("^")],
        )

    @contextmanager
    def commits(self, span: Span) -> Iterator[Iterator[LoggedCommit]]:
        """Start git on the span's commits and files, and give them newest first while it walks."""
        with self._started(span, "--raw") as logged:
            yield map(self._unless_shallow, logged)

    def sample(self, tips: list[str], limit: int) -> AbstractContextManager[Iterator[LoggedCommit]]:
        """Start git on the latest ordinary commits, so that they are ready when they are wanted.

        A root is left out: it lists every file as new.
        """
        options = ("--raw", "--min-parents=1", "--no-merges", f"--max-count={limit}")
        return self._started(Span(tips, []), *options)

    def messages(self, span: Span, limit: int) -> Generator[LoggedCommit, None, None]:
        """The latest commits without their files, which is six times as fast."""
        return self._log(span, f"--max-count={limit}")

    def look_up(self, ids: Iterable[str]) -> Iterator[LoggedCommit]:
        """Those of these commits that exist here."""
        return self._log(Span(list(ids), []), "--ignore-missing", "--no-walk", "--raw")

    def tips_before(self, tips: Iterable[str], moment: datetime) -> list[str]:
        """Where each of these branches stood just before that moment."""
        options = ("-1", "--first-parent", f"--min-age={max(int(moment.timestamp()) - 1, 0)}")
        found = (self.git.text("rev-list", *options, tip, "--") for tip in tips)
        return [sha.strip() for sha in found if sha]

    def missing_from(self, revision: str, commits: Iterable[str]) -> set[str]:
        """Those of these commits that the revision does not reach."""
        wanted = set(commits)
        listed = self.git.text("rev-list", "--stdin", lines=[*wanted, f"^{revision}"])
        return wanted.intersection(listed.split())

    def own_paths(self, fork: str, upstream: Sequence[str]) -> set[str]:
        """The files that a fork has changed since it last had upstream's commits."""
        base = self.git.text("merge-base", fork, *upstream, may_be_empty=True).strip()
        if not base:
            raise UsageError(
                "The fork's revision shares no history with the range, so its own changes "
                "cannot be told. Check the revision; in a shallow clone, `git fetch --unshallow`."
            )
        listing = self.git.text("diff-tree", "-r", "--name-only", *_DIFF_OPTIONS, base, fork, "--")
        return set(listing.split("\0")[:-1])

    def renamed_authors(self, mailmap: str, authors: Collection[str]) -> dict[str, str]:
        """Those of these authors whom the `.mailmap` in that blob renames, with their new names."""
        arguments = ("-c", f"mailmap.blob={mailmap}", "check-mailmap", "--stdin")
        mapped = self.git.text(*arguments, lines=authors).split("\n")
        return {old: new for old, new in zip(authors, mapped, strict=False) if old != new}

    def last_tag(self) -> str | None:
        """The nearest tag that HEAD reaches, if there is one."""
        self.resolve(["HEAD"])
        described = self.git.text("describe", "--tags", "--long", "--always", "--abbrev=7")
        name = described.rsplit("-", 2)[0]
        # Git gives the name written inside an annotated tag, which need not be its ref's.
        listing = self.git.text("for-each-ref", "--format=%(refname:strip=2) %(tag)", "refs/tags")
        tags = [line.partition(" ") for line in listing.splitlines()]
        written = (ref for ref, _, inside in tags if (inside or ref) == name)
        return min(written, key=lambda ref: ref != name, default=None)

    def origin_url(self) -> str | None:
        url = self.git.text("config", "--local", "remote.origin.url", may_be_empty=True)
        return url.strip() or None

    def _unless_shallow(self, commit: LoggedCommit) -> LoggedCommit:
        if not commit.parents:
            header = self.git.text("cat-file", "commit", commit.sha).partition("\n\n")[0]
            if "\nparent " in header:
                raise UsageError(
                    f"This clone is shallow and the range runs past its oldest commit, "
                    f"{commit.sha[:10]}. Run `git fetch --unshallow`, or give a shorter range."
                )
        return commit

    def _log(self, span: Span, *options: str) -> Generator[LoggedCommit, None, None]:
        with self._started(span, *options) as logged:
            yield from logged

    @contextmanager
    def _started(self, span: Span, *options: str) -> Iterator[Iterator[LoggedCommit]]:
        if not span.tips:
            yield iter(())
            return
        revisions = [*span.tips, *(f"^{sha}" for sha in span.known)]
        request = (f"{revision}^{{commit}}" for revision in revisions)
        with self.git.stream((*_LOG, *options, "--stdin"), request) as output:
            yield _commits_in(output)


def _commits_in(output: IO[bytes]) -> Iterator[LoggedCommit]:
    pending = bytearray()
    while chunk := os.read(output.fileno(), _CHUNK_BYTES):
        searched = max(len(pending) - 1, 0)
        pending += chunk
        if (end := pending.rfind(_BETWEEN_COMMITS, searched)) > 0:
            yield from map(_parse, decode(pending[1:end]).split("\0\0"))
            del pending[: end + 1]
    if pending.endswith(b"\0"):  # Otherwise git has failed, and the stream will say why.
        yield _parse(decode(pending[1:-1]))


def _parse(record: str) -> LoggedCommit:
    header, _, listing = record.partition("\0\n")
    ids, author, message = header.split("\n", 2)
    sha, *parents = ids.split()
    files = {}
    if listing:
        fields = iter(listing.split("\0"))
        for edit in fields:
            files[intern(next(fields))] = edit
    return LoggedCommit(sha, parents, intern(author), message, files)
