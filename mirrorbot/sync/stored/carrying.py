"""What an unfinished release branch is being made from, kept in the fork as a commit.

This is a stored format, described in docs/architecture.md. The commit's parent is the old
branch's tip, and its message holds the rest.
"""

import json
from dataclasses import asdict, dataclass

from mirrorbot.decoding import from_json
from mirrorbot.errors import NeedsPerson
from mirrorbot.git.repository import Repository

_TITLE = "The patches that mirrorbot is carrying to a new branch\n\n"


@dataclass(frozen=True)
class Carrying:
    old_branch: str
    old_tip: str
    target: str
    label: str
    """The target as it was asked for, such as a tag."""
    bases: tuple[str, ...] = ()
    """The upstream commits that the old branch stands on."""
    keep: tuple[str, ...] = ()
    stays: bool = True
    """Later syncs stay at the target, since it was named."""


def write_carrying(cache: Repository, carrying: Carrying) -> str:
    message = f"{_TITLE}{json.dumps(asdict(carrying))}\n"
    return cache.write_commit(cache.empty_tree(), [carrying.old_tip], message)


def read_carrying(cache: Repository, commit: str) -> Carrying:
    try:
        return from_json(Carrying, json.loads(cache.commit(commit).message.removeprefix(_TITLE)))
    except ValueError as error:
        raise NeedsPerson(
            f"{commit[:10]} under refs/mirrorbot/carried/ is not mirrorbot's; delete that ref."
        ) from error
