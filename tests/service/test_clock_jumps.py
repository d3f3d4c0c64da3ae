"""Schedules and retries while the machine's clock is set back or forward."""

import threading
import time
from datetime import datetime

import pytest

from mirrorbot.service.clock import Clock
from mirrorbot.service.jobs import Job
from mirrorbot.service.local_queue import LocalQueue
from mirrorbot.service.timetable import Slots
from mirrorbot.settings.schedule import Schedule

YEAR = 365 * 86400


@pytest.fixture
def jump(monkeypatch):
    real, offset = time.time, [0]

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    monkeypatch.setattr(time, "time", lambda: real() + offset[0])
    for module in ("apscheduler.schedulers.base", "mirrorbot.service.clock"):
        monkeypatch.setattr(f"{module}.datetime", Shifted)
    return lambda seconds: offset.__setitem__(0, offset[0] + seconds)


@pytest.mark.thorough
def test_ticks_and_errands_go_on_after_a_jump_either_way(jump):
    clock, ticked, ran = Clock(), threading.Event(), threading.Event()
    clock.repeat("ticks", {Slots(Schedule.parse("1s"), ""): ticked.set})
    clock.start()
    try:
        for seconds in (YEAR, -2 * YEAR):
            clock.once("errand", ran.set, 1)
            jump(seconds)
            time.sleep(0.1)
            ticked.clear()
            assert ticked.wait(20)
            assert ran.wait(20)
            ran.clear()
    finally:
        clock.stop()
        clock.close()


def test_a_queued_retry_keeps_its_wait(jump):
    ran = threading.Event()
    queue = LocalQueue(lambda _: ran.set() or [], workers=1)
    queue.submit(Job("upkeep", not_before=time.time() + 0.1))
    jump(-YEAR)
    assert ran.wait(20)
    queue.close()


def test_a_run_timed_by_a_clock_that_was_ahead_counts_as_missed():
    slots, now = Slots(Schedule.parse("@daily"), ""), 1_700_000_000
    assert slots.missed_since(now + YEAR, now)
    assert not slots.missed_since(now + 5, now)
