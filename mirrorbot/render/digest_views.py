"""What a digest's template is given."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from mirrorbot.changelog.model import Changelog, Highlight
from mirrorbot.results import BadCommit, NameAtRisk

Trouble = Literal["conflict", "resolved", "held", "failed", "stale", "left-waiting"]
NoticeKind = (
    Trouble
    | Literal["at-risk", "dropped", "stopped", "unreadable", "withdrawn", "gap", "replaced"]
    | Literal["recovered", "state-lost", "state-outdated"]
)
Track = Literal["merged", "watched", "proposed"]

TROUBLES: tuple[Trouble, ...] = get_args(Trouble)


@dataclass(frozen=True)
class Notice:
    kind: NoticeKind
    mirror: str
    """Empty for a notice about the database."""
    reason: str = ""
    pull_request_url: str | None = None
    since: str | None = None
    """The date on which lasting trouble began, or a stale mirror last ran."""
    commits: int = 0
    """How many were withdrawn or dropped."""
    backup_refs: tuple[str, ...] = ()
    """Where the dropped commits are kept, newest first."""
    until: str | None = None
    """With `since`, the period of which the database knows nothing."""
    age: str | None = None
    """The time since `since`, in words."""
    reminder: bool = False
    """It was announced before, and `remind_after` has passed."""
    behind: int = 0
    """Upstream commits that the branch lacks."""
    lag: str | None = None
    """The age of the oldest of them, in words."""
    files: tuple[str, ...] = ()
    """Conflicting files that are left for a person."""
    resolved_files: tuple[str, ...] = ()
    at_risk: tuple[NameAtRisk, ...] = ()
    first_bad: BadCommit | None = None
    held_back: tuple[Highlight, ...] = ()
    """The security fixes and breaking changes among the commits that the branch lacks."""
    web_url: str | None = None
    """Upstream's, for links to its commits."""
    mentions: tuple[str, ...] = ()
    """Slack's ids, which only the operator's config can supply."""
    affects: tuple[Literal["changes", "alerts"], ...] = ("changes", "alerts")
    """For a notice about the database, which of these the destination carries."""
    resend_since: str | None = None
    """The value of `--since` that covers that period, whatever the destination's time zone."""


@dataclass(frozen=True)
class Arrival:
    mirror: str
    commits: int
    pull_request_url: str | None = None
    pull_request_urls: tuple[str, ...] = ()
    """Those of all the syncs that brought the commits, oldest first; the above is the last."""
    proposed_before: int = 0
    """How many more commits the proposal holds, which joined it before the last digest."""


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
    url: str | None = None
    """The changelog page that lists them all, where `web.url` is set."""
    may_lack_up_to: str | None = None
    """Where a span went by dates: commits up to this date are left out, whenever they arrived."""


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
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, the period that it covers, in the destination's time zone."""

    @property
    def has_news(self) -> bool:
        return bool(self.alerts or self.recovered or self.sections)

    @property
    def area_options(self) -> list[str]:
        """The words that limit `mirrorbot changelog` to the same areas."""
        return [word for area in self.areas for word in ("--area", area)]

    @property
    def period(self) -> str:
        """`2024-05-24 to 2024-05-31`, or within one day `2024-05-31 08:00 to 09:00`."""
        if not (self.since and self.until):
            return self.date
        if self.since.date() == self.until.date():
            times = dict.fromkeys(f"{at:%H:%M}" for at in (self.since, self.until))
            return f"{self.date} {' to '.join(times)}"
        return f"{self.since:%Y-%m-%d} to {self.date}"
