"""The mirrors that a running service knows, and the jobs that run them."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from mirrorbot.fleet.survey import Survey
from mirrorbot.service.jobs import Job, Target, subject_of, sync_job
from mirrorbot.service.timetable import Slots
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.schedule import Schedule
from mirrorbot.store.records import BranchState

_parse_schedule = lru_cache(maxsize=1024)(Schedule.parse)


class Scheduled(NamedTuple):
    account: str
    """In lower case. Empty for a mirror that no installation takes in."""
    fork: str
    mirror: Mirror
    last_upstream: str | None = None
    """Where the config leaves it to the forge, only a run can tell whose cache it needs."""

    @property
    def slots(self) -> Slots:
        schedule = _parse_schedule(self.mirror.schedule, self.mirror.timezone)
        return Slots(schedule, self.account or self.fork)


class Catalogue:
    """The mirrors that are on the schedule, by account. Safe to share between threads."""

    def __init__(self) -> None:
        self._by_account: dict[str, list[Scheduled]] = {}
        self._by_name: dict[str, Scheduled] = {}
        self._due: dict[str, float] = {}
        self._lock = threading.Lock()

    def accounts(self) -> set[str]:
        with self._lock:
            return set(self._by_account)

    def entries(self) -> list[Scheduled]:
        with self._lock:
            return [entry for entries in self._by_account.values() for entry in entries]

    def named(self, names: Iterable[str]) -> list[Scheduled]:
        with self._lock:
            return list(filter(None, map(self._by_name.get, names)))

    def replace(self, account: str, entries: list[Scheduled]) -> list[Scheduled]:
        """Replace an account's mirrors, and return those that are new to it."""
        with self._lock:
            before = {entry.mirror.name: entry for entry in self._by_account.get(account, [])}
            for name, entry in before.items():
                # Another account may have taken the mirror over already.
                if self._by_name.get(name) is entry:
                    del self._by_name[name]
            self._by_account[account] = entries
            self._by_name.update((entry.mirror.name, entry) for entry in entries)
        return [entry for entry in entries if entry.mirror.name not in before]

    def mark_due(self, entries: Iterable[Scheduled], delay: float = 0) -> None:
        at = time.monotonic() + delay
        with self._lock:
            for entry in entries:
                self._due[entry.mirror.name] = min(at, self._due.get(entry.mirror.name, at))

    def take_due(self) -> list[str]:
        now = time.monotonic()
        with self._lock:
            names = [name for name, at in self._due.items() if at <= now]
            for name in names:
                del self._due[name]
        return names


def entries_apart(mirrors: Iterable[Mirror], states: Iterable[BranchState]) -> list[Scheduled]:
    upstreams = {state.mirror: (state.position or state.result).upstream for state in states}
    return [Scheduled("", subject_of(each), each, upstreams.get(each.name)) for each in mirrors]


def entries_of(survey: Survey) -> list[Scheduled]:
    account = survey.account.casefold()
    return [
        Scheduled(account, each.name, mirror) for each in survey.members for mirror in each.mirrors
    ]


def jobs_for(entries: Iterable[Scheduled], *, force: bool = False) -> Iterator[Job]:
    """One check for each installation, or else one sync for each fork."""
    groups = defaultdict(list)
    for entry in entries:
        is_batched = entry.account and not force
        groups[entry.account, "" if is_batched else entry.fork].append(entry)
    for (account, fork), group in groups.items():
        if fork:
            mirrors = [entry.mirror for entry in group]
            yield sync_job(account, fork, mirrors, group[0].last_upstream)
        else:
            targets = sorted(Target(entry.fork, entry.mirror.name) for entry in group)
            yield Job("check", account, tuple(targets))
