"""The fleet at one moment, as the pages, the metrics and the webhook see it."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mirrorbot.delivery.branches import Branch, branches_of, known_mirrors
from mirrorbot.render.digest_views import Trouble
from mirrorbot.results import Cause, Outcome
from mirrorbot.service.jobs import Activity
from mirrorbot.service.running import RunningService
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.repositories import identity, without_credentials
from mirrorbot.store import Store
from mirrorbot.store.records import BranchState, DigestProblem, Post

GROUPS = {
    "attention": "Need attention",
    "pending": "In progress",
    "in-step": "In step",
    "idle": "Skipped or not run",
}
"""Most urgent first."""

_GROUP_OF = {
    Outcome.PROPOSED: "pending",
    Outcome.WAITING: "pending",
    Outcome.SYNCED: "in-step",
    Outcome.UP_TO_DATE: "in-step",
}
_RANKS = {
    name: rank
    for rank, name in enumerate(
        (
            "failed",
            "conflict",
            "held",
            "resolved",
            "conflict-ahead",
            "stale",
            "left-waiting",
            *GROUPS,
        )
    )
}
_GONE = (Cause.UPSTREAM_BRANCH_DELETED, Cause.RETIRED)
_LARGE_FLEET = 500
_SECONDS_REUSED = 5


@dataclass(frozen=True)
class Row:
    """One branch of a mirror, or a mirror that has never run."""

    mirror: Mirror
    label: str
    is_scheduled: bool
    state: BranchState | None = None
    trouble: Trouble | None = None
    retired: bool = False
    """The mirror still runs, but no longer on this branch."""
    activity: Activity | None = None

    @property
    def name(self) -> str:
        return self.mirror.name

    @property
    def branch(self) -> str | None:
        return (self.state and self.state.branch) or self.mirror.branch

    @property
    def outcome(self) -> Outcome | None:
        return self.state.result.outcome if self.state and not self.retired else None

    @property
    def concern(self) -> str | None:
        """Why it needs attention. A sync that stopped short of a conflict is no trouble yet."""
        is_short = self.outcome and self.state and self.state.result.cause is Cause.CONFLICT_AHEAD
        return self.trouble or ("conflict-ahead" if is_short else None)

    @property
    def group(self) -> str:
        if self.concern:
            return "attention"
        if not self.state:
            return "pending" if self.activity else "idle"
        return _GROUP_OF.get(self.outcome, "idle") if self.outcome else "idle"

    @property
    def status(self) -> str:
        if not self.state:
            return self.activity or "not run yet"
        if self.retired or (self.outcome is Outcome.SKIPPED and self.state.result.cause in _GONE):
            return "retired"
        return (self.concern or self.state.result.outcome).replace("-", " ")

    @property
    def may_have_patches(self) -> bool:
        is_synced = self.is_scheduled and self.mirror.fork and self.status != "retired"
        return bool(is_synced and self.state and self.state.position)

    @property
    def upstream(self) -> str | None:
        """Upstream's name, from the config or else from any run that learned the fork's parent."""
        seen = self.state and (self.state.position or self.state.result).upstream
        return without_credentials(self.mirror.upstream or seen or "") or None

    @cached_property
    def text(self) -> str:
        reason = self.state.result.reason if self.state else ""
        parts = (self.label, self.upstream, self.status, self.activity, reason)
        return " ".join(filter(None, parts)).casefold()

    def urgency(self) -> tuple[int, float, str]:
        stuck_since = (self.state and self.state.stuck_since) or 0
        return _RANKS[self.concern or self.group], stuck_since, self.label.casefold()


@dataclass(frozen=True)
class Overview:
    rows: list[Row]
    """Most urgent first."""
    unsent: list[Post]
    at: float
    digest_problems: Sequence[DigestProblem] = ()
    write_problem: str | None = None
    """Why the database cannot be written."""

    def matching(self, words: str) -> list[Row]:
        rows = self.rows
        for word in set(words.casefold().split()):
            rows = [row for row in rows if word in row.text]
        return rows

    def with_fork(self, spellings: Iterable[str]) -> list[Row]:
        return _look_up(self._by_fork, spellings)

    def with_upstream(self, spellings: Iterable[str]) -> list[Row]:
        return _look_up(self._by_upstream, spellings)

    @cached_property
    def _by_fork(self) -> dict[str, list[Row]]:
        return _index(self.rows, lambda row: row.mirror.fork)

    @cached_property
    def _by_upstream(self) -> dict[str, list[Row]]:
        return _index(self.rows, lambda row: row.upstream)


class Overviews:
    """Reads the overview. A large fleet's is reused for a few seconds; a small one's never."""

    def __init__(self, service: RunningService) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._last = Overview([], [], 0)

    def current(self) -> Overview:
        with self._lock:
            is_recent = 0 <= time.time() - self._last.at < _SECONDS_REUSED
            if not (is_recent and len(self._last.rows) >= _LARGE_FLEET):
                service, activities = self._service, self._service.health().activities
                with open_store(service) as store:
                    rows = rows_of(service, service.mirrors(), store.mirrors.states(), activities)
                    self._last = Overview(
                        rows,
                        store.outbox.pending(),
                        time.time(),
                        store.digest_runs.problems(),
                        store.database.write_problem(),
                    )
            return self._last


def open_store(service: RunningService) -> Store:
    return Store.open(service.config, service.home, create=False)


def rows_of(
    service: RunningService,
    scheduled: Sequence[Mirror],
    states: list[BranchState],
    activities: Mapping[str, Activity],
) -> list[Row]:
    """The rows of the scheduled mirrors, and of forks that the App found and cannot run."""
    names, recorded = {mirror.name for mirror in scheduled}, {state.mirror for state in states}
    others = known_mirrors(service.config, [s for s in states if s.mirror not in names])
    mirrors = [*scheduled, *(m for m in others if m.name in recorded and m.name not in names)]
    now = time.time()

    def row_of(branch: Branch) -> Row:
        mirror, trouble = branch.mirror, branch.trouble(now)
        return Row(
            mirror,
            branch.label,
            mirror.name in names,
            branch.state,
            trouble,
            branch.retired,
            activities.get(mirror.name),
        )

    rows = [row_of(branch) for branch in branches_of(mirrors, states)]
    rows += [
        Row(mirror, mirror.name, True, activity=activities.get(mirror.name))
        for mirror in scheduled
        if mirror.name not in recorded
    ]
    return sorted(rows, key=Row.urgency)


def count_groups(rows: Iterable[Row]) -> dict[str, int]:
    counts = Counter(row.group for row in rows)
    return {group: counts[group] for group in GROUPS}


def _index(rows: list[Row], repository: Callable[[Row], str | None]) -> dict[str, list[Row]]:
    index = defaultdict(list)
    for row in rows:
        if written := repository(row):
            index[identity(written)].append(row)
    return index


def _look_up(index: dict[str, list[Row]], spellings: Iterable[str]) -> list[Row]:
    return [row for key in set(map(identity, spellings)) for row in index.get(key, ())]
