"""What a config written by a stranger can and cannot reach."""

import os
from base64 import b64encode
from pathlib import Path

import pytest

from tests.fakes.github.server import FakeGitHub
from tests.support.cli import invoke
from tests.support.hosts import GitHubHost
from tests.support.repos import Repo

pytestmark = pytest.mark.thorough

OUR_YML = ".github/mirrorbot.yml"


@pytest.fixture
def elsewhere(tmp_path):
    """A second server, on which the operator has a token."""
    with FakeGitHub(tmp_path / "elsewhere") as fake:
        yield GitHubHost(fake)


def credentials_seen(fake):
    names = ("authorization", "cookie")
    return {each.headers[name] for each in fake.requests for name in names if name in each.headers}


def caches_holding(commit):
    folders = (Path(os.environ["MIRRORBOT_HOME"]) / "caches").glob("*.git")
    objects = ("cat-file", "--batch-all-objects", "--batch-check")
    return {folder for folder in folders if commit in Repo(folder).git(*objects)}


@pytest.mark.parametrize(
    "line",
    [
        "upstream: {folder}",
        "upstream: file://{folder}",
        "upstream: {url}",
        "upstream: git@127.0.0.1:a/b.git",
        "labels: ['${{HOME}}']",
        "upstream_token: abc",
        "templates: /tmp",
        "fork: acme/other",
    ],
)
def test_what_a_forks_config_cannot_name(app, elsewhere, line):
    other = elsewhere.create("a/b", app.upstream.repo)
    app.fork(files={OUR_YML: line.format(folder=other.repo, url=other.url)})
    assert app.outcome(status=1) == "failed"
    assert f"acme/project/{OUR_YML}:1" in app.reason()
    assert (elsewhere.fake.requests, app.host.writes()) == ([], 0)


def test_owner_and_name_never_mean_a_folder(app, tmp_path):
    local = app.upstream.repo.clone(tmp_path / "local/secret")
    secret = local.commit("Keep this here", {"secret": "1"})
    fork = app.fork(files={OUR_YML: "upstream: local/secret"})
    assert app.outcome(status=1) == "failed"
    assert secret not in fork.repo.commits()


def test_an_allowed_host_is_reached_with_no_token_at_all(app, elsewhere):
    other = elsewhere.create("a/b", app.upstream.repo)
    tip = other.commit("Move on", {"far": "1"})
    fork = app.fork(files={OUR_YML: f"{{upstream: '{other.url}', method: merge}}"})
    host = {"url": elsewhere.fake.url, "kind": "github", "token": elsewhere.fake.token}
    app.configure(app={"allowed_hosts": [elsewhere.fake.url]}, hosts=[host])
    assert app.outcome() == "synced"
    assert tip in fork.repo.commits("main")
    assert invoke("digest").exit_code == 0
    assert credentials_seen(elsewhere.fake) == set()


def lend_by(way, fake, monkeypatch, folder):
    """Sets this machine up as an operator might, so that its own git can read `fake`."""
    helper = f"!f() {{ echo username=x; echo password={fake.token}; }}; f"
    basic = b64encode(f"x:{fake.token}".encode()).decode()
    with_token = fake.url.replace("//", f"//x:{fake.token}@")
    files = {
        "helper": f'[credential]\nhelper = "{helper}"',
        "header": f"[http]\nextraHeader = Authorization: Basic {basic}",
        "rewrite": f'[url "{with_token}"]\ninsteadOf = {fake.url}',
    }
    if way in files:
        (folder / "gitconfig").write_text(files[way] + "\n")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    elif way == "variables":
        monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
        monkeypatch.setenv("GIT_CONFIG_KEY_0", "credential.helper")
        monkeypatch.setenv("GIT_CONFIG_VALUE_0", helper)
    elif way == "askpass":
        monkeypatch.setenv("GIT_ASKPASS", script(folder, f"echo {fake.token}"))
    elif way == "netrc":
        (folder / ".netrc").write_text(f"machine 127.0.0.1 login x password {fake.token}\n")
        monkeypatch.setenv("HOME", str(folder))
    else:
        return [{"url": fake.url, "kind": "git", "token": fake.token}]
    return []


