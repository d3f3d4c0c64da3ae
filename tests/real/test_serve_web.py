"""`mirrorbot serve` in its own process, on the fake GitHub, moved only by its web side."""

import json

import pytest
import requests

from tests.support import payloads
from tests.support.browser import browser_page
from tests.support.cli import spawn
from tests.support.waiting import wait_until
from tests.support.web import SECRET, TOKEN, serving, signed

pytestmark = pytest.mark.real

FORK = "acme/project"


def test_webhooks_and_the_button_carry_a_fork_along(app, tmp_path):
    rule = {"fork": "acme/*", "method": "merge", "schedule": "365d"}
    app.configure(rule, app={"webhook_secret": SECRET}, web={"token": TOKEN})
    with serving(log := tmp_path / "log") as url:

        def deliver(event):
            return requests.post(f"{url}/webhook", **signed(*event)).status_code == 202

        def wait_until_shown(words):
            wait_until(lambda: words in requests.get(url, auth=("", TOKEN)).text, words)

        assert requests.get(f"{url}/healthz").text == "ok\n"
        fork = app.fork(FORK, {"ours.txt": "ours\n"})
        fork.protect("main", checks=["build"])
        assert deliver(payloads.installation("added", "installation_repositories"))
        wait_until_shown('badge up-to-date"')

        app.move_upstream("first.txt")
        assert deliver(payloads.push("upstream/project"))
        wait_until_shown('badge waiting"')
        fork.label_pull(1, "mirrorbot:hold")
        fork.set_status(fork.tip("mirrorbot/main"), "build", "success")
        assert deliver(payloads.status(FORK, "mirrorbot/main"))
        wait_until_shown("mirrorbot:hold")
        fork.state.pulls[0].labels.clear()
        assert deliver(payloads.pull_request(FORK, "unlabeled"))
        wait_until_shown('badge synced"')
        assert fork.pulls()[0].state == "merged"

        app.move_upstream("second.txt")
        with browser_page() as blank:
            credentials = {"username": "anyone", "password": TOKEN}
            page = blank.context.browser.new_page(http_credentials=credentials)
            page.goto(url)
            page.get_by_role("button", name="Sync now").click()
            page.locator(".card").get_by_role("link", name="Pull request #2").wait_for()
            page.get_by_role("link", name="Changelog").first.click()
            page.get_by_role("heading", name=f"Proposed for {FORK}").wait_for()
            assert page.locator(".area li").all_inner_texts()[0].startswith("Write second.txt")
        metrics = requests.get(f"{url}/metrics", auth=("", TOKEN)).text
        assert 'mirrorbot_branches{outcome="waiting"} 1.0' in metrics
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert {event["level"] for event in events} <= {"info", "warning"}
    assert not [secret for secret in (TOKEN, SECRET, "ghs_") if secret in log.read_text()]


def test_it_does_not_start_beyond_loopback_without_a_token(app):
    ran = spawn("serve", "--host", "0.0.0.0", "--port", "0", timeout=60)
    assert ran.returncode == 2
    assert "needs web.token" in ran.stderr
