import re
import time
from dataclasses import replace
from urllib.parse import urljoin

import pytest
from hypothesis import HealthCheck, given, settings

from mirrorbot.jobs.sync_job import run_mirror
from mirrorbot.results import CommitTitle, Conflict, Outcome
from mirrorbot.service.web import pages, reading
from mirrorbot.store.mirrors import Mirrors
from mirrorbot.store.outbox import Outbox
from mirrorbot.store.records import Post
from tests.support.reading import UNPRINTABLE, hostile_text, read_html
from tests.support.repos import Repo
from tests.support.web import SAME_ORIGIN, Desk, mirror, result

DAY = 86400


def names_on(answer):
    assert answer.status_code == 200
    return re.findall(r'<th scope="row"><a [^>]*>(.*?)</a>', answer.text)


def text_of(answer):
    return " ".join(read_html(answer.text).text.split())


def links_to(page, answer):
    return [link for link in read_html(answer.text).links if link.startswith(f"{page}?")]


@pytest.fixture
def desk():
    names = ["fine", "new", "open", "old", "stuck", "torn", "broken"]
    desk = Desk(*(mirror(f"acme/{name}") for name in names))
    desk.record(result("acme/old"), result("acme/stuck", "proposed"), ago=9 * DAY)
    desk.record(result("acme/torn"), ago=5 * DAY)
    desk.record(
        result("acme/fine", behind=0, upstream="origin/project"),
        result("acme/open", "proposed"),
        result("acme/stuck", "proposed"),
        result("acme/broken", "failed", "The token has expired."),
        result("acme/gone", "skipped", "It is archived."),
        result(
            "acme/torn",
            "conflict",
            "One file conflicts.",
            behind=1644,
            pull_request=7,
            pull_request_url="https://github.com/acme/torn/pull/7",
        ),
    )
    return desk


def test_what_needs_attention_comes_first(desk):
    answer = desk.client().get("/")
    order = ["broken", "torn", "old", "stuck", "open", "fine", "gone", "new"]
    assert names_on(answer) == [f"acme/{name}" for name in order]
    assert "4 Need attention 1 In progress 1 In step 2 Skipped or not run" in text_of(answer)
    assert "conflict One file conflicts. Pull request #7 1,644 commits 5 days ago" in text_of(
        answer
    )
    assert "failed The token has expired. unknown never" in text_of(answer)
    assert "https://github.com/acme/torn/pull/7" in read_html(answer.text).links


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("q=TOKEN+acme", ["acme/broken"]),
        ("q=origin/project", ["acme/fine"]),
        ("q=stale", ["acme/old"]),
        ("show=pending", ["acme/open"]),
        ("show=pending&q=torn", []),
        ("q=torn&show=nothing&page=99", ["acme/torn"]),
        ("q=torn&page=x", ["acme/torn"]),
    ],
)
def test_filters(desk, query, names):
    assert names_on(desk.client().get(f"/?{query}")) == names


def test_a_large_fleet_is_paged_and_read_once(monkeypatch):
    names = [f"acme/fork-{number:03}" for number in range(550)]
    desk = Desk(*map(mirror, names))
    desk.record(*map(result, names[:-1]), result(names[-1], "held"))
    readings, states = [], Mirrors.states
    monkeypatch.setattr(Mirrors, "states", lambda self: readings.append(1) or states(self))
    monkeypatch.setattr("mirrorbot.service.web.overview._SECONDS_REUSED", 3600)
    client = desk.client()
    shown = [names_on(client.get(f"/?page={page}")) for page in range(1, 7)]
    assert [len(page) for page in shown] == [100] * 5 + [50]
    assert [name for page in shown for name in page] == [names[-1], *names[:-1]]
    assert len(readings) == 1


def test_an_empty_fleet_says_what_to_do_and_makes_no_database():
    desk = Desk()
    assert "There are no mirrors yet" in desk.client().get("/").text
    assert not desk.home.state.exists()


def test_trouble_of_the_service_itself_is_shown(desk, monkeypatch):
    desk.alive, desk.problems = False, ("The new config was refused.",)
    unsent = Post("#news", "key", "slack", [], time.time(), error="Slack is down.")
    monkeypatch.setattr(Outbox, "pending", lambda _: [unsent])
    text = text_of(desk.client().get("/"))
    for notice in ("The scheduler has stopped", "config was refused", "Slack is down."):
        assert notice in text
    desk.damage_database()
    answer = desk.client().get("/")
    assert answer.status_code == 503
    assert "Cannot use the database" in answer.text


def test_runs_that_ended_alike_are_one_line_and_older_ones_a_link_away(monkeypatch):
    monkeypatch.setattr(pages, "RUNS_PER_PAGE", 5)
    desk = Desk(mirror("acme/app"))
    failure = result("acme/app", "failed", "No route.", branch=None)
    for each in [result("acme/app", "synced", "The first."), result("acme/app"), failure]:
        desk.record(each)
    for _ in range(3):
        desk.record(result("acme/app"))
    newest = desk.client().get("/mirror?name=acme/app")
    runs = text_of(newest).partition("What happened")[2]
    assert re.findall(r"\d runs|Nothing new|No route|The first", runs) == [
        *("3 runs", "Nothing new", "No route", "Nothing new")
    ]
    older = text_of(desk.client().get(links_to("mirror", newest)[-1])).partition("What happened")[2]
    assert "The first." in older
    assert "Nothing new" not in older


