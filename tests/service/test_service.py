"""The service in this process, and `mirrorbot serve` as a process of its own."""

import json
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import requests

from mirrorbot.home import Home
from mirrorbot.service import service as service_module
from mirrorbot.service.runner import Runner
from mirrorbot.service.service import Service
from mirrorbot.service.timetable import Slots
from mirrorbot.settings.load import load_config
from mirrorbot.settings.model import Config
from mirrorbot.settings.schedule import Schedule
from mirrorbot.store import Store
from mirrorbot.store.tables import digest_chore
from tests.support.app_scene import AppScene
from tests.support.cli import invoke
from tests.support.daemons import Daemon
from tests.support.waiting import wait_until

pytestmark = pytest.mark.thorough

NEVER = "0 0 29 2 *"


def read():
    return load_config(Path("mirrorbot.yml"))


@contextmanager
def serving():
    with Service(read(), Home.from_environment()) as service:
        yield service


@pytest.fixture
def store():
    with Store.open(Config(), Home.from_environment()) as opened:
        yield opened


def outcomes(store):
    return {state.mirror: state.result.outcome for state in store.mirrors.states()}


def until(store, **expected):
    wanted = {f"acme/{name}": outcome for name, outcome in expected.items()}
    wait_until(lambda: wanted.items() <= outcomes(store).items(), str(expected))


def test_scheduled_forks_share_one_query_and_only_news_gets_a_run(app, store):
    for number in range(12):
        app.fork(f"acme/quiet{number}")
    parent = app.create("upstream/lively")
    lively = app.fork("acme/lively", parent=parent)
    app.configure(
        {"fork": "acme/quiet1*", "schedule": "1sec"}, {"fork": "acme/*", "schedule": "1s"}
    )
    with serving() as service:
        until(store, lively="up-to-date", quiet11="up-to-date")
        assert {mirror.upstream for mirror in service.mirrors()} == {parent.name, app.upstream.name}
        app.fake.requests.clear()
        began = time.time()
        tip = parent.commit("Move on", {"new": "1"})
        wait_until(lambda: lively.tip() == tip, "the sync")
        assert service.next_run("acme/lively").timestamp() < time.time() + 2
    queries = [each for each in app.fake.requests if each.path == "/api/graphql"]
    assert len(queries) <= 2 * (time.time() - began) + 4
    assert not [each for each in app.fake.requests if "quiet" in each.path]


def test_downtime_is_caught_up_once_and_only_where_a_run_was_missed(app, store):
    for name in ("missed", "recent", "waiting"):
        app.fork(f"acme/{name}")
    app.configure(defaults={"schedule": "30d"})
    app.sync()
    store.mirrors.confirm(["acme/missed"], time.time() - 100 * 86400)
    app.move_upstream()
    app.fake.inject("fail", match="GET .*/waiting$", status=429, headers={"Retry-After": "1"})
    assert app.outcome("acme/waiting") == "waiting"
    with serving():
        until(store, missed="synced", waiting="synced")
    assert outcomes(store)["acme/recent"] == "up-to-date"
    assert len(store.mirrors.runs("acme/missed")) == 2


@pytest.mark.parametrize("pause", ["suspended", "archived"])
def test_a_fork_that_can_run_again_does_not_wait_for_its_schedule(app, store, pause):
    fork = app.fork()
    app.configure(defaults={"schedule": NEVER})
    app.sync()
    paused = app.installation if pause == "suspended" else fork.state
    setattr(paused, pause, True)
    assert app.outcome() == "skipped"
    with serving() as service:
        wait_until(service.mirrors, "the discovery")
        setattr(paused, pause, False)
        service.request_discovery("acme")
        until(store, project="up-to-date")


def test_a_reload_keeps_the_credentials_that_work(app):
    with serving() as service:
        app.configure(app={"id": app.fake.app.id + 1})
        service.reload(read)
        assert service.config.app.id == app.fake.app.id
        assert "rejected the App's credentials" in service.health().problems[0]
        app.configure(defaults={"schedule": NEVER})
        app.fake.inject("fail", times=float("inf"))
        service.reload(read)
        assert service.config.defaults.schedule == NEVER


