"""What a digest's template is given."""

from dataclasses import dataclass, field
from typing import Literal

from mirrorbot.changelog.model import Changelog

Trouble = Literal["conflict", "resolved", "held", "failed", "stale", "left-waiting"]
NoticeKind = (
    Trouble
    | Literal["dropped", "stopped", "unreadable", "withdrawn", "gap", "replaced", "recovered"]
)
Track = Literal["merged", "watched", "proposed"]


@dataclass(frozen=True)
class Notice:
    kind: NoticeKind
    mirror: str
    reason: str = ""
    pull_request_url: str | None = None
    since: str | None = None
    """The date on which a stale mirror last ran, or a proposal began to wait."""
    commits: int = 0
    """How many were withdrawn or dropped."""
    backup_refs: tuple[str, ...] = ()
    """Where the dropped commits are kept, newest first."""


@dataclass(frozen=True)
class Arrival:
    mirror: str
    commits: int
    pull_request_url: str | None = None


@dataclass(frozen=True)
class Section:
    """What the forks of one upstream branch have merged, or have had proposed."""

    track: Track
    upstream: str
    upstream_branch: str | None
    web_url: str | None
    arrivals: list[Arrival]
    changelog: Changelog | None
    """What this destination has not been told yet, if anything."""
    repeated: int
    """Commits left out of the changelog because they have been described already."""
    revisions: str | None = None
    """The changelog's commits as `old..new`, where one range can name them."""


@dataclass(frozen=True)
class DigestView:
    date: str
    alerts: list[Notice] = field(default_factory=list)
    ongoing: list[Notice] = field(default_factory=list)
    """Troubles that were announced before. On their own they are no reason to post."""
    recovered: list[Notice] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    areas: tuple[str, ...] = ()
    """The areas that the destination has limited itself to."""

    @property
    def has_news(self) -> bool:
        return bool(self.alerts or self.recovered or self.sections)
