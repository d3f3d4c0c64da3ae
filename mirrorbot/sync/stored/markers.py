"""The refs in a fork that let any machine pick up where the last run stopped.

These names are a stored format, described in docs/architecture.md.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from urllib.parse import quote, unquote_to_bytes

from mirrorbot.git.transfer import RefUpdate

PROPOSAL_PREFIX = "mirrorbot/"
BACKUP_PREFIX = "refs/mirrorbot/backup/"
_BACKUP_TIME = "%Y%m%dT%H%M%SZ"


class Marker(StrEnum):
    SYNCED = "synced"
    """The upstream commit that the last sync brought in."""
    AFTER = "after"
    """The branch's tip after that sync. SYNCED counts only while the branch contains this."""
    BEFORE = "before"
    """The branch's tip before that sync."""
    SYNCED_BEFORE = "synced-before"
    """The upstream commit that the branch had before that sync."""
    PROPOSED = "proposed"
    """The upstream commit in the standing proposal."""
    REPLAYING = "replaying"
    """The same commit, if the fork's patches are to be replayed on it rather than merged."""
    PUSHED = "pushed"
    """What the bot last put on the proposal branch. Anything else there is a person's."""
    ONTO = "onto"
    """The branch's tip when the proposal was made."""
    LOST = "lost"
    """The commit that upstream rewrote away, while a proposal of its new history stands."""
    UNDONE = "undone"
    """The upstream commit whose sync was undone."""
    TARGET = "target"
    """The upstream commit that a release branch was made for. Without `to`, syncs stay there."""
    CARRIED = "carried"
    """A commit that tells what a new release branch is being made from, until it is finished."""
    RELEASE = "release"
    """Says that `releases` is not to create the branch: it has existed, or its tag is too old."""
    STATE = "state"
    """A commit whose message tells how the standing proposal was built, and how it has fared."""


@dataclass(frozen=True)
class Markers:
    branch: str
    refs: Mapping[str, str]
    aliases: Mapping[str, str] = field(default_factory=dict)
    """What markers point at in place of these upstream commits."""
    lost: frozenset[str] = frozenset()
    """Commits that only an alias names, since upstream no longer has them."""

    @staticmethod
    def names(branch: str, refs: Mapping[str, str]) -> list[str]:
        markers = Markers(branch, refs)
        followed = [markers.followed_name(source) for source in markers.followed]
        return [*(markers.name(marker) for marker in Marker), *followed]

    def __getitem__(self, marker: Marker) -> str | None:
        commit = self._meaning(self.refs.get(self.name(marker), ""))
        return commit if commit and commit not in self.lost else None

    def _meaning(self, value: str) -> str:
        return next((commit for commit, alias in self.aliases.items() if alias == value), value)

    def name(self, marker: Marker) -> str:
        return f"refs/mirrorbot/{marker}/{self.branch}"

    def followed_name(self, upstream_branch: str) -> str:
        # Git cannot have both `release` and `release/1`, which upstream may have in turn.
        return (
            f"refs/mirrorbot/followed/{self.branch}/{quote(os.fsencode(upstream_branch), safe='')}"
        )

    @property
    def followed(self) -> dict[str, str]:
        """The newest commit taken from each upstream branch, by which a rewrite shows."""
        prefix = self.followed_name("")
        return {
            os.fsdecode(unquote_to_bytes(leaf)): self._meaning(sha)
            for name, sha in self.refs.items()
            if name.startswith(prefix) and "/" not in (leaf := name.removeprefix(prefix))
        }

    def named(self, values: Mapping[Marker, str | None]) -> dict[str, str | None]:
        return {self.name(marker): sha for marker, sha in values.items()}

    def updates(self, values: Mapping[str, str | None]) -> tuple[RefUpdate, ...]:
        wanted = {name: sha and self.aliases.get(sha, sha) for name, sha in values.items()}
        return tuple(
            RefUpdate(name, sha, lease=self.refs.get(name, ""))
            for name, sha in wanted.items()
            if sha != self.refs.get(name)
        )

    def with_aliases(self, aliases: Mapping[str, str]) -> "Markers":
        return replace(self, aliases={**self.aliases, **aliases})

    def after(self, moved: Mapping[str, str | None]) -> "Markers":
        return replace(self, refs={n: sha for n, sha in {**self.refs, **moved}.items() if sha})


def marked_branch(name: str) -> str | None:
    """The branch that a marker is about. None for any other ref, and so for a backup."""
    match name.split("/"):
        case ["refs", "mirrorbot", "followed", *branch, _]:
            return "/".join(branch)
        case ["refs", "mirrorbot", kind, *branch] if kind in (*Marker, "filling"):
            return "/".join(branch)
    return None


def proposal_branch(branch: str) -> str:
    return PROPOSAL_PREFIX + branch


def backup(branch: str, commit: str, now: float) -> RefUpdate:
    stamp = datetime.fromtimestamp(now, UTC).strftime(_BACKUP_TIME)
    return RefUpdate(f"{BACKUP_PREFIX}{branch}/{stamp}-{commit[:10]}", commit, lease="")


def backup_origin(name: str) -> tuple[str, datetime] | None:
    """The branch that a backup ref was made from, and when; None if it is not named by us."""
    branch, _, leaf = name.removeprefix(BACKUP_PREFIX).rpartition("/")
    try:
        return branch, datetime.strptime(leaf.partition("-")[0], _BACKUP_TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
