"""Prepares the cache's side of a transfer."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.repository import Repository

_OBJECT_FORMATS = {40: "sha1", 64: "sha256"}


@contextmanager
def only(cache: Repository, refs: Mapping[str, str]) -> Iterator[Path]:
    """A git directory with the cache's objects and config, and with no refs but these."""
    folder = cache.path / "transfer"
    shutil.rmtree(folder, ignore_errors=True)  # A crash may have left it.
    (folder / "refs").mkdir(parents=True)
    try:
        (folder / "HEAD").write_text("ref: refs/none\n")
        lines = "".join(f"{sha} {ref}\n" for ref, sha in refs.items())
        (folder / "packed-refs").write_bytes(os.fsencode(lines))
        for shared in ("objects", "config"):
            (folder / shared).symlink_to(cache.path.absolute() / shared)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