def test_sync_now_waits_for_its_own_run_and_not_one_under_way(desk):
    client, desk.activities = desk.client(), {"acme/torn": "running"}
    address = client.post("/sync?name=acme/torn", headers=SAME_ORIGIN).location
    assert desk.forced == ["acme/torn"]

    desk.record(result("acme/torn", reason="The earlier run."))
    desk.activities = {"acme/torn": "queued"}
    assert 'http-equiv="refresh"' in client.get(address).text

    desk.record(result("acme/torn", reason="My run."))
    desk.activities = {}
    page = client.get(address, follow_redirects=True).text
    assert "My run." in page
    assert 'http-equiv="refresh"' not in page


def test_a_sync_that_a_restart_dropped_is_not_called_queued(desk):
    client = desk.client()
    address = client.post("/sync?name=acme/torn", headers=SAME_ORIGIN).location
    desk.record(result("acme/torn", reason="The run that was under way."))
    desk.activities, desk.started_at = {}, time.time() + 1

    page = client.get(address).text

    assert "has restarted since you asked for a sync, and has none queued" in page
    assert 'http-equiv="refresh"' not in page


def test_sync_now_takes_a_forks_name_in_any_case_but_no_pattern(desk):
    client = desk.client()
    assert client.post("/sync?name=acme/*", headers=SAME_ORIGIN).status_code == 404
    assert client.post("/sync?name=ACME/Torn", headers=SAME_ORIGIN).status_code == 303
    assert desk.forced == ["acme/torn"]


def test_what_is_not_scheduled_cannot_be_synced(desk):
    client = desk.client()
    page = client.get("/mirror?name=acme/gone").text
    assert "It is archived." in page
    assert "Sync now" not in page
    assert client.post("/sync?name=acme/gone", headers=SAME_ORIGIN).status_code == 404
    assert desk.queued == []


@pytest.mark.parametrize(
    "address",
    [
        "/mirror",
        "/mirror?name=%00%ff",
        "/changelog?name=acme/fine&run=1",
        f"/changelog?name=acme/fine&run={'9' * 30}",
        "/static/../layout.html.j2",
    ],
)
def test_what_does_not_exist_is_not_found(desk, address):
    assert desk.client().get(address).status_code == 404


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=hostile_text)
def test_text_from_repositories_stays_text(tmp_path_factory, monkeypatch, text):
    def tags_with(words):
        monkeypatch.setenv("MIRRORBOT_HOME", str(tmp_path_factory.mktemp("home")))
        desk, titles = Desk(mirror("acme/app")), (CommitTitle("a" * 40, words),)
        desk.record(
            result(
                "acme/app",
                "conflict",
                words,
                upstream_branch=words,
                conflicts=(Conflict(words, words, titles, titles),),
                warnings=(words,),
                pull_request=1,
                pull_request_url=f"javascript:{words}",
            )
        )
        client = desk.client()
        html = client.get("/").text + client.get("/mirror?name=acme/app").text
        assert "What happened" in html
        assert not UNPRINTABLE.search(html)
        return read_html(html).structure

    assert tags_with(text) == tags_with("words")


@pytest.fixture
def synced(tmp_path):
    upstream = Repo.create(tmp_path / "upstream.git")
    upstream.commit("Begin", {"a.py": "1"})
    fork = upstream.clone(tmp_path / "fork.git")
    desk = Desk(mirror(str(fork), name="a & b?#", upstream=str(upstream)))
    for title in ("Add a <script>alert(1)</script> parser", "Fix the lexer"):
        upstream.commit(title, {"a.py": title})
        run_mirror(desk.scheduled[0], desk.context())
    return desk


def test_each_run_has_the_changelog_of_what_it_brought(synced, monkeypatch):
    client = synced.client()
    page = client.get(links_to("mirror", client.get("/"))[0])
    addresses = links_to("changelog", page)
    second, first = map(client.get, addresses)
    assert "Add a <script>alert(1)</script> parser" in text_of(first)
    assert "Arrived in a & b?#" in text_of(first)
    assert "lexer" not in first.text
    assert "Fix the lexer" in second.text
    assert "parser" not in second.text
    assert first.headers["Content-Security-Policy"] == second.headers["Content-Security-Policy"]
    assert re.search(
        r"script-src 'sha256-\S+';.* sandbox", first.headers["Content-Security-Policy"]
    )

    monkeypatch.setattr(reading, "MOST_AT_ONCE", 0)
    monkeypatch.setattr(reading, "SECONDS_OF_PATIENCE", 0)
    assert "Waiting for other pages" in synced.client().get(addresses[0]).text


def test_a_changelog_whose_commits_are_gone_says_so_and_frees_its_turn(synced):
    ran = run_mirror(synced.scheduled[0], synced.context()).results[0]
    synced.record(replace(ran, outcome=Outcome.SYNCED, new_commits=1, upstream_commit="f" * 40))
    client = synced.client()
    address = links_to("changelog", client.get(links_to("mirror", client.get("/"))[0]))[0]
    for _ in range(reading.MOST_AT_ONCE + 1):
        assert "still has commit ffffffffff" in client.get(address).text


def test_a_fork_with_several_rules_leads_to_them_all_with_their_warnings():
    names = ["acme/a:main", "acme/a:stable"]
    desk = Desk(*(mirror("acme/a", name=name) for name in names), mirror("acme/b"))
    desk.record(result(names[0], warnings=("unknown key `mergemethod`",)))
    address = "/mirror?name=acme/a"
    answer = desk.client().get(urljoin(address, desk.client().get(address).location))
    assert sorted(names_on(answer)) == names
    assert "unknown key mergemethod" in text_of(answer)
