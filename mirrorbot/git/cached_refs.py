"""The cache's side of a transfer: which refs git sees, and what becomes of those that are gone."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote_to_bytes

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.listing import HEADS
from mirrorbot.git.repository import Repository

_DELETED = "refs/deleted/"
_OBJECT_FORMATS = {40: "sha1", 64: "sha256"}


def forget(cache: Repository, gone: Mapping[str, str]) -> None:
    """Drop refs that a remote no longer has, but remember where upstream's branches ended."""
    ends = {
        _DELETED + quote(os.fsencode(name.removeprefix(HEADS)), safe=""): sha
        for name, sha in gone.items()
        if name.startswith(HEADS)
    }
    # A long name outgrows a file name once it is quoted.
    cache.set_refs(dict.fromkeys(gone) | {n: sha for n, sha in ends.items() if len(n) < 240})


def branches_ever_seen(cache: Repository) -> dict[str, str]:
    """Each branch of upstream's that was ever fetched, with the last commit seen on it."""
    refs = cache.refs(_DELETED, HEADS)
    deleted = {
        os.fsdecode(unquote_to_bytes(name.removeprefix(_DELETED))): sha
        for name, sha in refs.items()
        if name.startswith(_DELETED)
    }
    return deleted | {n.removeprefix(HEADS): sha for n, sha in refs.items() if n.startswith(HEADS)}


@contextmanager
def only(cache: Repository, refs: Mapping[str, str]) -> Iterator[Path]:
    """A git directory with the cache's objects and config, and with no refs but these."""
    with TemporaryDirectory(prefix="mirrorbot-") as name:
        folder = Path(name)
        (folder / "refs").mkdir()
        (folder / "HEAD").write_text("ref: refs/none\n")
        lines = "".join(f"{sha} {ref}\n" for ref, sha in refs.items())
        (folder / "packed-refs").write_bytes(os.fsencode(lines))
        for shared in ("objects", "config"):
            (folder / shared).symlink_to(cache.path.absolute() / shared)
        yield folder


def adopt_object_format(cache: Repository, example: str, url: str) -> None:
    """Give a cache with no refs the hash function that made this object id."""
    wanted, own = _OBJECT_FORMATS[len(example)], cache.text("rev-parse", "--show-object-format")
    if wanted == own:
        return
    if cache.refs("--count=1"):
        # Upstream may have been converted, in which case the next run can start afresh.
        (cache.path / "ready").unlink(missing_ok=True)
        raise MirrorbotError(
            f"{url} names its commits by {wanted}, and what was fetched before by {own}. Git "
            "cannot mix the two; a fork and its upstream need the same object format."
        )
    cache.output("config", "core.repositoryFormatVersion", "1")
    cache.output("config", "extensions.objectFormat", wanted)
