"""When things run: APScheduler triggers that mean what crontab means, and spread intervals out."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from apscheduler.triggers.base import BaseTrigger

from mirrorbot.settings.schedule import Schedule

_MINUTE = 60
_ROUNDED_FROM = timedelta(minutes=5)


@dataclass(frozen=True)
class Slots(BaseTrigger):  # type: ignore[misc]
    """An interval's runs fall at moments fixed by `key`, which survive a restart.

    One installation's forks share a key, so they fall due together and share one look.
    """

    schedule: Schedule
    key: str

    def after(self, moment: datetime) -> datetime:
        interval = self.schedule.rule
        if not isinstance(interval, timedelta):
            return self.schedule.next_after(moment)
        # Whole minutes, so that a thousand odd intervals cannot mean a thousand looks.
        step = _MINUTE if interval >= _ROUNDED_FROM else 1
        phase = int.from_bytes(sha256(self.key.encode()).digest()[:4])
        length = interval.total_seconds()
        steps_begun = (moment.timestamp() - phase) // step
        slot = (steps_begun * step // length + 1) * length
        return datetime.fromtimestamp(phase + math.ceil(slot / step) * step, UTC)

    def missed_since(self, last_run: float, now: float) -> bool:
        """Whether a slot lies between the two. After a clock was set back, `now` is the earlier."""
        earlier, later = sorted((last_run, now))
        return self.after(datetime.fromtimestamp(earlier, UTC)).timestamp() <= later

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        """Counting from now makes one run of any number that a pause has missed."""
        return self.after(max(now, previous_fire_time or now))
