"""When things fall due, and how the queue takes turns."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from mirrorbot.service.timetable import Slots
from mirrorbot.settings.schedule import Schedule

START = datetime(2026, 3, 6, 12, tzinfo=UTC)


def runs(text, count, *, key="acme", zone="UTC", start=START):
    slots, found = Slots(Schedule.parse(text, zone), key), [start]
    for _ in range(count):
        found.append(slots.get_next_fire_time(found[-1], found[-1]))
    return found[1:]


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [
        ("0 9 * * 1-5", START, ["Fri 06 09:00", "Mon 09 09:00", "Tue 10 09:00"]),
        ("0 0 * * *", START, ["Sat 07 00:00", "Sun 08 00:00", "Mon 09 00:00"]),
        ("0 9 10 * fri", START, ["Fri 06 09:00", "Tue 10 09:00", "Fri 13 09:00"]),
        ("30 1 * * *", datetime(2026, 10, 31, 12, tzinfo=UTC), ["Sun 01 01:30", "Mon 02 01:30"]),
    ],
)
def test_crontab_lines_across_daylight_saving(text, start, expected):
    zone = ZoneInfo("America/New_York")
    found = runs(text, len(expected), zone=zone.key, start=start)
    assert [f"{moment.astimezone(zone):%a %d %H:%M}" for moment in found] == expected


@pytest.mark.parametrize("seconds", [1, 7, 300, 3600, 3601, 7 * 86400])
def test_an_interval_keeps_its_pace_whenever_it_is_asked(seconds):
    found = runs(f"{seconds}s", 200)
    assert all(abs((b - a).total_seconds() - seconds) < 60 for a, b in pairwise(found))
    assert abs((found[-1] - found[0]).total_seconds() - 199 * seconds) < min(60, seconds)
    for moment in found:
        assert runs(f"{seconds}s", 1, start=moment - timedelta(seconds=0.5)) == [moment]


def test_intervals_are_spread_between_installations_and_gathered_within_one():
    minutes = {runs("1h", 1, key=f"account-{number}")[0].minute for number in range(300)}
    assert len(minutes) > 55
    odd = {runs(f"{seconds}s", 1)[0] for seconds in range(300, 3600)}
    assert len(odd) <= 61


def test_a_long_pause_is_caught_up_once():
    slots, now = Slots(Schedule.parse("1h"), "acme"), START + timedelta(days=3)
    assert slots.missed_since(START.timestamp(), now.timestamp())
    assert not slots.missed_since(now.timestamp(), now.timestamp() + 0.1)
    assert now < slots.get_next_fire_time(START, now) <= now + timedelta(hours=1)
