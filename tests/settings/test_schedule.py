from datetime import UTC, datetime, timedelta

import pytest

from mirrorbot.settings.schedule import Schedule, parse_duration


def runs(text, start, count, zone="UTC"):
    schedule, moment, found = Schedule.parse(text, zone), datetime.fromisoformat(start), []
    for _ in range(count):
        moment = schedule.next_after(moment)
        found.append(f"{moment.astimezone(schedule.zone):%a %d %H:%M%z}")
    return found


@pytest.mark.parametrize("text", ["0 0 * * 0", "0 0 * * 7", "0 0 * * Sun", "@weekly"])
def test_sunday(text):
    assert runs(text, "2026-01-01T00:00Z", 1) == ["Sun 04 00:00+0000"]


def test_weekdays_start_on_monday():
    assert runs("0 9 * * 1-5", "2026-01-02T09:00Z", 1) == ["Mon 05 09:00+0000"]


def test_day_of_month_and_weekday_are_alternatives():
    assert runs("0 9 13 * fri", "2026-01-08T00:00Z", 2) == [
        "Fri 09 09:00+0000",
        "Tue 13 09:00+0000",
    ]


def test_a_time_that_spring_skips_runs_at_the_jump():
    assert runs("30 2 * * *", "2026-03-07T12:00Z", 2, "America/New_York") == [
        "Sun 08 03:00-0400",
        "Mon 09 02:30-0400",
    ]


def test_midnight_comes_on_the_day_after_spring_forward():
    assert runs("@daily", "2026-03-28T12:00Z", 2, "Europe/Berlin") == [
        "Sun 29 00:00+0100",
        "Mon 30 00:00+0200",
    ]


def test_a_time_that_autumn_repeats_runs_once():
    assert runs("30 1 * * *", "2026-10-31T12:00Z", 2, "America/New_York") == [
        "Sun 01 01:30-0400",
        "Mon 02 01:30-0500",
    ]


def test_asking_during_the_repeated_hour_never_gives_the_past():
    assert runs("30 1 * * *", "2026-11-01T06:10Z", 1, "America/New_York") == ["Mon 02 01:30-0500"]


@pytest.mark.parametrize("text", ["@hourly", "1h"])
def test_hourly_runs_in_both_repeated_hours(text):
    assert runs(text, "2026-11-01T00:00-04:00", 2, "America/New_York") == [
        "Sun 01 01:00-0400",
        "Sun 01 01:00-0500",
    ]


def test_an_interval_counts_from_the_moment():
    moment = datetime(2026, 1, 1, 0, 7, tzinfo=UTC)
    assert Schedule.parse("1h30m").next_after(moment) == moment + timedelta(minutes=90)


@pytest.mark.parametrize(
    ("text", "zone", "advice"),
    [
        ("@reboot", "UTC", "five fields"),
        ("0 0 9 * * *", "UTC", "five fields"),
        ("60 * * * *", "UTC", "bad minute"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0s", "UTC", "one second"),
        ("1h", "Tokyo", "Asia/Tokyo"),
        ("1h", "Europe", "time zone"),
        ("1h", "../../etc/passwd", "time zone"),
    ],
)
def test_refused_schedules(text, zone, advice):
    with pytest.raises(ValueError, match=advice):
        Schedule.parse(text, zone)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("45s", 45), ("10 min", 600), ("1.5h", 5400), ("1 Day", 86400), ("2w", 1209600)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "10", "-1h", "1M", "1M30s", "1,5h", "3 months", "999999999w"])
def test_refused_durations(text):
    with pytest.raises(ValueError, match="must be"):
        parse_duration(text)
