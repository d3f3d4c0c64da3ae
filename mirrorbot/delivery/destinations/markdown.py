"""Markdown on this machine: a file that people also edit, a folder of them, or standard output."""

import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mirrorbot.delivery.destinations.base import Destination, PostFailed
from mirrorbot.delivery.destinations.repository import MarkdownInRepository
from mirrorbot.delivery.entries import Entry, marked, marker, with_entry
from mirrorbot.settings.model import Digest
from mirrorbot.store.records import Post
from mirrorbot.sync.context import SyncContext


def markdown_destination(digest: Digest, context: SyncContext) -> Destination:
    if digest.repository:
        return MarkdownInRepository(digest, context)
    return (StandardOutput if digest.markdown in ("-", None) else MarkdownFile)(digest, context)


class MarkdownFile(Destination):
    format = "markdown"

    def send(self, part: Entry, post: Post) -> None:
        add_entry(Path(self.digest.markdown or ""), post.key, part)

    def read_back(self) -> bytes:
        return _read_if_possible(Path(self.digest.markdown or ""))


class MarkdownFolder(Destination):
    format = "markdown"

    def send(self, part: Entry, post: Post) -> None:
        add_entry(self._folder / f"{part['date']}.md", post.key, part)

    def read_back(self) -> bytes:
        newest_first = sorted(self._folder.glob("????-??-??.md"), reverse=True)
        return b"\n".join(map(_read_if_possible, newest_first))

    @property
    def _folder(self) -> Path:
        return Path(self.digest.markdown_folder or "")


class StandardOutput(Destination):
    format = "markdown"
    printed = True

    def send(self, part: Entry, post: Post) -> None:
        try:
            sys.stdout.write(part["text"])
            sys.stdout.flush()
        except (OSError, UnicodeError) as error:
            raise PostFailed(f"Cannot write to standard output: {error}") from error


def add_entry(path: Path, key: str, entry: Entry) -> None:
    """Put the entry above the others, unless an attempt that was cut short already has."""
    try:
        file = Path(os.path.realpath(path))
        file.parent.mkdir(parents=True, exist_ok=True)
        with _locked(file.parent) as folder:
            old = _read(file)
            if marker(key) not in old:
                _replace(file, with_entry(old, marked(key, entry)))
                os.fsync(folder)
    except OSError as error:
        raise PostFailed(f"Cannot write {path}: {error.strerror}.") from error


def _read_if_possible(file: Path) -> bytes:
    """Read the file, or nothing if that fails: writing it then fails too, and says why."""
    with suppress(OSError, PostFailed):
        return _read(file)
    return b""


def _read(file: Path) -> bytes:
    if not file.exists():
        return b""
    if not file.is_file():
        raise PostFailed(f"{file} is not a file; see markdown_folder and `markdown: '-'`.")
    if b"\0" in (content := file.read_bytes()):
        raise PostFailed(f"{file} is UTF-16 or binary; save it as UTF-8.")
    return content


def _replace(file: Path, content: bytes) -> None:
    # The folder is locked, so one name will do, and a crash leaves at most this file.
    draft = file.with_name(f".{file.name}.mirrorbot")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as output:
            if file.exists():
                old = file.stat()
                with suppress(PermissionError):
                    os.fchown(output.fileno(), old.st_uid, old.st_gid)
                os.fchmod(output.fileno(), stat.S_IMODE(old.st_mode))
            output.write(content)
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """Lock the folder of a Markdown file.

    Two destinations may share a file, which is replaced and so cannot hold the lock itself.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)
