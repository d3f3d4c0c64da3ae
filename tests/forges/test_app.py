"""An installation's two budgets, and the size of its queries."""

import time

import pytest

from mirrorbot.errors import MirrorbotError, RateLimited
from mirrorbot.forges import api
from mirrorbot.forges.github.app.budget import MemoryLedger
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.installations import GitHubApp
from mirrorbot.forges.github.app.questions import About
from mirrorbot.settings.model import App


@pytest.fixture
def installation(app, monkeypatch):
    monkeypatch.setattr(api, "_PAUSES_BEFORE_RESENDING", (0, 0))
    (found,) = GitHubApp(App(id=42, private_key_file="app.pem"), MemoryLedger()).installations()
    return found


def queries(app, installation, repositories=1):
    """The statuses of the requests that one new inquiry takes."""
    app.fake.requests.clear()
    Inquiry(installation).ask(About(f"acme/fork-{number}") for number in range(repositories))
    return [each.status for each in app.fake.requests if each.path == "/api/graphql"]


def test_spent_graphql_points_stop_only_queries(app, installation):
    app.installation.points_used = app.installation.limit
    for _ in range(2):
        with pytest.raises(RateLimited):
            queries(app, installation)
    assert app.fake.requests == []
    assert installation.budget.limit_on_a_run() is None
    assert installation.repositories() == {}


def test_few_graphql_points_put_no_run_off(app, installation):
    app.installation.points_used = app.installation.limit - 5
    queries(app, installation)
    assert installation.budget.limit_on_a_run() is None


def test_spent_requests_stop_runs_but_not_queries(app, installation):
    app.installation.used = app.installation.limit
    with pytest.raises(RateLimited):
        installation.repositories()
    assert installation.budget.limit_on_a_run().retry_at == app.installation.reset
    assert queries(app, installation) == [200]


def test_a_secondary_limit_stops_both(app, installation):
    app.fake.inject("fail", match="graphql", status=403, headers={"Retry-After": "60"})
    with pytest.raises(RateLimited):
        queries(app, installation)
    with pytest.raises(RateLimited):
        installation.repositories()


def test_a_query_and_the_request_for_a_token_are_sent_again(app, installation):
    minting = app.fake.inject("lose", match="access_tokens")
    app.fake.inject("fail", match="graphql")
    assert queries(app, installation, 8) == [502, 200]
    assert minting.seen == 2


def test_a_batch_size_that_worked_is_kept_and_later_raised(app, installation):
    app.fake.repositories_per_query = 2
    assert 502 in queries(app, installation, 8)
    assert queries(app, installation, 8) == [200] * 4
    app.fake.repositories_per_query = 100
    assert [len(queries(app, installation, 8)) for _ in range(25)][-1] == 1


def test_an_outage_leaves_batches_as_large_as_they_were(app, installation):
    app.fake.inject("fail", match="graphql", times=99)
    with pytest.raises(MirrorbotError, match="HTTP 502"):
        queries(app, installation, 8)
    app.fake.faults.clear()
    assert queries(app, installation, 8) == [200]


def test_a_token_is_replaced_once_the_clock_has_gone_back(installation, monkeypatch):
    first = installation.token()
    assert installation.token() == first
    earlier = time.time() - 60
    monkeypatch.setattr(time, "time", lambda: earlier)
    assert installation.token() != first
