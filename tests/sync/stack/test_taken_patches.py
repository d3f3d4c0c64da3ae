"""What a replay and an undo do when messages say one thing and the files another."""

import json

import pytest

from tests.support.cli import invoke
from tests.support.scene import LINES, edited

pytestmark = pytest.mark.thorough

REPLAY = ("--method", "replay")


@pytest.mark.parametrize("later", [LINES, edited(l5="fix")], ids=["whole", "in part"])
def test_a_patch_that_upstream_quietly_backed_out_is_kept(plain_scene, later):
    patched = edited(l5="fix", l15="second")
    for side in (plain_scene.upstream, plain_scene.fork):
        side.commit("Fix it\n\nPiperOrigin-RevId: 7001", {"code.txt": patched})
    plain_scene.upstream.commit("Tidy up", {"code.txt": later})
    assert plain_scene.sync(*REPLAY, expect="synced")["taken"] == []
    assert plain_scene.fork.repo.read("code.txt") + "\n" == patched


def test_a_patch_that_upstream_rewrote_is_a_conflict_to_look_over(plain_scene):
    plain_scene.fork.commit("Fix it", {"code.txt": edited(l5="fix")})
    plain_scene.upstream.commit("Take the fix", {"code.txt": edited(l5="fix")})
    plain_scene.upstream.commit("Another way", {"code.txt": edited(l5="better")})
    result = plain_scene.sync(*REPLAY, expect="held")
    assert (result["taken"], result["patches"][0]["status"]) == ([], "adjusted")


def test_undo_goes_by_content_when_the_bot_commits_as_a_person(plain_scene):
    scene, flags = plain_scene, ("--method", "squash")
    scene.configure(committer="Test Author <author@example.invalid>")
    scene.fork.commit("Ours", {"ours": "1"})
    theirs = scene.upstream.commit("Theirs", {"theirs": "1"})
    scene.sync(*flags, expect="synced")
    scene.undo("--dry-run", expect="synced")
    scene.fork.commit("Take that out", {"theirs": None})
    scene.undo(expect="held")
    (finding,) = json.loads(invoke("find", theirs, "--json").stdout)["results"]
    assert finding["in_fork"] == "rolled-back"
