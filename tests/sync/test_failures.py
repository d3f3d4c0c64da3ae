"""Each failure names its cause and remedy, and none reads as up to date."""

import json
import shutil
import socket
from base64 import b64encode
from pathlib import Path

import pytest

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.operations.preflight import check_online
from tests.support.cli import invoke, spawn
from tests.support.repos import Repo
from tests.support.scene import PROPOSAL


def sync(*arguments):
    ran = invoke("sync", *arguments, "--json")
    return ran.exit_code, json.loads(ran.stdout)["results"]


def failure(*arguments):
    status, (result,) = sync(*arguments)
    assert (status, result["outcome"]) == (1, "failed"), result["reason"]
    return result["reason"]


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.mark.parametrize("flag", ["--branch", "--upstream-branch"])
def test_a_missing_branch_suggests_one_that_exists(plain_scene, flag):
    reason = plain_scene.sync_writing_nothing(flag, "mian", expect="failed")["reason"]
    assert all(word in reason for word in ("mian", flag, "such as main"))


def test_unrelated_histories(plain_scene):
    stranger = Repo.create(plain_scene.folder / "stranger.git")
    stranger.commit("Something else", {"a": "1"})
    reason = failure(plain_scene.fork.name, "--upstream", stranger, "--method", "hardreset")
    assert "unrelated histories" in reason


def test_a_plain_remote_needs_its_upstream_named(plain_scene):
    assert "--upstream" in failure(plain_scene.fork.name)


def test_the_parent_is_the_default_upstream_and_a_copy_moves_with_no_upload(github_scene):
    tip = github_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    _, (result,) = sync("acme/project")
    assert (result["upstream"], result["after"]) == ("upstream/project", tip)
    assert "within the fork network" in result["actions"][0]


def test_a_wrong_token_is_named_and_never_shown(github_scene, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "wrong-token-value")
    reason = failure("acme/project")
    assert "token" in reason
    assert "wrong-token-value" not in reason


def test_each_side_uses_its_own_token_and_neither_is_stored(github, tmp_path, monkeypatch):
    seed = Repo.create(tmp_path / "seed.git")
    seed.commit("Start", {"a": "1"})
    upstream = github.create("vendor/project", seed, private=True)
    copy = github.create("acme/copy", seed, private=True)
    tip = upstream.commit("Add a parser", {"parser.txt": "1"})
    token = github.environment["GITHUB_TOKEN"]
    monkeypatch.delenv("GITHUB_TOKEN")
    mirror = {"fork": copy.name, "upstream": upstream.url, "fork_token": token}
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [mirror]}))
    assert "token" in failure()
    mirror["upstream_token"] = other = github.fake.add_token()
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [mirror]}))
    assert sync()[1][0]["after"] == tip
    stored = b"".join(p.read_bytes() for p in (tmp_path / "home").rglob("*") if p.is_file())
    for secret in (token, other):
        assert secret.encode() not in stored
        assert b64encode(f"x-access-token:{secret}".encode()) not in stored


def test_a_moved_repository(github_scene):
    github_scene.host.fake.move(github_scene.upstream.state, "elsewhere/project")
    assert "moved" in github_scene.sync_writing_nothing(expect="failed")["reason"]


