"""Finds config files and tells their kinds apart, without importing any parser."""

import os
from pathlib import Path

from mirrorbot.errors import UsageError

LARGEST_FILE = 1_000_000
OUR_NAMES = ("mirrorbot.yml", "mirrorbot.yaml")
PULL_NAMES = ("pull.yml", "pull.yaml")
CONFIG_PATHS = tuple(f".github/{name}" for name in OUR_NAMES + PULL_NAMES)
"""Where a fork's config may be; the first that exists counts."""


def find_config(explicit: Path | None) -> Path | None:
    """The file that was asked for, or else the one in the current folder."""
    if explicit:
        return explicit
    found = [Path(name) for name in OUR_NAMES if os.path.lexists(name)]
    if len(found) > 1:
        raise UsageError(f"Both {' and '.join(OUR_NAMES)} are here. Remove one, or use --config.")
    return found[0] if found else None


def is_fork_config(path: Path) -> bool:
    """Whether this is a file that a fork carries, and so is read by the rules for strangers."""
    in_dot_github = path.absolute().parent.name == ".github"
    return path.name.lower() in PULL_NAMES or (in_dot_github and path.name in OUR_NAMES)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist. `mirrorbot init` writes a config.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
