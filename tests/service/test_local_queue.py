import json
import threading
import time

from mirrorbot.service.jobs import Job, Target
from mirrorbot.service.local_queue import LocalQueue


def job(account, name, **fields):
    return Job("sync", account, (Target(name),), **fields)


def test_a_job_survives_json():
    original = job("acme", "acme/a", upstream="up/stream", not_before=5)
    assert Job.from_json(json.loads(json.dumps(original.to_json()))) == original


def test_a_stuck_lane_overlaps_nothing_and_delays_no_other():
    begun, release, others_done = [], threading.Event(), threading.Event()

    def run(each):
        begun.append(name := each.targets[0].fork)
        if name == "stuck":
            release.wait()
        if name == "bug":
            raise ValueError
        if name == "later":
            others_done.set()
        return [job("b", "later", not_before=time.time() + 0.05)] if name == "free" else []

    queue = LocalQueue(run, workers=2)
    stuck = (job("a", "stuck", upstream="slow"), job("c", "same cache", upstream="slow"))
    for each in (*stuck, *[job("a", "next")] * 3, job("b", "bug"), job("b", "free")):
        queue.submit(each)
    assert others_done.wait(30)
    assert sorted(begun) == ["bug", "free", "later", "stuck"]
    release.set()
    while queue.length():
        time.sleep(0.01)
    queue.close()
    assert sorted(begun[4:]) == ["next", "same cache"]
