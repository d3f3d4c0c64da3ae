"""The cluster's parts, in this process, on real Redis and PostgreSQL."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mirrorbot.errors import RateLimited, UsageError
from mirrorbot.forges.github.app.budget import Budget
from mirrorbot.forges.reply import Reply
from mirrorbot.home import Home
from mirrorbot.service.jobs import Job, Target
from mirrorbot.service.problems import Problems
from mirrorbot.service.runner import Runner
from mirrorbot.settings.model import Config

pytestmark = pytest.mark.real
pytest.importorskip("celery")

from mirrorbot.service.cluster import routing  # noqa: E402
from mirrorbot.service.cluster.broker import Broker  # noqa: E402
from mirrorbot.service.cluster.dispatch import Dispatch  # noqa: E402
from mirrorbot.service.cluster.execution import Execution  # noqa: E402
from mirrorbot.service.cluster.ledger import SharedLedger  # noqa: E402
from mirrorbot.service.cluster.queue import CeleryQueue  # noqa: E402

JOB = Job("sync", "acme", (Target("acme/engine", "acme/engine"),), upstream="example/engine")


@pytest.fixture
def broker(redis_server):
    broker = Broker.reach(Config(broker_url=redis_server.url))
    yield broker
    broker.close()


@pytest.fixture
def execution(broker, postgres):
    config = Config(database_url=postgres.new_database())
    return Execution(config, Home.from_environment(), broker)


def waiting(broker):
    return sum(routing.backlogs(broker).values())


def test_a_job_that_is_waiting_is_sent_again_only_to_be_sooner(broker):
    dispatch, later = Dispatch(broker), replace(JOB, not_before=time.time() + 600)
    for job, expected in [(later, 1), (JOB, 2), (JOB, 2), (later, 2), (Job("upkeep"), 3)]:
        dispatch.submit(job)
        assert waiting(broker) == expected
    dispatch.note_begun(JOB, 1)
    dispatch.submit(JOB)
    assert waiting(broker) == 4


def test_a_message_that_vanished_is_sent_again_after_a_takeover(broker, monkeypatch):
    dispatch, start = Dispatch(broker), broker.now()

    def submit_after(seconds):
        monkeypatch.setattr(broker, "now", lambda: start + seconds)
        dispatch.submit(JOB)
        return waiting(broker)

    def take():
        with broker.redis() as redis:
            redis.rpop(routing.queue_for(JOB))

    assert (submit_after(0), submit_after(100)) == (1, 1)
    take()
    dispatch.put_off(JOB, sent=start)
    take()
    assert (submit_after(120), submit_after(140)) == (0, 1)


def test_the_longest_wait_counts_from_when_a_job_fell_due(broker, monkeypatch):
    dispatch, start = Dispatch(broker), broker.now()
    assert routing.longest_wait(broker) == 0
    dispatch.submit(Job("upkeep", not_before=time.time() + 5000))
    assert routing.longest_wait(broker) == 0
    dispatch.submit(JOB)
    monkeypatch.setattr(broker, "now", lambda: start + 1000)
    dispatch.submit(replace(JOB, account="newer"))
    assert routing.longest_wait(broker) == pytest.approx(1000, abs=100)


def test_digests_do_not_wait_behind_a_backlog_of_syncs(broker):
    dispatch, kinds = Dispatch(broker), []
    for number in range(40):
        dispatch.send(replace(JOB, upstream=f"example/{number}"), sent=0)
    for number in range(5):
        dispatch.send(Job("digest", digest=str(number)), sent=0)

    def take(body, message):
        kinds.append(body[0][0]["kind"])
        message.ack()

    queues = [broker.celery.amqp.queues[name] for name in routing.backlogs(broker)]
    with broker.celery.connection_for_read() as link, link.Consumer(queues, callbacks=[take]):
        while len(kinds) < 10:
            link.drain_events(timeout=60)
    assert kinds.count("digest") == 5


def test_a_message_delivered_twice_runs_once(broker, execution, monkeypatch):
    runs = []
    monkeypatch.setattr(Runner, "run", lambda _, job, stop: runs.append(job) or [Job("upkeep")])
    sent = broker.now()
    execution.attempt(JOB, sent)
    execution.attempt(JOB, sent)
    assert (runs, waiting(broker)) == ([JOB], 1)
    execution.attempt(JOB, broker.now())
    assert runs == [JOB, JOB]


def test_a_job_that_keeps_killing_its_worker_is_given_up_aloud(
    broker, execution, monkeypatch, caplog
):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(Runner, "run", die)
    sent = broker.now()
    for _ in range(5):
        with pytest.raises(SystemExit):
            execution.attempt(JOB, sent)
    execution.attempt(JOB, sent)
    assert "The sync of acme/engine is left until its next turn" in caplog.text
    with pytest.raises(SystemExit):
        execution.attempt(JOB, broker.now())


def test_machines_share_their_rate_budgets(broker, redis_server):
    east, west = (Budget(SharedLedger(broker), "acme") for _ in range(2))
    for budget in [east, west] * 40:
        budget.before_request("POST", "/repos/acme/engine/pulls")
    with pytest.raises(RateLimited):
        east.before_request("POST", "/repos/acme/engine/pulls")

    west.before_request("GET", "/repos/acme/engine")
    east.note_refusal(Reply(429, {"retry-after": "600"}, None))
    east.note_refusal(Reply(429, {"retry-after": "0"}, None))
    Budget(SharedLedger(broker), "another").before_request("GET", "/repos/another/engine")
    with pytest.raises(RateLimited):
        west.before_request("GET", "/repos/acme/engine")
    redis_server.stop()
    with pytest.raises(RateLimited):
        west.before_request("GET", "/repos/acme/engine")


def test_shared_budgets_wait_no_longer_after_the_clock_is_set_back(broker, monkeypatch):
    refused, busy = (Budget(SharedLedger(broker), name) for name in ("refused", "busy"))
    refused.note_refusal(Reply(429, {"retry-after": "60"}, None))
    for _ in range(80):
        busy.before_request("POST", "/repos/acme/engine/pulls")
    real = time.time

    for seconds_later, is_limited in [(0, True), (62, False)]:
        monkeypatch.setattr(time, "time", lambda later=seconds_later: real() - 86400 + later)
        assert [bool(each.limit_on_a_run()) for each in (refused, busy)] == [is_limited] * 2


def test_a_job_kept_for_redis_waits_no_longer_after_the_clock_is_set_back(
    broker, postgres, monkeypatch
):
    config = Config(database_url=postgres.new_database())
    service = SimpleNamespace(config=config, home=Home.from_environment(), problems=Problems())
    waits, real = [], time.time
    monkeypatch.setattr(CeleryQueue, "_keep_sending", lambda _: None)
    monkeypatch.setattr(Dispatch, "submit", lambda _, j: waits.append(j.not_before - time.time()))
    queue = CeleryQueue(service, broker)
    queue.submit(replace(JOB, not_before=time.time() + 600))
    monkeypatch.setattr(time, "time", lambda: real() - 86400)
    queue.close()
    assert waits == [pytest.approx(570, abs=30)]


def test_every_queue_has_one_machine_and_only_a_dead_ones_queues_move():
    machines = [f"machine {number}" for number in range(5)]
    shares = [routing.share_of(machine, machines) for machine in machines]
    assert sorted(queue for share in shares for queue in share) == sorted(routing.CACHE_QUEUES)
    after = [routing.share_of(machine, machines[1:]) for machine in machines[1:]]
    assert all(old < new for old, new in zip(shares[1:], after, strict=True))
    assert set().union(*after) == set(routing.CACHE_QUEUES)


@pytest.mark.parametrize(
    "url",
    [
        "amqp://guest:hunter2@127.0.0.1",
        "127.0.0.1:6379",
        "redis://:hunter2/more@127.0.0.1",
        "redis://:hunter2#more@127.0.0.1",
        "redis://:hunter2?more@127.0.0.1",
        "redis://:hunter2@127.0.0.1/first",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:hunter2@127.0.0.1/0?pasword=hunter2",
    ],
)
def test_an_unreadable_broker_url_is_explained_and_not_shown(url):
    with pytest.raises(UsageError, match="must look like") as refusal:
        Broker(Config(broker_url=url))
    assert "hunter2" not in str(refusal.value)


def test_a_missing_certificate_file_is_named():
    with pytest.raises(UsageError, match=r"Cannot read /no/such\.crt"):
        Broker(Config(broker_url="rediss://127.0.0.1/0?ssl_ca_certs=/no/such.crt"))


def test_tls_checks_the_certificate():
    import ssl

    app = Broker(Config(broker_url="rediss://:hunter2@127.0.0.1/0")).celery
    assert app.connection_for_write().ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED
