"""The mirrors that a running service knows, and the jobs that run them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from mirrorbot.fleet.survey import Survey
from mirrorbot.service.jobs import Job, Target, subject_of, sync_job
from mirrorbot.service.timetable import Slots
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.schedule import Schedule

_parse_schedule = lru_cache(maxsize=1024)(Schedule.parse)


class Entry(NamedTuple):
    account: str
    """In lower case. Empty for a mirror that no installation takes in."""
    fork: str
    mirror: Mirror

    @property
    def slots(self) -> Slots:
        schedule = _parse_schedule(self.mirror.schedule, self.mirror.timezone)
        return Slots(schedule, self.account or self.fork)


def entries_apart(mirrors: Iterable[Mirror]) -> list[Entry]:
    return [Entry("", subject_of(mirror), mirror) for mirror in mirrors]


def entries_of(survey: Survey) -> list[Entry]:
    account = survey.account.casefold()
    return [Entry(account, each.name, mirror) for each in survey.members for mirror in each.mirrors]


def jobs_for(entries: Iterable[Entry], *, force: bool = False) -> Iterator[Job]:
    """One check for each installation, or else one sync for each fork."""
    groups = defaultdict(list)
    for entry in entries:
        is_batched = entry.account and not force
        groups[entry.account, "" if is_batched else entry.fork].append(entry)
    for (account, fork), group in groups.items():
        if fork:
            yield sync_job(account, fork, [entry.mirror for entry in group])
        else:
            targets = sorted(Target(entry.fork, entry.mirror.name) for entry in group)
            yield Job("check", account, tuple(targets))
