"""`mirrorbot app create`, with a browser's part played over loopback."""

import html
import json
import re
import webbrowser
from pathlib import Path

import pytest
import requests

from tests.fakes.github.app import LEAST_PERMISSIONS
from tests.support.cli import invoke


@pytest.fixture
def browser(monkeypatch):
    """Confirms whatever it is shown, and remembers it."""
    seen = {}

    def confirm(url):
        root = url.partition("/?")[0]
        assert requests.get(root).status_code == 403
        assert requests.get(f"{root}/done?code=forged&state=guess").status_code == 403
        page = requests.get(url).text
        action, manifest = map(html.unescape, re.findall(r'(?:action|value)="(.*?)"', page))
        seen.update(action=action, manifest=json.loads(manifest))
        assert "terminal" in requests.post(action, {"manifest": manifest}).text

    monkeypatch.setattr(webbrowser, "open", confirm)
    return seen


def test_what_it_prints_and_saves_is_a_working_app(app, browser):
    ran = invoke("app", "create", "--name", 'our "bot" <b>')
    assert ran.exit_code == 0, ran.stderr
    assert browser["action"].startswith(f"{app.fake.url}/settings/apps/new?state=")
    assert browser["manifest"]["name"] == 'our "bot" <b>'
    assert browser["manifest"]["default_permissions"] == LEAST_PERMISSIONS
    assert not browser["manifest"]["public"]
    assert Path("mirrorbot-app.pem").stat().st_mode & 0o777 == 0o600
    assert "PRIVATE KEY" not in ran.output
    Path("mirrorbot.yml").write_text(ran.stdout)
    app.fork()
    app.move_upstream(".github/workflows/ci.yml")
    assert app.outcome() == "waiting"


def test_an_organisation_and_a_webhook(app, browser):
    ran = invoke("app", "create", "--org", "acme", "--webhook-url", "https://bot.example.com")
    assert "/organizations/acme/settings/apps/new" in browser["action"]
    assert browser["manifest"]["hook_attributes"] == {"url": "https://bot.example.com/webhook"}
    assert "the-webhook-secret" not in ran.output
    secret_file = Path("mirrorbot-app.env")
    assert secret_file.read_text() == "MIRRORBOT_WEBHOOK_SECRET=the-webhook-secret\n"
    assert secret_file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "flags",
    [
        ("--key-file", "app.pem"),
        ("--key-file", "missing/key.pem"),
        ("--org", "acme/project"),
        ("--webhook-url", "bot.example.com"),
    ],
)
def test_nothing_is_registered_unless_it_can_be_finished(app, browser, flags):
    assert invoke("app", "create", *flags).exit_code == 2
    assert not browser


def test_a_refused_conversion_saves_nothing(app, browser):
    app.fake.inject("fail", match="conversions", status=404, message="Not Found")
    ran = invoke("app", "create")
    assert (ran.exit_code, Path("mirrorbot-app.pem").exists()) == (1, False)
    assert not any(code in ran.stderr for code in app.fake.app.manifests)
