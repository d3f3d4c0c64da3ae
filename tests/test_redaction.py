"""A credential is masked wherever in a URL it stands."""

import json
import secrets
import socket
from base64 import b64encode
from pathlib import Path

import pytest

from mirrorbot.redaction import redact
from tests.support.cli import invoke


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at 'https://s3cret@host/a@b'", "at 'https://***@host/a@b'"),
        ("http://s3cret:@host", "http://***@host"),
        ("https://s3cret:x-oauth-basic@host/", "https://***@host/"),
        ("https://a0123456789abcdef:x@host/", "https://***@host/"),
        ("https://me:p@ss@host/", "https://me:***@host/"),
        ("https://me@corp.example:pass@host/", "https://me@corp.example:***@host/"),
        ("https://host/r?a=1&private_token=s3cret&b=2", "https://host/r?a=1&private_token=***&b=2"),
        (
            "ssh://git@host/r and https://host/@scope/r",
            "ssh://git@host/r and https://host/@scope/r",
        ),
    ],
)
def test_a_url_is_masked_by_its_shape(text, masked):
    assert redact(text) == masked


@pytest.mark.parametrize(
    "url",
    [
        "http://${OUR_PAT}@{server}/a/b.git",
        pytest.param(
            "http://${OUR_PAT}:x-oauth-basic@{server}/a/b.git", marks=pytest.mark.thorough
        ),
        pytest.param("http://{server}/a/b.git?t=${OUR_PAT}", marks=pytest.mark.thorough),
        pytest.param("http://{server}/a/${OUR_PAT}/b.git", marks=pytest.mark.thorough),
    ],
)
def test_a_token_in_a_url_is_never_shown_or_stored(plain_scene, tmp_path, monkeypatch, url):
    token = secrets.token_urlsafe(24)
    monkeypatch.setenv("OUR_PAT", token)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = url.replace("{server}", f"127.0.0.1:{closed.getsockname()[1]}")
    mirrors = [
        {"fork": url, "upstream": plain_scene.upstream.name},
        {"fork": plain_scene.fork.name, "upstream": url},
    ]
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": mirrors}))
    runs = [invoke(*words.split()) for words in ("sync --json", "check", "status", "digest")]
    assert [each["outcome"] for each in json.loads(runs[0].stdout)["results"]] == ["failed"] * 2
    assert ("shows in its command line" in runs[0].stdout) == ("@" not in url)
    assert token not in "".join(ran.stdout + ran.stderr for ran in runs)
    for path in (tmp_path / "home").rglob("*"):
        assert token[:20] not in str(path)
        assert path.is_dir() or token.encode() not in path.read_bytes()


@pytest.mark.parametrize("helper", [False, True])
def test_a_user_name_reaches_the_server_and_no_command_line(
    github_scene, tmp_path, monkeypatch, helper
):
    fake, user = github_scene.host.fake, secrets.token_urlsafe(24)
    private = github_scene.host.create("a/private", github_scene.upstream.repo, private=True)
    for name in fake.environment:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "commands"))
    if helper:
        monkeypatch.setenv("GIT_PASSWORD", fake.token)
        config = '[credential]\nhelper = "!f() { echo password=$GIT_PASSWORD; }; f"\n'
        (tmp_path / "gitconfig").write_text(config)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    upstream = private.url.replace("//", f"//{user}@")
    ran = invoke("sync", github_scene.fork.repo, "--upstream", upstream, "--dry-run")
    login = b64encode(f"{user}:{fake.token if helper else ''}".encode()).decode()
    assert fake.requests[-1].headers["authorization"] == f"Basic {login}"
    assert ran.exit_code == (0 if helper else 1)
    commands = (tmp_path / "commands").read_text()
    assert "remote-http" in commands
    assert user not in commands + ran.stdout + ran.stderr
