"""Awkward orders of events, each of which could lose work or tell a falsehood."""

import os
import time

import pytest

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.run import sync_mirror
from tests.support.scene import LINES, PROPOSAL, edited

pytestmark = pytest.mark.thorough

SQUASH = ("--method", "squash")


def propose_with_a_fix(scene):
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync("--method", "none", expect="proposed")
    return scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)


def set_update_hook(scene, script):
    hook = scene.fork.repo.path / "hooks/update"
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def test_picking_the_proposals_last_commit_does_not_vouch_for_the_rest(plain_scene):
    scene = plain_scene
    scene.fork.commit("Our first line", {"code.txt": edited(l1="ours")})
    scene.upstream.commit("Their first line", {"code.txt": edited(l1="theirs")})
    head = scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    scene.sync(expect="conflict")
    scene.fork.commit(f"Add a lexer\n\n(cherry picked from commit {head})", {"lexer.txt": "1"})
    scene.sync(expect="conflict")


def test_a_fix_that_was_squashed_in_is_still_the_forks_own(plain_scene):
    scene = plain_scene
    scene.configure(follow_rewrites=True)
    propose_with_a_fix(scene)
    scene.sync(*SQUASH, expect="synced")
    parser = scene.upstream.tip()
    scene.upstream.commit("Start again", {"again.txt": "1"}, parents=[scene.root])
    scene.sync_writing_nothing(*SQUASH, expect="held")
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"}, parents=[parser])
    scene.sync("--method", "replay", expect="synced")
    assert {"build.txt", "parser.txt", "lexer.txt"} <= set(scene.fork.repo.files())


def test_replaying_a_persons_squash_does_not_bring_back_a_rollback(plain_scene):
    scene = plain_scene
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync("--method", "none", expect="proposed")
    scene.person_lands("squash")
    scene.upstream.commit("Remove the parser", {"parser.txt": None})
    assert "parser.txt" in scene.sync("--method", "replay", expect="held")["reason"]


def test_a_persons_fix_survives_undo_and_redo(plain_scene):
    propose_with_a_fix(plain_scene)
    plain_scene.sync(*SQUASH, expect="synced")
    plain_scene.undo(expect="synced")
    plain_scene.sync(*SQUASH, "--redo", expect="synced")
    assert "build.txt" in plain_scene.fork.repo.files()


def test_a_pull_request_with_nothing_left_to_bring_is_closed(github_scene):
    scene = github_scene
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync("--method", "none", expect="proposed")
    scene.sync_writing_nothing("--to", scene.root, expect="up-to-date")
    scene.upstream.commit("Remove the parser", {"parser.txt": None})
    scene.sync(*SQUASH, expect="up-to-date")
    assert [pull.state for pull in scene.fork.pulls()] == ["closed"]


def test_a_closed_proposal_with_a_persons_work_does_not_stall_in_silence(github_scene):
    propose_with_a_fix(github_scene)
    github_scene.fork.close_pull(1)
    github_scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    assert "delete" in github_scene.sync_writing_nothing(expect="held")["reason"]


def test_a_forge_is_not_asked_for_a_merge_that_would_skip_a_rollback(github_scene):
    scene = github_scene
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(*SQUASH, expect="synced")
    scene.fork.commit("Our first line", {"code.txt": edited(l1="ours")})
    scene.upstream.commit("Rework", {"parser.txt": None, "code.txt": edited(l1="theirs")})
    scene.sync(*SQUASH, expect="conflict")
    scene.fork.commit("Leave the first line alone", {"code.txt": LINES}, branch=PROPOSAL)
    scene.sync(*SQUASH, expect="synced")
    assert "parser.txt" not in scene.fork.repo.files()


def test_a_landing_that_is_kept_waiting_makes_one_backup(github_scene, monkeypatch):
    propose_with_a_fix(github_scene)
    github_scene.fork.protect("main", ruleset=True, queue="SQUASH")
    github_scene.sync(*SQUASH, expect="waiting")
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    github_scene.sync(*SQUASH, expect="waiting")
    assert len(github_scene.backups()) == 1


