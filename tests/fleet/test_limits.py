"""Tokens that expire, and rate limits."""

import time

import pytest

from mirrorbot.errors import RateLimited
from mirrorbot.forges.github.app import budget
from mirrorbot.forges.github.app.budget import Budget, MemoryLedger, Paced
from mirrorbot.forges.github.app.installations import GitHubApp
from mirrorbot.settings.model import App

pytestmark = pytest.mark.thorough


@pytest.fixture
def clock(monkeypatch):
    """Sleeping moves the time on at once, for the bot and the fake alike."""
    ahead, now, sleep = [0], time.time, time.sleep

    def skip(seconds):
        if seconds < 1:
            sleep(seconds)
        else:
            ahead[0] += seconds

    monkeypatch.setattr(time, "time", lambda: now() + ahead[0])
    monkeypatch.setattr(time, "sleep", skip)
    return ahead


def mints(app):
    return len([each for each in app.fake.requests if each.path.endswith("access_tokens")])


def test_a_token_is_kept_and_then_replaced_well_before_its_end(app):
    app.fake.app.token_lifetime = 1
    (installation,) = GitHubApp(
        App(id=42, private_key_file="app.pem"), MemoryLedger()
    ).installations()
    first = installation.token()
    assert installation.token() == first
    time.sleep(app.installation.secrets[first] - 0.2 - time.time())
    assert installation.token() != first


def test_a_token_that_runs_out_during_a_fetch(app):
    fork = app.fork()
    tip = app.move_upstream()
    app.fake.app.token_lifetime = 1

    def outlast_the_token():
        app.fake.app.token_lifetime = 3600
        time.sleep(1.05)

    app.fake.inject(outlast_the_token, match="fetch POST /upstream")
    assert app.outcome() == "synced"
    assert fork.tip() == tip
    assert 401 in [each.status for each in app.fake.log("fetch")]


def test_a_revoked_token_is_replaced(app, clock):
    app.fork()
    app.fake.inject(app.installation.secrets.clear, match="graphql")
    assert app.outcome() == "up-to-date"
    assert mints(app) == 2


@pytest.mark.parametrize(
    "refusal",
    [
        {"status": 403, "message": "You have exceeded a secondary rate limit"},
        {"status": 429, "headers": {"Retry-After": "900"}},
    ],
)
def test_a_throttled_installation_is_left_alone_and_delays_no_other(app, refusal):
    app.fake.app.install("other")
    for name in ("acme/a", "acme/b", "acme/c", "other/d"):
        app.fork(name)
    app.move_upstream()
    fault = app.fake.inject("fail", match="/repos/acme/", times=99, **refusal)
    results = app.sync()
    assert [each["outcome"] for each in results.values()] == ["waiting"] * 3 + ["synced"]
    assert results["acme/c"]["retry_at"] > time.time() + 30
    assert fault.seen == 1
    app.fake.faults.clear()
    assert app.outcomes()["acme/c"] == "synced"


def test_no_run_begins_on_the_last_of_the_hours_requests(app):
    app.fork()
    app.move_upstream()
    app.installation.limit = 20
    assert app.outcome() == "waiting"
    assert app.results[0]["retry_at"] == app.installation.reset
    assert app.host.writes() == 0


def test_a_rate_limit_that_graphql_reports_with_status_200(app):
    app.fork()
    app.sync()
    app.fake.graphql_error = {"type": "RATE_LIMITED", "message": "API rate limit exceeded"}
    assert app.outcome() == "waiting"


def test_a_pass_paces_its_writes_and_lets_other_installations_go_first(app, clock, monkeypatch):
    monkeypatch.setattr(budget, "_CREATION_LIMITS", ((60, 9), (3600, 500)))
    app.fake.writes_per_minute = 9
    app.fake.app.install("other")
    for name in ("acme/a", "acme/b", "other/c"):
        app.fork(name)
    app.move_upstream()
    assert list(app.outcomes().items()) == [(n, "synced") for n in ("acme/a", "other/c", "acme/b")]
    assert 50 < clock[0] < 65
    assert "for GitHub's rate limit, with 1 fork to go" in app.said


def test_the_budget_never_allows_more_than_github_does(clock):
    ledger, made = MemoryLedger(), []
    spender = Budget(ledger, "acme")
    while len(made) < 1100:
        try:
            spender.before_request("POST", "/repos/acme/a/pulls")
            made.append(time.time())
        except Paced as limit:
            assert Budget(ledger, "other").limit_on_a_run() is None
            clock[0] += limit.retry_at - time.time()
    assert min(b - a for a, b in zip(made, made[80:], strict=False)) > 60
    assert min(b - a for a, b in zip(made, made[500:], strict=False)) > 3600
    assert made[-1] - made[0] < 2.1 * 3600


def test_a_spent_limit_stops_every_request_until_it_resets(clock):
    spender = Budget(MemoryLedger(), "acme")
    reset = int(time.time()) + 600
    spender.after_reply({"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)})
    with pytest.raises(RateLimited):
        spender.before_request("GET", "/repos/acme/a")
    clock[0] += 601
    assert spender.limit_on_a_run() is None
