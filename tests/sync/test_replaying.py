"""A patch stack that a person finishes by hand, or that changes what it stands on."""

import pytest

from tests.support.repos import EPOCH
from tests.support.resolving import clash, follow_instructions
from tests.support.scene import PROPOSAL, edited

pytestmark = pytest.mark.thorough

REPLAY = ("--method", "replay")
BOTH = edited(l1="both")


def resolved(scene, *flags):
    scene.sync(*REPLAY, *flags, expect="conflict")
    follow_instructions(scene, content=BOTH)
    return scene.sync(*REPLAY, *flags, expect="synced")


@pytest.mark.parametrize("earlier_method", ["squash", "rebase"])
def test_resolving_replays_none_of_the_bots_earlier_syncs(plain_scene, earlier_method):
    scene = plain_scene
    scene.fork.commit("Ours", {"code.txt": edited(l1="ours")})
    scene.upstream.commit("One", {"a": "1"})
    scene.sync("--method", earlier_method, expect="synced")
    scene.fork.commit("Ours too", {"ours": "1"})
    tip = scene.upstream.commit("Two", {"code.txt": edited(l1="theirs"), "a": "2"})
    resolved(scene)
    assert scene.fork.repo.subjects(f"{tip}..main") == ["Ours too", "Ours"]


@pytest.mark.parametrize("synced_by_bot", [True, False])
def test_resolving_does_not_bring_back_what_upstream_rewrote_away(plain_scene, synced_by_bot):
    scene = plain_scene
    scene.upstream.commit("Leak", {"leak": "1"})
    if not synced_by_bot:
        scene.fork.push(scene.upstream.repo)
    scene.fork.commit("Ours", {"code.txt": edited(l1="ours")})
    scene.sync(*REPLAY, expect="synced" if synced_by_bot else "up-to-date")
    scene.upstream.commit("Theirs", {"code.txt": edited(l1="theirs")}, parents=[scene.root])
    resolved(scene, "--accept-rewrite")
    assert scene.fork.repo.subjects() == ["Ours", "Theirs", "Start"]


@pytest.mark.parametrize("path", ["README", "a [odd] *name "])
def test_resolving_keeps_the_patch_to_a_kept_path(plain_scene, path):
    scene = plain_scene
    scene.fork.commit("Our notes", {path: "ours"})
    clash(scene)
    scene.upstream.commit("Their notes", {path: "theirs"})
    result = resolved(scene, "--keep", f"{path[0]}*")
    assert (result["dropped"], result["taken"]) == ([], [])
    assert "Our notes" in scene.fork.repo.subjects()
    assert scene.fork.repo.read(path) == "ours"


def test_a_resolved_stack_can_be_undone_and_redone(plain_scene):
    scene = plain_scene
    clash(scene)
    scene.fork.commit("Ours too", {"ours": "1"})
    result = resolved(scene)
    assert scene.undo(expect="synced")["after"] == result["before"]
    assert scene.sync(*REPLAY, "--redo", expect="synced")["after"] == result["after"]


@pytest.mark.parametrize("change", ["amended", "joined by a namesake"])
def test_a_stack_that_lacks_the_latest_form_of_a_patch_is_held(plain_scene, change):
    scene = plain_scene
    scene.fork.commit("Work", {"ours": "1"}, when=EPOCH)
    scene.upstream.commit("One", {"a": "1"})
    scene.sync(*REPLAY, expect="synced")
    scene.undo(expect="synced")
    scene.fork.commit("A fix", {"fix": "1"}, branch=PROPOSAL)
    if change == "amended":
        clone = scene.clone()
        (clone.path / "ours").write_text("2")
        clone.git("commit", "--all", "--amend", "--no-edit")
        latest = scene.fork.push(clone)
    else:
        latest = scene.fork.commit("Work", {"more": "1"}, when=EPOCH)
    assert latest[:10] in scene.sync(*REPLAY, "--redo", expect="held")["reason"]


def test_upstream_commits_that_stay_behind_on_another_line_are_counted(plain_scene):
    scene = plain_scene
    scene.fork.commit("Ours", {"ours": "1"})
    scene.upstream.commit("Backport", {"fix": "1"}, branch="release", parents=[scene.root])
    assert "leaving" not in scene.sync(*REPLAY, "--to", "release", expect="synced")["reason"]
    scene.upstream.commit("Next", {"a": "1"})
    assert "leaving out 1 upstream commit" in scene.sync(*REPLAY, expect="synced")["reason"]
    assert "fix" not in scene.fork.repo.files()


def test_a_persons_squash_of_upstream_is_no_patch_that_upstream_took(plain_scene):
    scene = plain_scene
    scene.upstream.commit("One", {"a": "1"})
    scene.upstream.commit("Two", {"b": "1"})
    scene.sync("--method", "none", expect="proposed")
    squash = scene.person_lands("squash")
    scene.upstream.commit("Three", {"c": "1"})
    result = scene.sync(*REPLAY, expect="synced")
    assert (result["taken"], [each["commit"] for each in result["dropped"]]) == ([], [squash])


def test_the_same_edit_elsewhere_in_a_file_is_another_patch(plain_scene):
    scene, plain, bold = plain_scene, "a\nb\nc\nx\nd\ne\nf\n", "a\nb\nc\nX\nd\ne\nf\n"
    scene.upstream.commit("Add twins", {"twins": plain + plain})
    scene.sync(expect="synced")
    scene.fork.commit("Edit the first", {"twins": bold + plain})
    scene.upstream.commit("Edit the second", {"twins": plain + bold})
    assert scene.sync(*REPLAY, expect="synced")["taken"] == []
    assert scene.fork.repo.read("twins") + "\n" == bold + bold


def test_another_version_of_a_patch_is_left_for_a_person(plain_scene):
    plain_scene.upstream.commit("Fix it", {"code.txt": edited(l1="theirs")}, when=EPOCH)
    plain_scene.fork.commit("Fix it", {"code.txt": edited(l1="adapted")}, when=EPOCH)
    assert plain_scene.sync(*REPLAY, expect="conflict")["taken"] == []
