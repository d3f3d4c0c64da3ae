"""Resolved conflicts on their way through a sync and through `resolve`."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import invoke
from tests.support.merges import trust_of
from tests.support.repos import Repo
from tests.support.resolving import clash, follow_instructions
from tests.support.scene import LINES, PROPOSAL, Scene, edited

pytestmark = pytest.mark.thorough

MERGED = edited(l5="ours", l6="theirs")


def lay_out(scene):
    ran = invoke("resolve", scene.fork.name, "--into", "work")
    assert ran.exit_code == 0, ran.stderr
    work = Repo(Path("work").absolute())
    return work, ran.stdout, set(work.git("diff", "--name-only", "--diff-filter=U").split())


@pytest.mark.parametrize("method", ["merge", "replay"])
def test_resolve_starts_with_the_other_files_done(plain, tmp_path, monkeypatch, method):
    start = {"near": LINES, "gone": "old\n", "hard": "f(a, b)\n", "lock": LINES + "lock\n"}
    scene = Scene(plain, tmp_path, start | {".gitattributes": "lock -merge\nhard merge=mine\n"})
    ours = {"near": edited(l5="ours"), "gone": None, "hard": "f(x, b)\n", "lock": "ours\n" + LINES}
    scene.fork.commit("Ours", ours | {"ci": "script"})
    theirs = {"near": edited(l6="theirs"), "gone": "new\n", "hard": "f(a, y)\n", "lock": LINES}
    scene.upstream.commit("Theirs", theirs | {"ci/x": "x"})
    result = scene.sync("--method", method, expect="conflict")
    left = {c["path"] for c in result["conflicts"] if trust_of(c) in (None, "suggestion")}
    assert left == {"ci", "hard", "lock"}

    Path("gitconfig").write_text('[merge "mine"]\ndriver = true\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").absolute()))
    work, said, unmerged = lay_out(scene)
    assert {path.partition("~")[0] for path in unmerged} == left
    assert said.index("lock (") < said.index("near (review")
    assert "<<<<<<< " in (work.path / "hard").read_text()
    (work.path / "hard").write_text((work.path / "hard.suggested").read_text())
    next(work.path.glob("ci~*")).unlink()
    commands = [line for line in said.splitlines() if line.startswith(("  cd ", "  git "))]
    env = os.environ | {"GIT_EDITOR": "true"}
    subprocess.run(["sh", "-ec", "\n".join(commands)], check=True, env=env)
    scene.sync("--method", method, expect="synced")
    fork = scene.fork.repo
    assert fork.files() == {".gitattributes", "ci/x", "hard", "lock", "near"}
    assert (fork.read("near") + "\n", fork.read("hard")) == (MERGED, "f(x, y)")


def test_resolutions_off_leaves_everything_for_a_person(plain_scene):
    scene = plain_scene
    scene.fork.commit("Ours", {"code.txt": edited(l5="ours")})
    scene.upstream.commit("Theirs", {"code.txt": edited(l6="theirs")})
    scene.sync(expect="proposed")
    assert scene.fork.repo.read("code.txt", PROPOSAL) + "\n" == MERGED
    assert "No file is left" in invoke("resolve", scene.fork.name).stdout
    scene.configure(resolutions="off")
    assert scene.sync(expect="conflict")["conflicts"][0]["resolution"] is None
    assert lay_out(scene)[2] == {"code.txt"}


@pytest.mark.parametrize("method", ["merge", "squash", "replay"])
def test_a_decision_serves_another_branch_on_a_fresh_disk_but_no_other_fork(plain_scene, method):
    scene, both = plain_scene, edited(l1="both")
    ours, *_ = clash(scene)
    scene.fork.repo.git("branch", "release", ours)
    stranger = scene.fork.repo.clone(scene.folder / "stranger.git")
    scene.sync("--method", method, expect="conflict")
    follow_instructions(scene, content=both)
    scene.sync("--method", method, expect="synced")
    scene.wipe_disk()

    (conflict,) = scene.sync("--method", method, "--branch", "release", expect="held")["conflicts"]
    assert (conflict["resolution"]["rule"], trust_of(conflict)) == ("remembered", "sure")
    assert scene.fork.repo.read("code.txt", "mirrorbot/release") + "\n" == both
    ran = invoke("sync", stranger, "--upstream", scene.upstream.name, "--method", method)
    assert "\tconflict\t" in ran.stdout


def test_a_sync_held_for_its_resolutions_prints_the_changelog(plain_scene):
    scene = plain_scene
    scene.configure(method="merge", resolvers=[{"paths": "README", "take": "union"}])
    scene.fork.commit("Greet ours", {"README": "ours\n"})
    scene.upstream.commit("Greet in another language", {"README": "theirs\n"})
    assert scene.sync(expect="held")["cause"] == "resolutions-need-review"
    ran = invoke("sync", scene.fork.name)
    assert "main from upstream's main" in ran.stdout
