"""What one sync costs a cluster when nothing fails: the figures behind docs/capacity.md."""

import time
from collections import Counter

from mirrorbot.service.cluster.broker import Broker
from mirrorbot.service.cluster.dispatch import Dispatch
from mirrorbot.service.jobs import Job, Target
from mirrorbot.settings.model import Config
from tests.benchmarks.soak_world import METHODS, World
from tests.fakes.github.app import key_pair
from tests.fakes.github.server import FakeGitHub
from tests.support.daemons import Deployment
from tests.support.hosts import GitHubHost
from tests.support.servers import PostgresServer, RedisServer
from tests.support.waiting import wait_until

_FORKS_EACH = 3
_EMPTY_JOBS = 300


def measure_costs(folder):
    """Prints them. One worker process syncs one new commit, twice; the second time counts."""
    with (
        RedisServer() as redis,
        PostgresServer() as postgres,
        FakeGitHub(folder / "github", validate=False) as github,
    ):
        world = World(folder / "desks")
        world.add_project(GitHubHost(github), _FORKS_EACH * len(METHODS))
        environment = github.environment | {"GITHUB_TOKEN": "", "APP_KEY": key_pair()[0]}
        servers = {"redis": redis, "database_url": postgres.new_database()}
        with Deployment(folder / "cluster", environment, takeover=30, **servers) as cluster:
            app = {"id": github.app.id, "private_key": "${APP_KEY}"}
            cluster.configure(app=app, mirrors=world.rules("1h"))
            worker = cluster.worker("east", concurrency=1).wait_for("Taking jobs")
            dispatch = Dispatch(Broker(Config(broker_url=redis.url)))
            world.move(world.upstreams[0])
            _cpu_for(map(_sync_of, world.forks), dispatch, worker)
            world.move(world.upstreams[0])
            _print_syncs(world, github, dispatch, worker)
            empty = [Job("digest", digest=f"unknown {number}") for number in range(_EMPTY_JOBS)]
            cpu = _cpu_for(empty, dispatch, worker) / _EMPTY_JOBS
            print(f"a job with nothing to do: {cpu * 1000:.0f} CPU ms")
            sizes = [process.memory_info().rss >> 20 for process in worker.family()]
            print(f"worker: {sizes[0]} MiB, and {sizes[1]} MiB for each job at a time")
            for table in ("runs", "branches"):
                query = f"SELECT avg(pg_column_size(t.*)) FROM {table} t"
                [(size,)] = postgres.query(cluster.database_url, query)
                print(f"a row of {table}: {size:.0f} bytes")


def _print_syncs(world, github, dispatch, worker):
    print(f"{'one sync':10}{'requests':>10}{'creating':>10}{'git':>6}{'CPU s':>8}")
    for method in METHODS:
        github.requests.clear()
        jobs = [_sync_of(fork) for fork in world.forks if fork.method == method]
        cpu = _cpu_for(jobs, dispatch, worker)
        total = Counter()
        for request in github.requests:
            total["api"] += request.is_api
            total["creating"] += request.kind == "write" and (
                request.method == "POST" or "/merge" in request.path
            )
            total["git"] += not request.is_api
        api, creating, git = (total[key] / len(jobs) for key in ("api", "creating", "git"))
        print(f"{method:10}{api:10.1f}{creating:10.1f}{git:6.1f}{cpu / len(jobs):8.2f}")
    assert ": failed." not in worker.log, worker.log


def _sync_of(fork):
    account = fork.name.partition("/")[0]
    return Job("sync", account, (Target(fork.name, fork.name),), upstream=fork.upstream.hosted.name)


def _cpu_for(jobs, dispatch, worker):
    """The worker's CPU seconds, git's included."""

    def so_far():
        return sum(sum(process.cpu_times()[:4]) for process in worker.family())

    before = so_far()
    for job, sent in [(job, dispatch.submit(job)) for job in jobs]:
        wait_until(lambda job=job, sent=sent: dispatch.notes(job).done > sent, "a job")
    time.sleep(0.2)
    return so_far() - before
