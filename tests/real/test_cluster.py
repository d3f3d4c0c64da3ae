"""`serve` and `worker` as processes, on real Redis and PostgreSQL."""

import signal
import time
from pathlib import Path

import psutil
import pytest
import requests

from tests.fakes.slack import FakeSlack
from tests.support.cli import spawn
from tests.support.daemons import TAKEOVER
from tests.support.gated_fork import GatedFork
from tests.support.waiting import wait_until

pytestmark = pytest.mark.real

LEADING = "now keeps the schedule"


@pytest.fixture
def fork(tmp_path):
    fork = GatedFork(tmp_path / "project")
    yield fork
    fork.gate.unlink(missing_ok=True)


def two_workers(cluster):
    workers = {name: cluster.worker(name) for name in ("east", "west")}
    return {name: worker.wait_for("Taking jobs") for name, worker in workers.items()}


def is_alive(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_a_killed_workers_job_is_done_by_the_other(cluster, fork):
    fork.gate.touch()
    cluster.configure(mirrors=[fork.rule()])
    workers = two_workers(cluster)
    serve = cluster.serve()
    _, first = fork.wait_for_push()
    # With no scheduler left, only Celery can hand the job on.
    assert serve.stop() == 0

    workers[first].kill()
    fork.gate.unlink()

    fork.wait_until_level()
    assert first not in {name for _, name in fork.pushes()[1:]}


def test_a_mirror_stays_with_one_worker_through_restarts(cluster, fork, redis_server, postgres):
    fork.gate.touch()
    cluster.configure(mirrors=[fork.rule("1s")], takeover_after="15s")
    workers = two_workers(cluster)
    cluster.serve()
    pid, first = fork.wait_for_push()

    redis_server.stop()
    redis_server.lose_data()
    redis_server.start()
    postgres.stop()
    postgres.start()
    refused = sum(worker.log.count("waits for another") for worker in workers.values())
    wait_until(
        lambda: sum(w.log.count("waits for another") for w in workers.values()) > refused + 1,
        "another job for the same fork",
    )

    assert fork.pushes() == [(pid, first)]
    fork.gate.unlink()
    fork.wait_until_level()


def test_a_busy_worker_takes_jobs_again_after_redis_was_away(cluster, tmp_path, redis_server):
    # With both of its slots taken it is not reading from Redis, and so sees no lost connection.
    forks = [GatedFork(tmp_path / name) for name in ("one", "other")]
    for fork in forks:
        fork.gate.touch()
    cluster.configure(mirrors=[fork.rule("2s") for fork in forks])
    worker = cluster.worker("east").wait_for("Taking jobs")
    cluster.serve()
    try:
        for fork in forks:
            fork.wait_for_push()
        redis_server.stop()
    finally:
        for fork in forks:
            fork.gate.unlink()
    wait_until(lambda: worker.log.count("will be delivered again") >= 2, "both jobs to end")
    time.sleep(3)  # Each is given back a second later, which must fail too.
    redis_server.start()

    for fork in forks:
        fork.upstream.commit("Teach the lexer spaces", {"a.txt": "3"})
        fork.wait_until_level()


def test_a_worker_cut_off_from_its_lease_stops_git_before_another_begins(cluster, fork, postgres):
    fork.gate.touch()
    cluster.configure(mirrors=[fork.rule()])
    workers = two_workers(cluster)
    cluster.serve()
    pid, first = fork.wait_for_push()

    postgres.stop()
    try:
        workers[first].wait_for("could not renew its lease")
        wait_until(lambda: not is_alive(pid), "git to be stopped")
        assert len(fork.pushes()) == 1
    finally:
        postgres.start()
    fork.gate.unlink()
    fork.wait_until_level()


def test_sigterm_lets_the_running_sync_finish(cluster, fork):
    fork.gate.touch()
    cluster.configure(mirrors=[fork.rule()])
    worker = cluster.worker("east")
    cluster.serve()
    pid, _ = fork.wait_for_push()
    family = worker.family()

    worker.process.terminate()
    time.sleep(TAKEOVER + 1)
    assert is_alive(pid)
    fork.gate.unlink()

    assert worker.process.wait(120) == 0
    assert not any(is_alive(process.pid) for process in family)
    with cluster.store() as store:
        assert [run.result.outcome for run in store.mirrors.runs(str(fork.repo))] == ["synced"]


def test_one_of_two_schedulers_works_and_the_other_takes_over(cluster, fork):
    cluster.configure(mirrors=[fork.rule("2s")])
    cluster.worker("east")
    first = cluster.serve("first").wait_for(LEADING)
    second = cluster.serve("second").wait_for("Another `serve` has the schedule")

    with cluster.store() as store:
        began = time.time()

        def times():
            return [run.at for run in store.mirrors.runs(str(fork.repo)) if run.at > began]

        wait_until(lambda: len(times()) >= 5, "five runs")
        # One may have begun before we looked, and one may be the catching up.
        assert len(times()) <= (time.time() - began) / 2 + 2
    assert LEADING not in second.log

    first.kill()
    second.wait_for(LEADING)
    fork.upstream.commit("Mend the lexer", {"b.txt": "1"})
    fork.wait_until_level()


def test_jobs_outlast_a_redis_that_comes_back_empty(cluster, fork, redis_server):
    with FakeSlack() as slack:
        digest = {"slack_webhook": slack.webhook, "after_sync": True}
        cluster.configure(mirrors=[fork.rule()], digests=[digest])
        serve = cluster.serve().wait_for("No worker is running")
        assert "No worker is running" in requests.get(serve.url, timeout=60).text

        redis_server.stop()
        serve.wait_for("Cannot use Redis")
        assert slack.webhook.encode() not in redis_server.history()
        redis_server.lose_data()
        redis_server.start()
        cluster.worker("east")

        fork.wait_until_level()
        wait_until(lambda: "Teach the parser tabs" in slack.text, "the digest")


def test_a_worker_with_other_rules_is_named_until_it_is_reloaded(cluster, fork):
    cluster.configure(mirrors=[])
    worker = cluster.worker("east").wait_for("Taking jobs")
    cluster.configure(mirrors=[fork.rule("2s")])
    serve = cluster.serve().wait_for(
        f"{worker.process.pid}) differs from `serve` in its `mirrors`,"
    )
    assert "differs from" in requests.get(serve.url, timeout=60).text
    worker.wait_for("it is not in this process's config")

    worker.process.send_signal(signal.SIGHUP)

    serve.wait_for("The trouble with the workers is over")
    fork.wait_until_level()


def test_serve_tells_of_a_lost_worker_but_not_of_those_that_reconnect(cluster, fork, redis_server):
    cluster.configure(mirrors=[fork.rule()], takeover_after="15s")
    workers = two_workers(cluster)
    serve = cluster.serve().wait_for("has joined", 2)
    redis_server.stop()
    time.sleep(16)
    redis_server.lose_data()
    redis_server.start()
    serve.wait_for("The trouble with Redis is over")

    workers["west"].kill()

    serve.wait_for(f"{workers['west'].process.pid}) is gone")
    assert "mirrorbot_workers 1.0" in requests.get(f"{serve.url}/metrics", timeout=60).text
    assert "No worker" not in serve.log


def test_a_worker_keeps_the_app_credentials_that_work(cluster, app):
    cluster.environment["APP_KEY"] = Path("app.pem").read_text()
    cluster.configure(app={"id": app.fake.app.id, "private_key": "${APP_KEY}"})
    worker = cluster.worker("east").wait_for("Taking jobs")
    cluster.configure(app={"id": app.fake.app.id + 1, "private_key": "${APP_KEY}"})

    worker.process.send_signal(signal.SIGHUP)

    assert "rejected the App's credentials" in worker.wait_for("reloaded").log


def test_an_upstream_keeps_to_one_worker(cluster, tmp_path):
    projects = [GatedFork(tmp_path / f"project-{number}") for number in range(3)]
    rules = [project.rule("2s") for project in projects]
    cluster.configure(mirrors=rules)
    workers = two_workers(cluster)
    time.sleep(TAKEOVER / 2)  # For each to hear of the other.
    cluster.serve()

    for title in ("Mend the lexer", "Drop the old flag", "Explain the cache"):
        for project in projects:
            project.wait_until_level()
            project.upstream.commit(title, {"b.txt": title})

    assert sum(len(list(w.home.glob("caches/*.git"))) for w in workers.values()) == len(projects)


def test_sighup_reloads_unless_the_config_is_bad(cluster, fork):
    cluster.configure(mirrors=[])
    worker = cluster.worker("east").wait_for("Taking jobs")
    cluster.configure(mirors=[])
    worker.process.send_signal(signal.SIGHUP)
    worker.wait_for("the old one stands")

    cluster.configure(mirrors=[fork.rule()])
    worker.process.send_signal(signal.SIGHUP)
    worker.wait_for("The config was reloaded")
    cluster.serve()

    fork.wait_until_level()


@pytest.mark.parametrize("command", ["serve", "worker", "check --online"])
@pytest.mark.parametrize("variable", ["BROKER_URL", "DATABASE_URL"])
def test_a_wrong_password_is_refused_and_not_shown(cluster, fork, command, variable, monkeypatch):
    cluster.configure(mirrors=[fork.rule()], web={"port": 0})
    for name, value in cluster.environment.items():
        wrong = value.replace("%2F", "wrong-one%2F")
        monkeypatch.setenv(name, wrong if name == variable else value)

    done = spawn(*command.split(), "--config", cluster.config_file)

    assert done.returncode == 1
    assert done.stderr.startswith("mirrorbot: ")
    assert "Cannot use " in done.stderr
    assert "password" in done.stderr
    assert "wrong-one" not in done.stdout + done.stderr
