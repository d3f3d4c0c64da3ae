"""What goes wrong during a soak. Each fault is over, or mending, when its function returns."""

import time
from contextlib import suppress

import psutil

from tests.support.waiting import wait_until

OUTAGE = 2


def kill_a_worker(soak):
    """For long enough that the other has to take over."""
    worker = soak.busy_worker()
    worker.kill()
    time.sleep(soak.takeover * 1.5)
    _start_again(worker, "Taking jobs")


def kill_a_workers_processes(soak):
    """As the kernel does when memory runs out. Their git lives on."""
    for process in soak.busy_worker().process.children():
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_the_scheduler(soak):
    soak.serve.kill()
    _start_again(soak.serve, "Serving on")


def _start_again(daemon, sign_of_life):
    """Until it is up, since it refuses to start while the next fault has a server away."""
    times = daemon.log.count(sign_of_life) + 1
    daemon.start().wait_for(sign_of_life, times)


def restart_redis(soak):
    soak.redis.stop()
    time.sleep(OUTAGE)
    soak.redis.start()


def restart_redis_empty(soak):
    soak.redis.stop()
    soak.seen["Redis, before it was emptied"] = soak.redis.history()
    soak.redis.lose_data()
    soak.redis.start()


def restart_postgres(soak):
    """For long enough that every lease runs out."""
    soak.postgres.stop()
    time.sleep(soak.takeover)
    soak.postgres.start()


def restart_gitea(soak):
    soak.gitea.stop()
    time.sleep(OUTAGE)
    soak.gitea.start()


def take_github_down(soak):
    outage = soak.github.inject("fail", times=float("inf"))
    wait_until(lambda: outage.fired, "a request to the GitHub that is down")
    time.sleep(OUTAGE)
    outage.times = 0


def lose_githubs_answers(soak):
    """The pull request is opened or merged, and the bot never hears."""
    for write in ("POST .*/pulls$", "PUT .*/merge"):
        soak.pending_faults.append(soak.github.inject("lose", match=f"write {write}"))


def hit_the_secondary_rate_limit(soak):
    refusal = {"status": 403, "message": "You have exceeded a secondary rate limit."}
    headers = {"Retry-After": "3"}
    fault = soak.github.inject(
        "fail", match="^write .*/repos/", times=3, headers=headers, **refusal
    )
    soak.pending_faults.append(fault)


def use_up_the_rate_limit(soak):
    with soak.github.lock:
        for installation in soak.github.app.installations.values():
            installation.used = installation.points_used = installation.limit
            installation.reset = int(time.time()) + 8


def refuse_a_digest(soak):
    soak.receiver.faults.extend(["429", "500"])


# Each row follows a move of every upstream, so that there is work to interrupt.
ROUNDS = (
    (lose_githubs_answers, refuse_a_digest, kill_a_worker, restart_redis, restart_gitea),
    (hit_the_secondary_rate_limit, kill_a_workers_processes, restart_postgres, take_github_down),
    (restart_redis_empty, use_up_the_rate_limit, kill_the_scheduler, kill_a_worker),
)
