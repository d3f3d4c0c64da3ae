"""Markdown files that people also edit.

The markers are a stored format: later releases must find entries that this one wrote.
"""

import codecs
import fcntl
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mirrorbot.delivery.destinations.failure import PostFailed

Entry = Mapping[str, Any]

_ENTRY_MARKER = "<!-- mirrorbot:digest {} -->"
# An entry whose marker someone has deleted is still known by its heading.
_FIRST_ENTRY = re.compile(rb"^(<!-- mirrorbot:digest |## .* digest, \d{4}-\d\d-\d\d)", re.M)
_CODE_BLOCK_OR_SECTION = re.compile(rb"^(?:(```|~~~).*?^\1|(?P<section>## ))", re.M | re.S)


def add_entry(path: Path, key: str, entry: Entry) -> None:
    """Put the entry above the others, unless an attempt that was cut short already has."""
    with _explained(path):
        file = Path(os.path.realpath(path))
        file.parent.mkdir(parents=True, exist_ok=True)
        with _locked(file.parent) as folder:
            old = _read(file)
            if _marker(key) not in old:
                _replace(file, with_entry(old, _marked(key, entry)))
                os.fsync(folder)


def job_summary_file() -> Path:
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        raise PostFailed("GITHUB_STEP_SUMMARY is not set; job_summary works only in Actions.")
    return Path(name)


def append_to_job_summary(key: str, entry: Entry) -> None:
    path = job_summary_file()
    with _explained(path), path.open("a+b") as file:
        file.seek(0)
        if _marker(key) not in file.read():
            file.write(b"\n" + _marker(key) + b"\n\n" + entry["text"].encode())


def with_entry(old: bytes, entry: bytes) -> bytes:
    """Only inserts, in bytes, so that nothing else in the file can change."""
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    body = old.removeprefix(mark)
    newline = b"\r\n" if 2 * body.count(b"\r\n") > body.count(b"\n") else b"\n"
    place = _place_for_entry(body)
    above, below = body[:place], body[place:]
    while above and not above.replace(b"\r", b"").endswith(b"\n\n"):
        above += newline
    return mark + above + entry.replace(b"\n", newline) + (newline if below else b"") + below


def _place_for_entry(body: bytes) -> int:
    """Above our newest entry; in a file with none, below its title and introduction."""
    if entry := _FIRST_ENTRY.search(body):
        return entry.start()
    sections = (found for found in _CODE_BLOCK_OR_SECTION.finditer(body) if found["section"])
    return next((section.start() for section in sections), len(body))


def _marker(key: str) -> bytes:
    return _ENTRY_MARKER.format(key).encode()


def _marked(key: str, entry: Entry) -> bytes:
    """The markers are added here, where no user's template can lose them."""
    accounts = [
        f"<!-- mirrorbot:{track} {' '.join(commits)} -->" for track, commits in entry["accounts"]
    ]
    paragraphs = [_ENTRY_MARKER.format(key), entry["text"].strip("\n"), *accounts]
    return ("\n\n".join(paragraphs) + "\n").encode()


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
    """Two destinations may share a file, which is replaced and so cannot hold the lock itself."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PostFailed(f"Cannot write {path}: {error.strerror}.") from error