def test_a_waiting_mirror_is_tried_again_at_its_time(app, store):
    app.fork()
    app.move_upstream()
    app.configure(defaults={"schedule": NEVER})
    app.fake.inject("fail", match="POST .*/pulls", status=429, headers={"Retry-After": "1"})
    with serving():
        until(store, project="synced")
    landed, waited = store.mirrors.runs("acme/project")
    assert landed.at > waited.result.retry_at


def test_requests_find_new_forks_and_sync_them_and_leave_nothing_open(app, store):
    app.configure(defaults={"schedule": NEVER})
    with serving() as service:
        wait_until(lambda: app.fake.log("read")[3:], "the first discovery")
        app.fake.app.install("late")
        fork = app.fork("late/project")
        service.request_discovery("Late")
        wait_until(lambda: outcomes(store), "the new fork")
        tip = app.move_upstream()
        service.request_sync(["late/project", "no/such-mirror"])
        wait_until(lambda: outcomes(store) == {"late/project": "synced"}, "the sync")
        service.request_sync(["late/project"], force=True)
        wait_until(lambda: len(store.mirrors.runs("late/project")) == 3, "the forced run")

        app.fake.repositories.pop(fork.name)
        service.request_discovery()
        wait_until(lambda: outcomes(store) == {"late/project": "skipped"}, "the fork to retire")
        assert (service.mirrors(), service.health().problems) == ([], ())
    assert fork.tip() == tip
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("worker")]
    assert not [child for child in psutil.Process().children() if child.name() == "git"]


def test_a_failed_discovery_keeps_the_fleet_and_says_so(app, store):
    app.fork()
    with serving() as service:
        until(store, project="up-to-date")
        app.fake.inject("fail", match="/installation/repositories", times=3)
        service.request_discovery("acme")
        wait_until(lambda: service.health().problems, "the problem")
        assert [mirror.name for mirror in service.mirrors()] == ["acme/project"]


def test_jobs_that_do_not_begin_are_a_problem_until_they_do(app, monkeypatch, caplog):
    monkeypatch.setattr(service_module, "_LONGEST_USUAL_WAIT", 0.5)
    monkeypatch.setattr(service_module, "_UPKEEP", service_module._EVERY_SECOND)
    monkeypatch.setattr(service_module, "_EVERY_SECOND", Slots(Schedule.parse("1s"), "other"))
    freed = threading.Event()
    monkeypatch.setattr(Runner, "run", lambda *_: freed.wait() and [])
    with serving() as service:
        try:
            wait_until(lambda: service.health().problems, "the problem")
            assert service.health().longest_wait > 0.5
        finally:
            freed.set()
        wait_until(lambda: not service.health().problems, "its end")
    assert "has not begun" in caplog.text


def test_forks_that_name_no_upstream_are_queued_by_the_one_they_had(github, monkeypatch):
    scene = AppScene(github, Path.cwd())
    forks = [scene.fork(f"acme/{name}").name for name in ("one", "other")]
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": forks}))
    invoke("sync")
    jobs = []
    monkeypatch.setattr(Runner, "run", lambda _, job, _stop: jobs.append(job) or [])
    with serving() as service:
        wait_until(service.mirrors, "the mirrors")
        service.request_sync(forks)
        wait_until(lambda: [job for job in jobs if job.targets][1:], "both jobs")
    [upstream] = {job.upstream for job in jobs if job.targets}
    assert upstream.endswith(scene.upstream.name)


def write_plain_config(scene, *, digests=(), **settings):
    mirror = {"fork": scene.fork.name, "upstream": scene.upstream.name, **settings}
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [mirror], "digests": digests}))