def script(folder, line):
    (path := folder / "script").write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    "way", ["hosts", "helper", "header", "rewrite", "variables", "askpass", "netrc"]
)
def test_the_operators_credentials_serve_the_operators_rules_alone(
    app, elsewhere, monkeypatch, tmp_path, way
):
    private = elsewhere.create("a/b", app.upstream.repo, private=True)
    secret = private.commit("Keep this private", {"secret": "1"})
    hosts = lend_by(way, elsewhere.fake, monkeypatch, tmp_path)
    app.fake.app.install("stranger")
    app.fork("acme/trusted")
    stranger = app.fork("stranger/project", {OUR_YML: f"upstream: {private.url}"})
    rule = {"fork": "acme/trusted", "upstream": private.url}
    app.configure(rule, app={"allowed_hosts": [elsewhere.fake.url]}, hosts=hosts)
    assert app.outcomes(status=1) == {"acme/trusted": "synced", "stranger/project": "failed"}
    assert secret not in stranger.repo.commits()

    elsewhere.fake.requests.clear()
    app.sync("stranger/project", status=1)
    assert elsewhere.fake.requests
    assert credentials_seen(elsewhere.fake) == set()


@pytest.mark.parametrize("blobless", [False, True])
def test_a_rewrite_to_ssh_never_lends_the_operators_key(app, monkeypatch, tmp_path, blobless):
    fork = app.fork(files={OUR_YML: f"{{method: merge, blobless: {blobless}}}"})
    app.move_upstream()
    (tmp_path / "gitconfig").write_text(f'[url "git@127.0.0.1:"]\ninsteadOf = {app.fake.url}/\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_SSH_COMMAND", script(tmp_path, f"touch {tmp_path}/used; exit 1"))
    assert app.outcome() == "synced"
    assert fork.repo.read("news.txt")
    assert not (tmp_path / "used").exists()


def test_an_allowed_host_cannot_redirect_to_another(app, elsewhere):
    moved = {"Location": f"{app.upstream.url}/info/refs?service=git-upload-pack"}
    elsewhere.fake.inject("fail", status=302, headers=moved, times=99)
    app.fork(files={OUR_YML: f"upstream: {elsewhere.fake.url}/a/b.git"})
    app.configure(app={"allowed_hosts": [elsewhere.fake.url]})
    assert app.outcome(status=1) == "failed"
    assert not [each for each in app.fake.log("refs") if "upstream" in each.path]


def test_one_installation_cannot_get_at_anothers_private_commits(app, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", app.fake.token)
    private = app.host.create("acme/private", app.upstream.repo, private=True)
    secret = private.commit("Keep this private", {"secret": "1"})
    app.fake.app.install("stranger")
    by_commit = app.fork("stranger/by-commit", {OUR_YML: f"to: {secret}"})
    by_name = app.fork("stranger/by-name", {OUR_YML: "upstream: acme/private"})
    public = app.fork("stranger/public")
    app.configure({"fork": "acme/private", "upstream": app.upstream.name}, {"fork": "stranger/*"})
    tip = app.move_upstream()
    assert app.outcomes(status=1) == {
        "acme/private": "proposed",
        "stranger/by-commit": "failed",
        "stranger/by-name": "failed",
        "stranger/public": "synced",
    }
    assert all(secret not in fork.repo.commits() for fork in (by_commit, by_name, public))
    (own,), (shared,) = caches_holding(secret), caches_holding(tip) - caches_holding(secret)
    forks_in = [
        len({ref.split("/")[2] for ref in Repo(c).refs("refs/forks")}) for c in (own, shared)
    ]
    assert forks_in == [1, 1]
    for request in app.fake.requests:
        if request.path.startswith(("/stranger/", "/repos/stranger/")):
            assert request.token.account == "stranger"


def test_public_forks_share_one_fetch_across_installations(app):
    app.fake.app.install("other")
    app.fork(), app.fork("other/project")
    app.move_upstream()
    assert set(app.outcomes().values()) == {"synced"}
    assert len([each for each in app.fake.log("fetch") if "/upstream/" in each.path]) == 1


def test_a_fork_cannot_copy_out_a_private_repository_of_its_own_installation(app):
    secret = app.create("acme/secret", private=True).tip()
    fork = app.fork(files={OUR_YML: "{upstream: acme/secret, branches: ['*:taken/*']}"})
    assert app.outcome(status=1) == "failed"
    assert "only the operator's own config" in app.reason()
    assert secret not in fork.repo.commits()
    app.configure({"fork": "acme/project", "upstream": "acme/secret", "branches": ["*:taken/*"]})
    assert app.outcome() == "synced"


def test_no_token_or_key_is_left_on_disk(app):
    app.fork(files={"ours": "1"})
    app.move_upstream()
    app.sync()
    secrets = [*app.installation.secrets, "PRIVATE KEY"]
    secrets += [b64encode(f"x-access-token:{each}".encode()).decode() for each in secrets]
    files = [path for path in Path(os.environ["MIRRORBOT_HOME"]).rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files for each in secrets if each.encode() in path.read_bytes()]
