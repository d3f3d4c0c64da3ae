"""Durations, and schedules that mean what crontab means."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from mirrorbot.settings.problems import closest

_UNITS = {
    spelling: timedelta(**{unit: 1})
    for unit, short in {
        "seconds": "s sec secs",
        "minutes": "m min mins",
        "hours": "h hr hrs",
        "days": "d",
        "weeks": "w",
    }.items()
    for spelling in (unit, unit[:-1], *short.split())
}
# Capital M is left out, because it may mean months.
_AMOUNT = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(?!M(?![A-Za-z]))([A-Za-z]+) ?")
_LONGEST = timedelta(days=36_500)
_NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(text: str) -> timedelta:
    """Read a duration such as `10m`, `1h30m` or `7 days`. Raises ValueError."""
    if text == "0":
        return timedelta()
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(u.lower() not in _UNITS for _, u in amounts):
        raise ValueError("must be a duration with a unit, such as 30s, 10m, 2h, 7d or 4w")
    seconds = sum(float(count) * _UNITS[unit.lower()].total_seconds() for count, unit in amounts)
    if seconds > _LONGEST.total_seconds():
        raise ValueError("must be 100 years or less")
    return timedelta(seconds=seconds)


def parse_zone(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = sorted(available_timezones())
        cities = {zone.rpartition("/")[2]: zone for zone in zones}
        meant = closest(name, zones) if "/" in name else cities.get(closest(name, cities) or "")
        advice = f"; did you mean {meant}?" if meant else ", such as Europe/Berlin or UTC"
        raise ValueError(f"must be the name of a time zone{advice}") from None


@dataclass(frozen=True)
class Schedule:
    """When something runs: at an interval, or by a crontab line in a time zone."""

    rule: timedelta | str
    zone: tzinfo = UTC

    @classmethod
    def parse(cls, text: str, timezone: str = "UTC") -> "Schedule":
        """Read an interval or a crontab line. Raises ValueError, but never for loaded settings."""
        text = _NICKNAMES.get(text.strip().lower().removeprefix("@"), text.strip())
        zone = parse_zone(timezone)
        if len(text.split()) == 5:
            try:
                next(CronSim(text, _EPOCH))
            except CronSimError as error:
                fields = "minute, hour, day of month, month, day of week"
                raise ValueError(f"has a {str(error).lower()}; the fields are {fields}") from None
            except StopIteration:
                raise ValueError("never comes round; check the day and the month") from None
            return cls(text, zone)
        try:
            interval = parse_duration(text)
        except ValueError:
            raise ValueError(
                'must be an interval (30m), a crontab line of five fields ("0 9 * * mon-fri") '
                'or a nickname ("@daily")'
            ) from None
        if interval < timedelta(seconds=1):
            raise ValueError("must be an interval of one second or more")
        return cls(interval, zone)

    def next_after(self, moment: datetime) -> datetime:
        """The first run later than `moment`, in UTC. An interval counts from `moment`."""
        moment = moment.astimezone(UTC)
        if isinstance(self.rule, timedelta):
            return moment + self.rule
        runs = (run.astimezone(UTC) for run in CronSim(self.rule, moment.astimezone(self.zone)))
        # In the second pass of a repeated hour, cronsim offers a time from the first pass.
        return next(run for run in runs if run > moment)