def test_a_missing_workflows_permission(github_scene, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", github_scene.host.fake.add_token(without=["workflows"]))
    github_scene.upstream.commit("Add CI", {".github/workflows/ci.yml": "on: push"})
    assert "`workflows` permission" in github_scene.sync(expect="failed")["reason"]


def test_an_archived_fork_is_skipped(github_scene):
    github_scene.fork.state.archived = True
    assert "archived" in github_scene.sync_writing_nothing(expect="skipped")["reason"]


def test_one_failing_mirror_does_not_stop_the_rest(plain_scene, listener):
    hanging = f"http://127.0.0.1:{listener.getsockname()[1]}/hanging.git"
    with socket.create_server(("127.0.0.1", 0)) as closed:
        refusing = f"http://127.0.0.1:{closed.getsockname()[1]}/refusing.git"
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    forks = [hanging, refusing, str(plain_scene.folder / "absent.git"), plain_scene.fork.name]
    mirrors = [{"fork": fork, "upstream": plain_scene.upstream.name} for fork in forks]
    Path("mirrorbot.yml").write_text(json.dumps({"timeout": "3s", "mirrors": mirrors}))
    status, results = sync()
    assert (status, [each["outcome"] for each in results]) == (1, ["failed"] * 3 + ["synced"])
    for result, words in zip(results, ("timed out", "Could not reach", "absent.git"), strict=False):
        assert words in result["reason"]


@pytest.mark.parametrize("script", ["#!/bin/sh\necho git version 2.34.1", None])
def test_a_git_that_is_too_old_or_absent(plain_scene, tmp_path, monkeypatch, script):
    (tmp_path / "bin").mkdir()
    if script:
        (tmp_path / "bin/git").write_text(script)
        (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    ran = spawn("sync", plain_scene.fork.name, "--upstream", plain_scene.upstream.name)
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False)
    assert "install git 2.39 or later" in ran.stdout


@pytest.mark.parametrize("damage", ["packs", "refs", "locks", "everything"])
def test_a_damaged_cache_mends_itself(plain_scene, tmp_path, damage):
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    plain_scene.sync(expect="synced")
    (cache,) = (tmp_path / "home/caches").glob("*.git")
    if damage == "packs":
        for pack in cache.glob("objects/pack/*.pack"):
            pack.chmod(0o644)
            pack.write_bytes(pack.read_bytes()[:40])
    elif damage == "refs":
        (cache / "refs/heads/main").write_text("f" * 40)
    elif damage == "locks":
        (cache / "refs/heads/main.lock").touch()
    else:
        shutil.rmtree(cache / "objects")
    tip = plain_scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    assert plain_scene.sync(expect="synced")["after"] == tip


def test_a_cache_whose_commit_graph_is_cut_short_mends_itself(plain_scene, tmp_path):
    plain_scene.fork.commit("Our patch", {"ours.txt": "1"})
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    plain_scene.sync("--method", "merge", "--dry-run", expect="synced")
    graph, *_ = (tmp_path / "home/caches").glob("*.git/objects/info/commit-graphs/*.graph")
    graph.chmod(0o644)
    graph.write_bytes(graph.read_bytes()[:40])
    plain_scene.sync("--method", "merge", expect="synced")


@pytest.mark.parametrize("method", ["merge", "hardreset"])
@pytest.mark.parametrize("branch", ["main", PROPOSAL])
def test_a_push_that_races_ours_is_not_lost(plain_scene, method, branch):
    repo = plain_scene.fork.repo
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    racing = repo.commit("Racing work", {"r": "1"}, branch="racing", parents=[plain_scene.root])
    repo.git("branch", "-D", "racing")
    race = f"env -u GIT_QUARANTINE_PATH git update-ref refs/heads/{branch} {racing}"
    (repo.path / "hooks/pre-receive").write_text(f'#!/bin/sh\nrm "$0"\n{race}')
    result = plain_scene.sync("--method", method, expect="synced" if branch == "main" else "held")
    assert racing in repo.commits(result["backup_ref"] or branch)


def test_a_proposal_that_lands_before_its_pull_request_opens_is_no_failure(github_scene):
    fork = github_scene.fork
    tip = github_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    github_scene.host.fake.inject(
        lambda: fork.repo.git("update-ref", "refs/heads/main", tip), match="POST .*/pulls$"
    )
    assert github_scene.sync("--method", "merge", expect="up-to-date")["after"] == tip


def test_the_users_git_config_and_variables_change_nothing(plain_scene, tmp_path, monkeypatch):
    plain_scene.fork.commit("Our patch", {"ours.txt": "1"})
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    (tmp_path / "gitconfig").write_text(
        "[commit]\ngpgSign\n[push]\ngpgSign\n[color]\nui=always\n[log]\nshowSignature\n"
        "[i18n]\nlogOutputEncoding=UTF-16\n[safe]\nbareRepository=explicit\n[fetch]\nprune\n"
    )
    with monkeypatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
        patch.setenv("GIT_DIR", plain_scene.upstream.name)
        patch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))
        flags = ("--upstream", plain_scene.upstream.name, "--method", "squash")
        assert sync(plain_scene.fork.name, *flags)[1][0]["outcome"] == "synced"


def test_checking_online_tries_writing_and_writes_nothing(github_scene):
    def problems(**settings):
        return check_online(Mirror(fork="acme/project", **settings), new_context(Config()))

    assert problems() == []
    assert "mian" in problems(branch="mian")[0]
    assert (
        "denied" in problems(fork_token=github_scene.host.fake.add_token(without=["contents"]))[0]
    )
    assert github_scene.fork.repo.refs() == {"refs/heads/main": github_scene.root}


def test_a_clone_as_the_fork_is_refused_before_anything_is_written(plain_scene):
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    clone, upstream = plain_scene.clone(), ("--upstream", plain_scene.upstream.name)
    refs = clone.refs()
    assert "checked out" in failure(clone, *upstream, "--dry-run")
    assert "checked out" in failure(clone, *upstream)
    assert clone.refs() == refs
    clone.git("config", "receive.denyCurrentBranch", "updateInstead")
    assert sync(clone, *upstream)[1][0]["outcome"] == "synced"


def test_a_bundle_as_the_fork(plain_scene, tmp_path):
    plain_scene.fork.repo.git("bundle", "create", str(tmp_path / "fork.bundle"), "--all")
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    assert "git clone --bare" in failure("fork.bundle", "--upstream", plain_scene.upstream.name)


def test_a_branch_in_the_way_of_a_folder_of_branches(plain_scene):
    plain_scene.fork.repo.git("branch", "vendor")
    plain_scene.configure(branches=["*:vendor/*"])
    assert "NAME/OTHER" in failure()


def test_a_remote_that_denies_rewrites_holds_a_replay(plain_scene):
    scene = plain_scene
    scene.fork.commit("Our patch", {"ours": "1"})
    scene.upstream.commit("News", {"news": "1"})
    scene.fork.repo.git("config", "receive.denyNonFastForwards", "true")
    assert "denyNonFastForwards" in scene.sync("--method", "replay", expect="held")["reason"]
