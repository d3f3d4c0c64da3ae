"""Notes on disk which conflicts each earlier commit had, so that it is merged again only once.

A note says nothing of whose commit it is or of how a conflict was settled. Forks can share
the folder, since each looks up only the commits that its own refs reach.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from mirrorbot.git.process import GitError
from mirrorbot.home import Home
from mirrorbot.merging.memory.precedents import Precedent

_FORMAT = "conflicts-2"


def index_folder(home: Home) -> Path:
    return home.caches / _FORMAT


def indexed_keys(folder: Path, precedent: Precedent) -> dict[str, list[str]]:
    """The keys of each file that conflicted. A damaged or unwritable index only costs time."""
    note = folder / precedent.source.name
    with suppress(OSError, ValueError):
        if isinstance(noted := json.loads(note.read_bytes()), dict):
            return noted
    try:
        keys = precedent.keys
    except GitError:  # It joined unrelated histories, or this clone lacks some of its files.
        return {}
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=folder, delete=False) as file:
            json.dump(keys, file)
        os.replace(file.name, note)
    return keys
