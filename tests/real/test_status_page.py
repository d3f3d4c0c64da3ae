"""The status page in Chromium, served by waitress from a real store and real repositories."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mirrorbot.jobs.sync_job import run_mirror
from mirrorbot.service.web import WebServer
from tests.support.browser import browser_page
from tests.support.repos import Repo
from tests.support.web import TOKEN, Desk, mirror, result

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
        page.get_by_role("link", name="Changelog").click()
        page.get_by_role("searchbox").fill("parse")
        assert page.get_by_role("status").inner_text() == "1 change matches"
        assert MARKUP in page.locator(".area li:visible").inner_text()
    assert complaints == []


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
