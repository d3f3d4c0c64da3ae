import subprocess
from pathlib import Path

import pytest

from tests.support.cli import invoke
from tests.support.repos import EPOCH
from tests.support.resolving import clash, follow_instructions
from tests.support.scene import LINES, PROPOSAL, edited


def test_a_conflict_names_files_commits_and_the_last_clean_commit(scene):
    ours, clean, theirs = clash(scene)
    result = scene.sync("--method", "merge", expect="conflict")
    (conflict,) = result["conflicts"]
    assert (conflict["path"], conflict["kind"]) == ("code.txt", "content")
    assert (conflict["upstream_commits"], conflict["fork_commits"]) == ([theirs], [ours])
    assert result["last_clean_commit"] == clean
    assert scene.fork.tip(PROPOSAL) == scene.upstream.tip()
    assert all("Our first line" in pull.body for pull in scene.fork.pulls())
    scene.sync_writing_nothing("--method", "merge", expect="conflict")

    result = scene.sync("--method", "merge", "--to", "last-clean", expect="synced")
    assert (result["upstream_commit"], result["behind"]) == (clean, 2)
    result = scene.sync("--method", "merge", "--to", "last-clean", expect="conflict")
    assert result["last_clean_commit"] is None
    assert "no earlier one" in result["reason"]


def test_the_last_clean_commit_may_lie_between_two_conflicts(plain_scene):
    upstream = plain_scene.upstream
    plain_scene.fork.commit("Our first line", {"code.txt": edited(l1="ours")})
    upstream.commit("Their first line", {"code.txt": edited(l1="theirs")})
    for name in "abcde":
        upstream.commit(f"Add {name}", {name: name})
    clean = upstream.commit("Put it back", {"code.txt": LINES})
    upstream.commit("Try again", {"code.txt": edited(l1="again")})
    upstream.commit("Edit the end", {"code.txt": edited(l1="again", l20="end")})
    assert plain_scene.sync("--dry-run", expect="conflict")["last_clean_commit"] == clean


def test_commits_are_found_across_renames(plain_scene):
    upstream = plain_scene.upstream
    ours = plain_scene.fork.commit("Our first line", {"code.txt": edited(l1="ours")})
    theirs = [
        upstream.commit("Move it", {"code.txt": None, "mid.txt": LINES}),
        upstream.commit("Their first line", {"mid.txt": edited(l1="theirs")}),
        upstream.commit("Move it again", {"mid.txt": None, "new.txt": edited(l1="theirs")}),
    ]
    result = plain_scene.sync("--dry-run", expect="conflict")
    (conflict,) = result["conflicts"]
    assert (conflict["path"], conflict["fork_commits"]) == ("new.txt", [ours])
    assert conflict["upstream_commits"] == theirs[::-1]
    assert result["last_clean_commit"] == theirs[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"README": "ours"}, {"README": None}, {"README": "modify/delete"}),
        ({"new": "ours"}, {"new": "theirs"}, {"new": "add/add"}),
        ({"new": "ours"}, {"new/file": "theirs"}, {"new": "file/directory"}),
        ({b"odd \n\xff*": "ours"}, {b"odd \n\xff*": "theirs"}, {"odd \n\ufffd*": "add/add"}),
    ],
)
def test_kinds_of_conflict(plain_scene, ours, theirs, expected):
    commit = plain_scene.fork.commit("Ours", ours)
    plain_scene.upstream.commit("Theirs", theirs)
    conflicts = plain_scene.sync(expect="conflict")["conflicts"]
    assert {each["path"]: each["kind"] for each in conflicts} == expected
    assert conflicts[0]["fork_commits"] == [commit]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay"])
def test_resolving_twice_never_raises_a_settled_conflict_again(plain_scene, method):
    scene, flags = plain_scene, ("--method", method)
    clash(scene)
    scene.sync(*flags, expect="conflict")
    follow_instructions(scene, *flags, content=edited(l1="both", l20="our end"))
    scene.sync(*flags, expect="synced")
    scene.sync_writing_nothing(*flags, expect="up-to-date")

    scene.upstream.commit("Their last line", {"code.txt": edited(l1="theirs", l20="their end")})
    scene.wipe_disk()
    scene.sync(*flags, expect="conflict")
    marked = follow_instructions(scene, *flags, content=edited(l1="both", l20="both ends"))
    assert marked.count("<<<<<<<") == 1
    scene.sync(*flags, expect="synced")
    assert scene.fork.repo.read("code.txt") + "\n" == edited(l1="both", l20="both ends")
    assert {"parser.txt", "lexer.txt"} <= scene.fork.repo.files()


