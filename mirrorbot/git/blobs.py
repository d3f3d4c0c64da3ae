"""Reads the contents of many files with one git process, skipping those that a clone lacks."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import IO

from mirrorbot.git.reader import GitReader

FetchBlobs = Callable[[list[str]], None]
"""Brings these blobs into the repository, as far as it can."""

_LARGEST_BYTES = 4 << 20
_STAND_IN = rb"\s*+[^\s\d]*+\d\S*+\s*+\Z|version https://git-lfs|[^\0]{0,99}+\0"


def is_stand_in(content: bytes) -> bool:
    """Whether it is an id in place of text, a pointer to large file storage, or binary."""
    return bool(re.match(_STAND_IN, content))


class Blobs:
    def __init__(self, git: GitReader) -> None:
        self._git = git
        setting = r"^(extensions\.partialclone|remote\..*\.(promisor|partialclonefilter))$"
        self.may_lack = bool(git.text("config", "--get-regexp", setting, may_be_empty=True))
        """Whether this is a partial clone."""

    def at(self, revision: str, paths: Collection[str]) -> dict[str, str]:
        """The blob of each of these paths that the revision has."""
        listing = self._git.text(
            "--literal-pathspecs", "ls-tree", "-z", "--full-tree", revision, "--", *paths
        )
        entries = (entry.partition("\t") for entry in listing.split("\0"))
        return {path: about.split()[2] for about, _, path in entries if about.startswith("100")}

    def present(self, blobs: Iterable[str]) -> set[str]:
        """Those that git can be asked for. It gives up at one that a partial clone lacks."""
        wanted = set(blobs)
        if not self.may_lack or not wanted:
            return wanted
        options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any")
        return set(self._git.text("rev-list", *options, "--stdin", lines=wanted).split())

    def read(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        """Each blob once, in the order given, with its content unless it is absent or huge."""
        wanted = dict.fromkeys(blobs)
        if not (present := self.present(wanted)):
            yield from wanted.items()
            return
        request = filter(present.__contains__, wanted)
        with self._git.stream(("cat-file", "--batch", "--buffer"), request) as output:
            for blob in wanted:
                yield blob, _next_content(output) if blob in present else None


def _next_content(output: IO[bytes]) -> bytes | None:
    length = output.readline().rpartition(b" ")[2].strip()
    if not length.isdigit():
        return None
    size, content = int(length), None
    if size <= _LARGEST_BYTES:
        content = output.read(size)
    else:
        for start in range(0, size, _LARGEST_BYTES):
            output.read(min(size - start, _LARGEST_BYTES))
    output.read(1)
    return content