def test_a_rewrite_is_remembered_while_its_proposal_waits(github_scene):
    scene = github_scene
    scene.configure(follow_rewrites=True)
    scene.upstream.commit("Leak a key", {"key.txt": "1"})
    scene.sync(expect="synced")
    new = scene.upstream.commit("Start again", {"again.txt": "1"}, parents=[scene.root])
    scene.fork.set_status(new, "build", "pending")
    scene.sync(expect="waiting")
    scene.wipe_disk()
    scene.sync_writing_nothing(expect="waiting")
    scene.fork.set_status(new, "build", "success")
    assert scene.sync(expect="synced")["after"] == new


def test_an_old_look_at_upstream_is_not_taken_for_a_rewrite(plain_scene):
    scene = plain_scene
    mirror = Mirror(fork=scene.fork.name, upstream=scene.upstream.name, method="hardreset")
    long_pass = new_context(Config())
    sync_mirror(mirror, long_pass)
    tip = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIRRORBOT_HOME", str(scene.folder / "another-machine"))
        scene.sync(expect="synced")
    (result,) = sync_mirror(mirror, long_pass)
    assert (result.outcome, scene.fork.tip()) == ("up-to-date", tip)


@pytest.mark.parametrize("flags", [(), ("--no-pull-request",)])
def test_a_commit_taken_off_the_branch_during_a_sync_stays_off(github_scene, flags):
    scene = github_scene
    scene.fork.commit("Leak a key", {"key.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})

    def take_off():
        scene.fork.repo.git("update-ref", "refs/heads/main", scene.root)

    scene.host.fake.inject(take_off, match="POST .*/pulls" if not flags else "git-receive-pack")
    names = {"fork": scene.fork.name, "method": "rebase", "pull_request": not flags}
    (result,) = sync_mirror(Mirror(**names), new_context(Config()))
    assert result.outcome == "synced"
    assert "key.txt" not in scene.fork.repo.files()


def test_a_reset_whose_reply_is_lost_still_lists_what_it_dropped(github_scene):
    patch = github_scene.fork.commit("Our patch", {"ours.txt": "1"})
    lost = github_scene.host.fake.inject("lose", match="^push POST")
    result = github_scene.sync("--method", "hardreset", expect="synced")
    assert (lost.fired, [each["commit"] for each in result["dropped"]]) == (True, [patch])


def test_a_push_that_died_half_way_in_a_folder_needs_no_repair(plain_scene):
    scene, repo = plain_scene, plain_scene.fork.repo
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.fork.protect("main")
    scene.sync(*SQUASH, expect="held")
    (repo.path / "hooks/update").unlink()
    for name in ("refs/mirrorbot/pushed/main", "refs/mirrorbot/proposed/main"):
        (repo.path / name).rename(repo.path / f"{name}.lock")
        os.utime(repo.path / f"{name}.lock", (0, 0))
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    assert scene.sync(*SQUASH, expect="synced")["new_commits"] == 2


def test_an_upstream_branch_may_become_a_folder_of_branches(plain_scene):
    scene = plain_scene
    scene.upstream.commit("Cut a release", {"a": "1"}, branch="release", parents=[scene.root])
    scene.sync("--upstream-branch", "release", expect="synced")
    scene.upstream.repo.git("branch", "-m", "release", "release/1")
    scene.upstream.commit("Backport", {"b": "1"}, branch="release/1")
    scene.sync("--upstream-branch", "release/1", expect="synced")


@pytest.mark.parametrize("command", ["sync", "undo"])
def test_a_folder_has_the_backup_before_its_branch_moves(plain_scene, command):
    scene, flags = plain_scene, ("--method", "hardreset")
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    if command == "undo":
        scene.sync(*flags, expect="synced")
        flags = ()
    is_saved = "git for-each-ref --points-at $2 refs/mirrorbot/backup | grep -q ."
    set_update_hook(scene, f"[ $1 != refs/heads/main ] || {is_saved}")
    assert scene.run(command, *flags)[0]["outcome"] == "synced"


def test_a_reset_that_a_folder_keeps_refusing_leaves_one_backup(plain_scene):
    scene, context = plain_scene, new_context(Config())
    patch = scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.fork.protect("main")
    mirror = Mirror(fork=scene.fork.name, upstream=scene.upstream.name, method="hardreset")
    for now in (1000, 2000):
        context.clock = lambda now=now: now
        assert sync_mirror(mirror, context)[0].outcome == "held"
    assert list(scene.backups().values()) == [patch]
    (scene.fork.repo.path / "hooks/update").unlink()
    fresh = scene.sync("--method", "hardreset", expect="synced")["backup_ref"]
    assert (scene.backups()[fresh], "/1970" in fresh) == (patch, False)


def test_undo_names_the_backup_of_a_fix_whose_proposal_has_moved_on(plain_scene):
    scene = plain_scene
    earlier = propose_with_a_fix(scene)
    scene.sync(*SQUASH, expect="synced")
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    scene.sync("--method", "none", expect="proposed")
    fix = scene.fork.commit("Fix the lexer", {"fix.txt": "1"}, branch=PROPOSAL)
    scene.sync(*SQUASH, expect="synced")
    scene.upstream.commit("Add a linker", {"linker.txt": "1"})
    scene.sync("--method", "none", expect="proposed")
    scene.wipe_disk()
    reason, names = (
        scene.undo(expect="synced")["reason"],
        {v: k for k, v in scene.backups().items()},
    )
    assert (names[fix] in reason, names[earlier] in reason) == (True, False)


def test_replay_keeps_a_patch_that_the_fork_took_back_and_made_again(plain_scene):
    scene = plain_scene
    for title, content in (("Add a tool", "1"), ("Take it back", None), ("Add it again", "1")):
        scene.fork.commit(title, {"tool.txt": content})
    scene.upstream.commit("Take the tool", {"tool.txt": "1"})
    scene.sync("--method", "replay", expect="synced")
    assert "tool.txt" in scene.fork.repo.files()


def test_tags_that_must_wait_do_not_hide_a_conflict(plain_scene):
    scene = plain_scene
    scene.fork.commit("Ours", {"README": "ours"})
    scene.upstream.repo.git("tag", "v1", scene.upstream.commit("Theirs", {"README": "theirs"}))
    set_update_hook(scene, "[ $1 != refs/tags/v1 ] || { echo incorrect old value; exit 1; }")
    assert "kept changing" in scene.sync("--tags", "v*", expect="conflict")["reason"]


@pytest.mark.parametrize("tip_was_proposed", [False, True])
def test_replay_keeps_a_patch_that_upstream_merged_after_the_target(plain_scene, tip_was_proposed):
    scene, upstream = plain_scene, plain_scene.upstream
    patch = scene.fork.commit("Our patch", {"ours.txt": "1"})
    release = upstream.commit("Add a parser", {"parser.txt": "1"})
    upstream.repo.git("fetch", "-q", scene.fork.name, "main:contribution")
    upstream.commit("Merge their patch", {"ours.txt": "1"}, parents=[release, patch])
    if tip_was_proposed:
        scene.sync("--method", "none", expect="proposed")
    scene.sync("--method", "replay", "--to", release, expect="synced")
    assert scene.fork.repo.git("log", "--format=%s", f"{release}..main") == "Our patch"
    scene.sync("--method", "replay", expect="synced")
    assert scene.fork.tip() == upstream.tip()


def test_replay_on_a_release_does_not_take_upstreams_commits_for_patches(plain_scene):
    scene, upstream = plain_scene, plain_scene.upstream
    upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.fork.push(upstream.repo)
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    upstream.commit("Add a lexer", {"lexer.txt": "1"})
    release = upstream.commit("Cut", {"version": "1"}, branch="release", parents=[scene.root])
    scene.sync("--method", "replay", "--to", "release", expect="synced")
    assert scene.fork.repo.git("log", "--format=%s", f"{release}..main") == "Our patch"
