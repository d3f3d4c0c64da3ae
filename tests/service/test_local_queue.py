import json
import threading
import time

from mirrorbot.service.jobs import Job, Target
from mirrorbot.service.local_queue import LocalQueue
from tests.support.waiting import wait_until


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


def test_a_command_holds_no_thread_installation_or_cache_and_only_the_newest_waits():
    begun, release = [], threading.Event()

    def run(each):
        begun.append(each.requests or each.targets[0].fork)
        if each.kind == "command":
            release.wait()
        return []

    def command(requests):
        return Job("command", "a", (Target("a/x", "a/x"),), upstream="up", requests=requests)

    queue = LocalQueue(run, workers=1)
    queue.submit(command("first"))
    wait_until(lambda: begun, "the command")
    for each in (command("outdated"), command("newest"), job("a", "a/x", upstream="up")):
        queue.submit(each)
    wait_until(lambda: "a/x" in begun, "the sync")
    assert queue.longest_wait() == 0
    release.set()
    wait_until(lambda: not queue.length(), "the rest")
    queue.close()
    assert begun == ["first", "a/x", "newest"]
