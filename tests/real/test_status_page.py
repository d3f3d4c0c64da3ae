"""The status page in Chromium, served by waitress from a real store and real repositories."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from mirrorbot.jobs.sync_job import run_mirror
from mirrorbot.service.web import WebServer
from tests.support.browser import browser_page
from tests.support.repos import Repo
from tests.support.waiting import wait_until
from tests.support.web import TOKEN, Desk, mirror, result, serving

pytestmark = pytest.mark.real

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture
def page():
    with browser_page() as page:
        page.on("dialog", lambda dialog: pytest.fail(f"A script ran: {dialog.message}"))
        yield page


def test_from_the_fleet_to_a_sync_and_its_changelog(tmp_path, page):
    upstream = Repo.create(tmp_path / "upstream.git")
    upstream.commit("Begin", {"a.py": "1"})
    fork = upstream.clone(tmp_path / "fork.git")
    upstream.commit(f"Parse {MARKUP}", {"a.py": "2"})
    upstream.commit("Fix the lexer", {"b.py": "1"})
    desk = Desk(mirror(str(fork), name="acme/app", upstream=str(upstream)))
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    with WebServer(desk) as server:
        page.goto(server.url)
        assert page.locator(".badge").inner_text() == "not run yet"
        page.get_by_role("button", name="Sync now").click()
        page.get_by_text("A sync is queued").wait_for()
        assert desk.forced == ["acme/app"]
        run_mirror(desk.scheduled[0], desk.context())
        desk.activities = {}
        page.get_by_role("link", name="Changelog").click()
        page.get_by_role("searchbox").fill("parse")
        assert page.get_by_role("status").inner_text() == "1 change matches"
        assert MARKUP in page.locator(".area li:visible").inner_text()
    assert complaints == []


def test_a_running_service_on_gitea_from_a_waiting_proposal_to_its_arrival(gitea, tmp_path, page):
    source = Repo.create(tmp_path / "source.git")
    source.commit("Begin", {"heat.py": "def bit_width(x):\n    return x.size * 8\n"})
    upstream = gitea.create("upstream/project", source)
    fork = gitea.fork(upstream, "acme/project")
    fork.commit("Add our backend", {"vendor/x.py": "from heat import bit_width\n"})
    upstream.commit(
        "Rename bit_width\n\nIt counts bits.", {"heat.py": "def bits(x):\n    return x.size * 8\n"}
    )
    fork.protect("main", checks=["build"])
    rule = {"fork": fork.name, "upstream": upstream.name, "method": "merge", "schedule": "365d"}
    (tmp_path / "mirrorbot.yml").write_text(json.dumps({"mirrors": [rule]}))
    page.set_viewport_size({"width": 375, "height": 700})

    with serving(tmp_path / "log") as url:
        wait_until(lambda: "name at risk" in requests.get(url).text, "the first run")
        page.goto(url)
        page.locator("tbody th a").click()
        card = page.locator(".card")
        assert "build" in card.locator("div", has_text="Waits for").inner_text()
        assert "bit_width is renamed to bits" in card.inner_text()
        link = card.get_by_role("link", name="Pull request #1").get_attribute("href")
        assert link.endswith("/pulls/1")
        page.get_by_role("link", name="Show the patches").click()
        page.locator("#patches", has_text="Add our backend carried").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        fork.set_status(fork.tip("mirrorbot/main"), "build", "success")
        page.get_by_role("button", name="Sync now").click()
        page.get_by_text("1 commit landed").wait_for(timeout=120_000)
        page.get_by_role("link", name="Changelog").first.click()
        assert page.locator("h1").inner_text().startswith("Arrived in")
        page.locator("#changes li summary").press("Enter")
        page.wait_for_url("**#open=*")
        page.reload()
        page.get_by_text("It counts bits.").wait_for()
        page.get_by_role("link", name="←").click()
        card.wait_for()
    assert "bits" in fork.repo.read("heat.py")


def test_ten_thousand_mirrors_can_be_searched_and_paged_on_a_phone(page):
    names = [f"acme/fork-{number:04}" for number in range(10_000)]
    desk = Desk(*map(mirror, names))
    desk.record(*map(result, names[:-1]), result(names[-1], "failed", MARKUP + "x" * 500))
    page.set_viewport_size({"width": 375, "height": 700})
    shown = page.locator("tbody th a")
    with WebServer(desk) as server:
        page.goto(server.url)
        assert (shown.count(), shown.first.inner_text()) == (100, names[-1])
        assert page.locator(".reason").first.inner_text().startswith(MARKUP)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.get_by_role("link", name="In step").click()
        page.get_by_role("searchbox").fill("fork-9")
        page.get_by_role("button", name="Filter").click()
        page.get_by_role("link", name="Next").click()
        page.get_by_text("Page 2 of 10").wait_for()
        assert shown.first.inner_text() == "acme/fork-9100"


def test_another_site_cannot_press_the_button_of_a_signed_in_browser(page):
    desk = Desk(mirror("acme/app"), token=TOKEN)

    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            form = f'<form method="post" action="{server.url}/sync?name=acme/app"><button>Go'
            self.wfile.write(form.encode())

    with WebServer(desk) as server, ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        credentials = {"username": "anyone", "password": TOKEN}
        signed_in = page.context.browser.new_page(http_credentials=credentials)
        assert signed_in.goto(server.url).status == 200
        signed_in.goto(f"http://127.0.0.1:{other.server_port}")
        signed_in.get_by_role("button").click()
        signed_in.get_by_text("did not come from the status page").wait_for()
        assert desk.queued == []
        signed_in.goto(server.url)
        signed_in.get_by_role("button", name="Sync now").click()
        signed_in.get_by_text("A sync is queued").wait_for()
        other.shutdown()
    assert desk.queued == ["acme/app"]