def test_conflict_markers_never_land(plain_scene):
    ours, _, _ = clash(plain_scene)
    plain_scene.sync("--method", "merge", expect="conflict")
    follow_instructions(plain_scene, content=None)
    result = plain_scene.sync("--method", "merge", expect="held")
    assert "code.txt" in result["reason"]
    assert plain_scene.fork.tip() == ours
    follow_instructions(plain_scene, content=edited(l1="both"))
    plain_scene.sync("--method", "merge", expect="synced")


def test_resolve_knows_that_the_proposal_is_a_replay(plain_scene):
    clash(plain_scene)
    plain_scene.sync("--method", "replay", expect="conflict")
    follow_instructions(plain_scene, content=edited(l1="both"))
    plain_scene.sync("--method", "replay", expect="synced")
    assert not plain_scene.fork.repo.commits("--merges", "main")


@pytest.mark.parametrize("proposal_is_kept", [True, False])
def test_undo_keeps_a_resolution_for_the_redo_or_refuses(plain_scene, proposal_is_kept):
    scene, flags = plain_scene, ("--method", "merge")
    clash(scene)
    scene.sync(*flags, expect="conflict")
    follow_instructions(scene, content=edited(l1="both"))
    resolved = scene.sync(*flags, expect="synced")["after"]
    if proposal_is_kept:
        scene.undo(expect="synced")
        assert scene.sync(*flags, "--redo", expect="synced")["after"] == resolved
    else:
        scene.fork.repo.git("branch", "-D", PROPOSAL)
        assert resolved[:10] in scene.undo(expect="held")["reason"]


def test_resolve_needs_no_earlier_sync_and_never_reuses_a_folder(plain_scene):
    scene = plain_scene
    assert invoke("resolve", scene.fork.name).exit_code == 2
    assert (
        "no conflict"
        in invoke("resolve", scene.fork.name, "--upstream", scene.upstream.name).stdout
    )
    clash(scene)
    assert invoke("resolve", scene.fork.name, "--upstream", scene.upstream.name).exit_code == 0
    assert "<<<<<<<" in Path("project-resolve/code.txt").read_text()
    assert "--into" in invoke("resolve", scene.fork.name, "--upstream", scene.upstream.name).stderr


def test_a_hand_made_squash_with_conflicts_resolved_is_recognised(plain_scene):
    clash(plain_scene)
    plain_scene.sync(expect="conflict")
    clone = plain_scene.clone()
    subprocess.run(["git", "merge", "--squash", f"origin/{PROPOSAL}"], cwd=clone.path, check=False)
    (clone.path / "code.txt").write_text(edited(l1="both"))
    clone.git("commit", "--all", "--no-edit")
    plain_scene.fork.push(clone)
    plain_scene.sync_writing_nothing(expect="up-to-date")


def test_taken_patches_are_paired_by_evidence_and_never_by_title(plain_scene):
    fork, upstream = plain_scene.fork, plain_scene.upstream
    backport = fork.commit("Fix the leak\n\nPiperOrigin-RevId: 7001", {"a": "backported"})
    sent = fork.commit("Support our chip", {"b": "draft"})
    picked = fork.commit("Wrap the calls", {"d": "adapted"}, when=EPOCH)
    upstream.commit("Wrap the calls", {"d": "adapted", "d2": "1"}, when=EPOCH)
    fork.commit("Tidy up (#5)", {"c": "ours"})
    upstream.commit("Fix the leak\n\nPiperOrigin-RevId: 7001", {"a": "backported", "a2": "1"})
    imported = "PR #9: Support a chip\n\nImported from GitHub PR https://github.com/o/r/pull/9\n\n"
    imported += f"COPYBARA_INTEGRATE_REVIEW=https://github.com/o/r/pull/9 from u:b {sent}"
    upstream.commit(imported, {"b": "draft", "b2": "1"})
    upstream.commit("Tidy up (#6)", {"c2": "theirs"})
    taken = plain_scene.sync("--dry-run", expect="proposed")["taken"]
    assert {each["commit"]: each["matched_by"] for each in taken} == {
        backport: "origin-id",
        sent: "pull-request",
        picked: "cherry-pick",
    }


@pytest.mark.thorough
@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_last_clean_commit_that_changes_no_file_is_no_dead_end(plain_scene, method):
    scene, flags = plain_scene, ("--method", method, "--to", "last-clean")
    scene.fork.commit("Our fix", {"fix": "1"})
    scene.upstream.commit("Take the fix", {"fix": "1"})
    scene.upstream.commit("Improve it", {"fix": "2"})
    assert scene.sync(*flags, expect="synced")["behind"] == 1
    assert scene.sync(*flags, expect="synced")["behind"] == 0
    assert scene.fork.repo.read("fix") == "2"
