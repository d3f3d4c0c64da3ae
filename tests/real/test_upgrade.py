"""Whatever a released version left in a fork and a database carries on. Its own code makes that."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import repos
from tests.support.cli import invoke
from tests.support.needs import missing
from tests.support.scene import PROPOSAL, Scene, edited

pytestmark = pytest.mark.real

RELEASED = "955a834"


@pytest.fixture(scope="session")
def released_code(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("released"), Path(__file__).parents[2]
    packed = subprocess.run(["git", "-C", root, "archive", RELEASED], capture_output=True)
    if packed.returncode:
        missing(f"a clone that has the commit {RELEASED}")
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    return folder


@pytest.fixture
def released(released_code):
    def sync(scene, *flags, expect):
        words = ["sync", scene.fork.name, "--upstream", scene.upstream.name, "--json", *flags]
        env = os.environ | {"PYTHONPATH": str(released_code)}
        ran = subprocess.run(
            [sys.executable, "-m", "mirrorbot", *words], env=env, capture_output=True
        )
        (result,) = json.loads(ran.stdout)["results"]
        assert (result["outcome"], "cause" in result) == (expect, False), result["reason"]
        return result

    return sync


def diverge(scene):
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    return scene.upstream.commit("Say first", {"code.txt": edited(l1="first")})


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay"])
def test_an_open_proposal_lands_and_the_database_remembers(github_scene, released, method):
    scene, flags = github_scene, ("--method", method)
    diverge(scene)
    released(scene, *flags, expect="synced")
    scene.fork.set_status(scene.fork.tip(), "build", "success")
    scene.upstream.commit("Say second", {"code.txt": edited(l1="second")})
    old = released(scene, *flags, expect="waiting")
    scene.fork.edit_pull(2, body=f"Ours above\n{scene.fork.pulls()[1].body}")
    assert "waiting" in invoke("status").stdout

    scene.fork.set_status(old["proposal_commit"], "build", "pending")
    scene.upstream.commit("Say third", {"code.txt": edited(l1="third")})
    for _ in range(2):
        result = scene.sync(*flags, expect="waiting")
        scene.fork.set_status(result["proposal_commit"], "build", "success")
        assert scene.fork.pulls()[1].body.startswith("Ours above\n<!--")
        assert scene.fork.pulls()[1].body.count("mirrorbot:begin") == 1
    assert result["landed_pull_request"] == 2
    scene.sync(*flags, expect="synced")
    assert scene.fork.repo.read("code.txt") + "\n" == edited(l1="third", l20="ours")
    assert "synced" in invoke("status").stdout


def test_a_bare_commit_that_protection_held_becomes_the_merge(forge_scene, released):
    scene, flags = forge_scene, ("--method", "merge")
    tip = diverge(scene)
    scene.fork.protect("main", checks=["build"], strict=True)
    released(scene, "--method", "none", expect="proposed")
    scene.fork.set_status(tip, "build", "success")
    result = scene.sync(*flags, expect="waiting")
    assert (result["pull_request"], result["proposal_commit"] != tip) == (1, True)
    scene.fork.set_status(result["proposal_commit"], "build", "success")
    scene.sync(*flags, expect="synced")


def test_a_persons_push_to_an_old_proposal_stays_and_lands(scene, released):
    diverge(scene)
    released(scene, expect="proposed")
    fix = scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)
    assert scene.sync(expect="proposed")["proposal_commit"] == fix
    scene.sync("--method", "merge", expect="synced")
    assert fix in scene.fork.repo.commits("main")


def test_an_old_squash_is_believed_and_an_old_landing_can_be_undone(plain_scene, released):
    scene = plain_scene
    diverge(scene)
    before = scene.fork.tip()
    released(scene, "--method", "squash", expect="synced")
    scene.wipe_disk()
    scene.sync_writing_nothing("--method", "squash", expect="up-to-date")
    assert scene.undo(expect="synced")["after"] == before


@pytest.mark.parametrize("method", ["auto", "merge"])
def test_proposal_upstream_does_what_the_release_did(plain, tmp_path, released, method):
    ends = []
    for version in ("released", "current"):
        repos.reset_clock()
        scene = Scene(type(plain)(tmp_path / "host"), tmp_path / version)
        diverge(scene)
        outcome = "proposed" if method == "auto" else "synced"
        if version == "released":
            released(scene, "--method", method, expect=outcome)
        else:
            scene.configure(proposal="upstream")
            scene.sync("--method", method, expect=outcome)
        ends.append(scene.fork.repo.refs())
        (tmp_path / "host").rename(tmp_path / version / "host")
    assert ends[0] == ends[1]
