import time
from contextlib import suppress

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mirrorbot.settings.model import Digest
from mirrorbot.store import StoreError
from tests.support.cli import invoke
from tests.support.digests import open_store
from tests.support.web import Desk, mirror, result, signed


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_count_the_fleet():
    desk = Desk(mirror("acme/a"), mirror("acme/b"), mirror("acme/c"))
    lag = {"behind": 12, "behind_since": int(time.time()) - 5000}
    desk.record(result("acme/a", "conflict", **lag), result("acme/b"))
    found = samples(desk.client())
    assert found["mirrorbot_branches", "conflict"] == found["mirrorbot_branches", "none"] == 1
    assert found["mirrorbot_branches", "failed"] == 0
    assert found["mirrorbot_troubled_branches", "conflict"] == 1
    assert found["mirrorbot_most_commits_behind",] == 12
    assert 5000 <= found["mirrorbot_longest_lag_seconds",] < 6000


def test_neither_mirrors_nor_strangers_add_series():
    desk = Desk()
    client = desk.client()
    client.post("/webhook", **signed("made-up", {}, secret="a guess"))
    before = samples(client)
    for number in range(20):
        desk.scheduled.append(mirror(f"acme/fork-{number}"))
        client.post("/webhook", **signed(f"made-up-{number}", {}, secret="a guess"))
    desk.record(*(result(each.name, "failed") for each in desk.scheduled))
    after = samples(client)
    assert after.keys() == before.keys()
    assert max(v for k, v in after.items() if k[0] == "mirrorbot_webhooks_total") == 21


def test_a_failed_mirror_leaves_the_service_healthy_and_a_stopped_scheduler_does_not():
    desk = Desk(mirror("acme/a"))
    desk.record(result("acme/a", "failed"))
    assert desk.client().get("/healthz").text == "ok\n"
    desk.alive = False
    assert desk.client().get("/healthz").status_code == 503


def test_an_unreadable_database_is_unhealthy_and_gives_no_counts():
    desk = Desk(mirror("acme/a"))
    desk.damage_database()
    health, found = desk.client().get("/healthz"), samples(desk.client())
    assert (health.status_code, health.text) == (503, "the database cannot be used\n")
    assert found["mirrorbot_database_up",] == 0
    assert ("mirrorbot_branches", "failed") not in found


def test_a_digest_that_cannot_be_made_shows_but_leaves_the_service_healthy():
    desk = Desk(mirror("acme/a"))
    desk.config = desk.config.model_copy(update={"digests": (Digest(name="team", markdown="-"),)})
    with open_store() as store:
        for name in ("team", "no longer in the config"):
            store.digest_runs.note(name, time.time(), "'titel' is undefined", completed=False)
    found = samples(desk.client())
    assert found["mirrorbot_failing_digests",] == found["mirrorbot_service_problems",] == 1
    assert desk.client().get("/").text.count("is undefined") == 1
    assert desk.client().get("/healthz").status_code == 200


@pytest.mark.parametrize("table", ["chores", "runs"])
def test_a_database_that_refuses_writes_shows_everywhere_until_one_succeeds(table):
    desk = Desk(mirror("acme/a"))
    refuse = (
        f"CREATE TRIGGER full BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'No room'); END"
    )
    with open_store() as store, store.database.writing() as connection:
        connection.exec_driver_sql(refuse)
    with suppress(StoreError):
        desk.record(result("acme/a"))

    assert desk.client().get("/healthz").status_code == 503
    assert samples(desk.client())["mirrorbot_database_up",] == 0
    assert "No room" in desk.client().get("/").text
    assert "No room" in invoke("status").stdout

    with open_store() as store, store.database.writing() as connection:
        connection.exec_driver_sql("DROP TRIGGER full")
    desk.record(result("acme/a"))
    with open_store() as store, store.database.writing():
        assert desk.client().get("/healthz").status_code == 200
