"""Gives a merge in a bare repository the attributes that it would have in a checkout."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary

from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import read_blobs

_DRIVER = re.compile(rb"(?<=[ \t])merge=(?!(?:union|binary)(?!\S))\S*")
_Files = dict[str, bytes]
_last_read: WeakKeyDictionary[Repository, tuple[str, _Files]] = WeakKeyDictionary()


@contextmanager
def attributes_of(cache: Repository, tree: str) -> Iterator[tuple[str, ...]]:
    """Options that run git in a work tree which holds only `tree`'s .gitattributes files.

    A named driver becomes the ordinary merge, as it does where no config defines it.
    """
    with TemporaryDirectory(prefix="mirrorbot-") as folder:
        for path, content in _attribute_files(cache, tree).items():
            file = Path(folder, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_DRIVER.sub(b"merge", content))
        yield "-C", folder, f"--work-tree={folder}"


def _attribute_files(cache: Repository, tree: str) -> _Files:
    """Each file's content by path. Only what differs from the last tree asked about is read."""
    last, files = _last_read.get(cache) or (cache.empty_tree(), {})
    if last != tree:
        wanted = ("--", ":(glob)**/.gitattributes")
        fields = cache.text("diff-tree", "-r", "-z", "--no-renames", last, tree, *wanted)
        changed = re.findall(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0", fields)
        blobs = {
            path: blob
            for mode, blob, path in changed
            # Git follows no link here, and checks out no path that leaves the work tree.
            if mode.startswith("100") and not {"", ".", "..", ".git"} & set(path.split("/"))
        }
        contents = read_blobs(cache, blobs.values())
        stale = {path for _, _, path in changed}
        files = {path: content for path, content in files.items() if path not in stale}
        files |= {path: contents[blob] for path, blob in blobs.items()}
        _last_read[cache] = tree, files
    return files
