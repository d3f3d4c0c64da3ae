"""Waits that GitHub asks for: between writes, after refusals and for a new token."""

import time
from itertools import pairwise

import pytest

from mirrorbot.errors import MirrorbotError, RateLimited, UsageError
from mirrorbot.forges.access import access_for
from mirrorbot.forges.github.app import budget
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.manifest import Registration
from mirrorbot.forges.github.app.questions import About
from mirrorbot.forges.reply import Reply
from mirrorbot.service.web.events import HANDLERS
from mirrorbot.settings.model import App, Config

INTERVAL = "MIRRORBOT_GITHUB_WRITE_INTERVAL"


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    """Time moves only by sleeping, for the bot and the fake alike."""
    start, pauses = time.time(), []
    monkeypatch.setattr(time, "time", lambda: start + sum(pauses))
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


def as_the_app():
    return access_for(Config(app=App(id=42, private_key_file="app.pem")))


@pytest.fixture(params=["token", pytest.param("app", marks=pytest.mark.thorough)])
def forges(request, github):
    """Two repositories under one token or installation, each with a branch to propose."""
    access = access_for(Config())
    if request.param == "app":
        # The clock that signs the App's requests for tokens does not follow `slept`.
        request.getfixturevalue("app").fake.app.token_lifetime = 86400
        access = as_the_app()
    source = request.getfixturevalue("source")
    source.commit("Next", {"next.txt": "1"}, branch="next", parents=[source.tip()])
    for name in ("acme/a", "acme/b"):
        github.create(name, source)
    return [access.for_fork(name).locate(name).forge for name in ("acme/a", "acme/b")]


def propose(forge):
    return forge.open_pull_request("next", "main", "Sync", "", draft=False)


def test_writes_wait_only_for_what_remains_of_a_second(forges, fake, slept, monkeypatch):
    monkeypatch.delenv(INTERVAL)
    propose(forges[0])
    forges[0].describe()
    assert sum(slept) == 0
    time.sleep(0.75)
    propose(forges[1])
    forges[1].edit_pull_request(1, "New", "")
    gaps = [second.at - first.at for first, second in pairwise(fake.log("write"))]
    assert gaps == pytest.approx([1, 1], abs=0.001)


@pytest.mark.parametrize("text", ["1s", "-1", "nan"])
def test_an_interval_that_is_no_number_of_seconds_is_refused(on_github, monkeypatch, text):
    monkeypatch.setenv(INTERVAL, text)
    with pytest.raises(UsageError, match=INTERVAL):
        on_github.open()


def test_the_wait_doubles_with_each_refusal_and_holds_every_fork(forges, fake):
    refusal = fake.inject(
        "fail", match="write", status=422, message="was submitted too quickly", times=99
    )
    waits = []
    for _ in range(6):
        for forge in forges:
            with pytest.raises(RateLimited) as raised:
                propose(forge)
        waits.append(round(raised.value.retry_at - time.time()))
        time.sleep(waits[-1] + 1)
    assert (waits, refusal.seen) == ([60, 120, 240, 480, 960, 1920], 6)

    fake.faults.clear()
    propose(forges[0])
    fake.inject("fail", status=429)
    with pytest.raises(RateLimited) as raised:
        propose(forges[1])
    assert round(raised.value.retry_at - time.time()) == 60


@pytest.mark.parametrize(
    ("headers", "meant"),
    [({}, 60), ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "99999999999"}, 3660)],
)
def test_a_clock_that_is_set_back_makes_no_wait_longer(slept, headers, meant):
    spender = budget.Budget(budget.MemoryLedger(), "acme")
    spender.after_reply(headers)
    spender.note_refusal(Reply(429, headers, None))
    slept.append(-86400)
    assert spender.limit_on_a_run().retry_at - time.time() == pytest.approx(meant)


def test_a_merge_counts_as_a_creation(forges, fake, monkeypatch):
    monkeypatch.setattr(budget, "_CREATION_LIMITS", ((60, 2),))
    pull = propose(forges[0])
    forges[0].land(pull, pull.head_commit, "main", "merge", "Sync", "")
    with pytest.raises(budget.Paced):
        propose(forges[1])


def mints(fake):
    return sum(request.path.endswith("access_tokens") for request in fake.requests)


@pytest.mark.parametrize("lag", [1, 4.5])
def test_a_new_token_that_is_refused_at_first_is_kept(app, lag):
    app.fake.app.token_lag = lag
    assert as_the_app().app.installation_on("acme").repositories() == {}
    assert mints(app.fake) == 1


def test_a_token_that_never_works_is_replaced_once_and_reported(app):
    app.fake.app.token_lag = 3600
    with pytest.raises(MirrorbotError, match="rejected the token"):
        as_the_app().app.installation_on("acme").repositories()
    assert mints(app.fake) == 2


def test_git_gets_the_old_token_until_the_new_one_works(app):
    app.fake.app.token_lifetime = 100
    installation = as_the_app().app.installation_on("acme")
    old = installation.token()
    time.sleep(80)
    assert (installation.token(), mints(app.fake)) == (old, 2)
    time.sleep(6)
    assert installation.token() != old


def test_the_next_process_starts_with_the_batch_size_that_worked(app):
    app.fake.repositories_per_query = 2
    timeouts = []
    for _ in range(2):
        app.fake.requests.clear()
        inquiry = Inquiry(as_the_app().app.installation_on("acme"))
        inquiry.ask(About(f"acme/fork-{number}") for number in range(8))
        timeouts.append(any(request.status == 502 for request in app.fake.requests))
    assert timeouts == [True, False]


def test_the_app_subscribes_to_every_event_that_the_service_handles():
    manifest = Registration(webhook_url="https://bot.example.com").manifest("http://127.0.0.1")
    unasked = {"installation", "installation_repositories"}
    # A suite's end says all that its runs do, in one delivery.
    assert set(HANDLERS) - unasked - {"check_run"} <= set(manifest["default_events"])
