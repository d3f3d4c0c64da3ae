"""One `serve` process on SQLite over thousands of runs: nothing that it holds may grow."""

import sqlite3
import statistics
import time
from contextlib import closing, suppress
from typing import NamedTuple

import psutil
import requests

from tests.benchmarks.soak_world import World
from tests.fakes.github.server import FakeGitHub
from tests.fakes.slack import FakeSlack
from tests.support.daemons import Deployment
from tests.support.hosts import GitHubHost

RUNS = 2000
_FORKS = 12
_RUNS_PER_MOVE = 100
_PATIENCE = 1800
# What may be added between the second fifth of the runs and the last.
ALLOWED = {"memory (MiB)": 5, "open files": 4, "child processes": 1, "threads": 2}


class Sample(NamedTuple):
    runs: int
    held: dict


def soak_one_process(folder, runs=RUNS):
    """Returns the samples. Upstream moves all the while, digests go out and pages are read."""
    with FakeGitHub(folder / "github", validate=False) as github, FakeSlack() as slack:
        github.writes_per_minute = github.tokens[github.token].limit = 10**9
        world = World(folder / "desks")
        world.add_project(GitHubHost(github), _FORKS)
        with Deployment(folder / "single", github.environment) as deployment:
            digest = {"slack_webhook": slack.webhook, "schedule": "10s"}
            deployment.configure(mirrors=world.rules("1s"), digests=[digest])
            serve = deployment.serve().wait_for("Serving on")
            samples, deadline = [Sample(0, {})], time.monotonic() + _PATIENCE
            while (done := samples[-1].runs) < runs:
                assert time.monotonic() < deadline, f"only {done} runs\n{serve.log[-3000:]}"
                if done // _RUNS_PER_MOVE >= len(world.upstreams[0].pushed):
                    world.move(world.upstreams[0])
                    for page in ("/", "/metrics", "/healthz"):
                        requests.get(serve.url + page, timeout=120).raise_for_status()
                time.sleep(0.1)
                samples.append(Sample(_runs_so_far(serve), _held_by(serve.process)))
            assert serve.stop() == 0
        assert ": synced." in serve.log
        assert ": failed." not in serve.log, serve.log
        assert slack.messages
    return samples[1:]


def growth(samples):
    """For each thing held: early, late, and whether that is flat.

    Memory goes by the median. The rest swing with every git that runs, so they go by the lowest
    tenth: a leak raises the floor.
    """
    last = samples[-1].runs

    def level(name, fifth):
        values = [s.held[name] for s in samples if fifth - 1 <= 5 * s.runs / last <= fifth]
        is_memory = name.startswith("memory")
        return statistics.median(values) if is_memory else sorted(values)[len(values) // 10]

    levels = {name: (level(name, 2), level(name, 5)) for name in ALLOWED}
    return {name: (a, b, b - a <= ALLOWED[name]) for name, (a, b) in levels.items()}


def _runs_so_far(serve):
    with closing(sqlite3.connect(serve.home / "mirrorbot.db", timeout=60)) as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


def _held_by(process):
    while True:
        # A child may end while it is being counted.
        with suppress(psutil.NoSuchProcess):
            assert process.poll() is None
            return {
                "memory (MiB)": process.memory_info().rss / 2**20,
                "open files": process.num_fds(),
                "child processes": len(process.children()),
                "threads": process.num_threads(),
            }