def test_digests_keep_their_schedules_and_catch_up(plain_scene, store):
    digests = [
        {"name": name, "markdown": f"{name}.md", "schedule": schedule}
        for name, schedule in {"often": "1s", "missed": "@yearly", "new": "@yearly"}.items()
    ]
    write_plain_config(plain_scene, digests=digests)
    plain_scene.upstream.commit("Add the parser", {"parser.py": "1"})
    invoke("sync")
    store.upkeep.take_turns([digest_chore("missed")], time.time() - 400 * 86400, 0)
    with serving():
        wait_until(lambda: Path("often.md").exists() and Path("missed.md").exists(), "digests")
    assert "Add the parser" in Path("missed.md").read_text()
    assert not Path("new.md").exists()


def test_a_due_digest_waits_for_the_due_syncs_of_its_own_mirrors(plain_scene, store, monkeypatch):
    mirror = {"fork": plain_scene.fork.name, "upstream": plain_scene.upstream.name}
    digests = [
        {"name": "all", "markdown": "all.md"},
        {"name": "other", "markdown": "other.md", "mirrors": ["other"]},
    ]
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [mirror], "digests": digests}))
    invoke("sync")
    invoke("digest")
    long_ago = time.time() - 400 * 86400
    store.mirrors.confirm(store.mirrors.names(), long_ago)
    store.upkeep.take_turns([digest_chore("all"), digest_chore("other")], long_ago, 0)
    plain_scene.upstream.commit("Add the parser", {"parser.py": "1"})
    run = Runner.run

    def sync_after_the_other_digest(runner, job, should_stop):
        if job.kind == "sync":
            wait_until(lambda: store.digest_runs.last_at("other") > long_ago, "the other digest")
        return run(runner, job, should_stop)

    monkeypatch.setattr(Runner, "run", sync_after_the_other_digest)
    with serving():
        wait_until(Path("all.md").exists, "the digest")
    assert "Add the parser" in Path("all.md").read_text()
    assert "Stale" not in Path("all.md").read_text()


def test_a_first_digest_covers_every_sync_since_the_service_began(plain_scene, store):
    write_plain_config(plain_scene, digests=[{"markdown": "weekly.md", "schedule": NEVER}])
    invoke("sync")
    with serving():
        wait_until(store.cursors.destinations, "the destination's start")
    for part in ("parser", "lexer"):
        plain_scene.upstream.commit(f"Add the {part}", {f"{part}.py": "1"})
        invoke("sync")
    invoke("digest")
    assert "Add the parser" in Path("weekly.md").read_text()


def test_sighup_and_sigterm(plain_scene, tmp_path, store):
    fork, upstream = plain_scene.fork, plain_scene.upstream
    write_plain_config(plain_scene, schedule="1s", method="none")
    daemon = Daemon(tmp_path / "home", ["serve", "--port", 0], {}).start()
    try:
        url = daemon.wait_for("Serving on ").log.partition("Serving on ")[2].split()[0]
        Path("mirrorbot.yml").write_text("mirors: []")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for("the old one stands")
        tip = upstream.commit("Move on", {"new": "1"})
        wait_until(lambda: fork.tip("mirrorbot/main") == tip, "the old config's proposal")
        assert requests.get(f"{url}/healthz").ok

        hook = fork.repo.path / "hooks/pre-receive"
        hook.write_text(
            f"#!/bin/sh\ngrep -q refs/heads/main || exit 0\ntouch {tmp_path}/pushing\n"
            f"until grep -q Stopping {daemon.log_file}; do sleep 0.05; done\n"
        )
        write_plain_config(plain_scene, schedule="1s", method="auto")
        daemon.process.send_signal(signal.SIGHUP)
        wait_until((tmp_path / "pushing").exists, "the new config's push")
        assert daemon.stop() == 0
    finally:
        daemon.kill()
    assert fork.tip() == tip
    assert list(outcomes(store).values()) == ["synced"]
    assert "Traceback" not in daemon.log


def test_serve_refuses_to_start_without_a_usable_key(app):
    Path("app.pem").unlink()
    daemon = Daemon(Path("home").absolute(), ["serve", "--port", 0], {}).start()
    assert daemon.process.wait(60) == 2
    assert "Cannot read the App's key" in daemon.log
