"""`sync --from`, the remembered target and `releases`."""

import subprocess

import pytest

from mirrorbot.sync.observe.bases import is_release_branch
from tests.support.cli import invoke
from tests.support.repos import EPOCH
from tests.support.resolving import follow_instructions
from tests.support.scene import edited

pytestmark = pytest.mark.thorough

OLD, NEW = "vendor/v1", "vendor/v2"
CARRY = ("--branch", NEW, "--from", OLD, "--to", "v2")
REPLAY = ("--branch", OLD, "--to", "v2", "--method", "replay")
RULE = {"tags": ["v*", "!*-*"], "branch": "vendor/{tag}"}


def release(scene, tag, files, **options):
    commit = scene.upstream.commit(f"Release {tag}", files, **options)
    scene.upstream.tag(tag, commit)
    return commit


def first_release(scene, patch=None):
    """Its tag lies off upstream's main line, on a backport."""
    tagged = release(scene, "v1", {"backport": "1"}, branch="r1", parents=[scene.root])
    scene.fork.push(scene.upstream.repo, "r1", branch=OLD)
    scene.fork.commit("Our patch", patch or {"ours": "1"}, branch=OLD)
    scene.fork.commit("Another patch", {"more": "1"}, branch=OLD)
    return tagged


def outcomes(scene, *flags):
    results = scene.run("sync", *flags)
    return {each["branch"]: each["outcome"] for each in results if each["branch"] != "main"}


def branches(scene):
    names = scene.fork.repo.refs("refs/heads/vendor")
    return {name.removeprefix("refs/heads/") for name in names}


def test_a_new_branch_gets_the_patches_and_stays_at_its_target(scene):
    first_release(scene)
    scene.fork.commit("Sent upstream", {"sent": "1\n"}, branch=OLD)
    old_tip = scene.fork.tip(OLD)
    target = release(scene, "v2", {"sent": "1\n", "two": "1"})
    scene.upstream.commit("After the release", {"later": "1"})
    scene.sync_writing_nothing(*CARRY, "--dry-run", expect="synced")
    result = scene.sync(*CARRY, expect="synced")
    assert [each["status"] for each in result["patches"]] == ["unchanged", "unchanged", "taken"]
    assert scene.fork.repo.subjects(f"{target}..{NEW}") == ["Another patch", "Our patch"]
    assert "1 upstream commit of the old release" in result["reason"]
    assert (scene.fork.tip(OLD), branches(scene)) == (old_tip, {OLD, NEW})
    scene.wipe_disk()
    scene.sync_writing_nothing("--branch", NEW, "--method", "merge", expect="up-to-date")
    scene.sync_writing_nothing(*CARRY, expect="up-to-date")
    scene.undo("--branch", NEW, expect="skipped")


def test_to_moves_the_remembered_target(plain_scene):
    scene, flags = plain_scene, ("--branch", NEW, "--method", "replay")
    first_release(scene)
    base = release(scene, "v2", {"two": "1"})
    scene.sync(*CARRY, expect="synced")
    release(scene, "v2.1", {"fix": "1"}, branch="r2", parents=[base])
    scene.upstream.commit("After the release", {"later": "1"})
    scene.sync(*flags, "--to", "v2.1", expect="synced")
    scene.sync_writing_nothing(*flags, expect="up-to-date")
    assert "exists already" in scene.sync("--branch", OLD, "--from", NEW, expect="failed")["reason"]


def test_a_conflict_names_every_patch_and_creates_nothing_until_it_is_resolved(scene):
    first_release(scene, {"code.txt": edited(l1="ours")})
    scene.fork.commit("Our notes", {"README": "ours\n"}, branch=OLD)
    release(scene, "v2", {"code.txt": edited(l1="theirs"), "README": "theirs\n"})
    result = scene.sync(*CARRY, expect="conflict")
    stops = [each["conflicts"] for each in result["patches"] if each["status"] == "left"]
    assert stops == [["code.txt"], ["README"]]
    assert bool(result["pull_request"]) == scene.host.has_forge
    scene.wipe_disk()
    scene.sync_writing_nothing("--branch", NEW, expect="conflict")
    assert NEW not in branches(scene)

    scene.fork.commit("Our notes are theirs", {"README": "hello\n"}, branch=OLD)
    assert len(scene.sync("--branch", NEW, expect="conflict")["conflicts"]) == 1
    follow_instructions(scene, "--branch", NEW, content=edited(l1="both"))
    result = scene.sync("--branch", NEW, expect="synced")
    assert "+both" in result["patches"][0]["range_diff"]
    assert scene.fork.repo.read("code.txt", NEW) + "\n" == edited(l1="both")
    assert branches(scene) == {OLD, NEW}
    assert all(pull.state != "open" for pull in scene.fork.pulls())


@pytest.mark.parametrize("button", ["merge", "squash"])
def test_the_branch_is_created_once_a_person_has_merged_its_pull_request(github_scene, button):
    scene = github_scene
    first_release(scene)
    release(scene, "v2", {"two": "1"})
    scene.sync(*CARRY, "--method", "none", expect="proposed")
    assert "2 unchanged" in scene.fork.pulls()[-1].body
    scene.person_lands(button)
    scene.sync("--branch", NEW, expect="synced")
    assert scene.fork.repo.files(NEW) == {"README", "code.txt", "two", "ours", "more"}
    assert branches(scene) == {OLD, NEW}


def test_a_patch_that_came_after_the_merge_holds_the_branch_back(github_scene):
    scene = github_scene
    first_release(scene)
    release(scene, "v2", {"two": "1"})
    scene.sync(*CARRY, "--method", "none", expect="proposed")
    scene.person_lands("merge")
    late = scene.fork.commit("Late", {"late": "1"}, branch=OLD)
    assert late[:10] in scene.sync("--branch", NEW, expect="held")["reason"]
    assert NEW not in branches(scene)


def test_releases_makes_each_new_branch_from_the_one_before(plain_scene):
    scene = plain_scene
    scene.configure(releases=RULE)
    release(scene, "v0", {"zero": "1"})
    first = first_release(scene)
    release(scene, "v2-rc1", {"two": "0"})
    release(scene, "v2", {"two": "1"})
    assert outcomes(scene) == {NEW: "synced"}
    scene.fork.commit("A new patch", {"new": "1"}, branch=NEW)
    release(scene, "v10", {"ten": "1"})
    release(scene, "v1.1", {"fix": "1"}, branch="r1", parents=[first])
    assert outcomes(scene) == {"vendor/v1.1": "synced", "vendor/v10": "synced"}
    assert {"ten", "ours", "new"} <= scene.fork.repo.files("vendor/v10")
    assert "new" not in scene.fork.repo.files("vendor/v1.1")
    scene.fork.repo.git("branch", "-D", "vendor/v10", NEW)
    scene.wipe_disk()
    assert outcomes(scene) == {}
    assert outcomes(scene, "--branch", OLD, "--method", "merge") == {OLD: "up-to-date"}


def test_a_deleted_branch_that_a_person_made_is_not_made_again(plain_scene):
    scene = plain_scene
    scene.configure(releases=RULE)
    assert outcomes(scene) == {}
    release(scene, "v0", {"zero": "1"})
    assert outcomes(scene) == {"vendor/v0": "held"}
    first_release(scene)
    release(scene, "v2", {"two": "1"})
    scene.fork.push(scene.upstream.repo, "main", branch=NEW)
    assert outcomes(scene) == {}
    scene.fork.repo.git("branch", "-D", NEW)
    assert outcomes(scene) == {}


def test_an_unfinished_release_is_in_the_digest_and_is_not_built_upon(plain_scene):
    scene = plain_scene
    scene.configure(releases=RULE)
    first_release(scene, {"code.txt": edited(l1="ours")})
    release(scene, "v2", {"code.txt": edited(l1="theirs")})
    release(scene, "v3", {"three": "1"})
    for _ in range(2):
        assert outcomes(scene) == {NEW: "conflict", "vendor/v3": "waiting"}
    assert branches(scene) == {OLD}
    assert "vendor/v2 has not been created yet" in invoke("digest").stdout


@pytest.mark.parametrize("pattern", ["vendor", "vendor/{version}", "mirrorbot/{tag}", "a b/{tag}"])
def test_a_release_branch_needs_a_name_for_each_tag(plain_scene, pattern):
    plain_scene.configure(releases={"tags": "v*", "branch": pattern})
    assert "mirrorbot.yml:1: `branch` " in invoke("check").output


def test_a_patch_on_a_topic_branch_of_upstreams_is_still_carried(plain_scene):
    scene = plain_scene
    tagged = release(scene, "v1", {"backport": "1"}, branch="release/1.x", parents=[scene.root])
    scene.upstream.commit("Not tagged yet", {"late": "1"}, branch="release/1.x", parents=[tagged])
    scene.fork.push(scene.upstream.repo, "release/1.x", branch=OLD)
    scene.fork.commit("Our patch", {"ours": "1"}, branch=OLD)
    scene.upstream.repo.git("fetch", "-q", str(scene.fork.repo), f"{OLD}:cuda-12.4")
    target = release(scene, "v2", {"two": "1"})
    scene.sync(*CARRY, expect="synced")
    assert scene.fork.repo.subjects(f"{target}..{NEW}") == ["Our patch"]


def two_conflicts(scene, *flags):
    """Returns the folder that `resolve` lays out, and the git commands that it prints."""
    first_release(scene, {"code.txt": edited(l1="ours")})
    scene.fork.commit("Our notes", {"README": "ours\n"}, branch=OLD)
    release(scene, "v2", {"code.txt": edited(l1="theirs"), "README": "theirs\n"})
    scene.sync(*flags, expect="conflict")
    folder = scene.folder / "resolving"
    aim = (*flags[:-1], "--upstream", scene.upstream.name) if "--dry-run" in flags else flags[:2]
    printed = invoke("resolve", scene.fork.name, *aim, "--into", folder).stdout
    (folder / "code.txt").write_text(edited(l1="both"))
    return folder, [line for line in printed.splitlines() if line.startswith("  git")]


def paste(folder, commands):
    script = "\n".join(["export GIT_EDITOR=true", *commands])
    subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True)


@pytest.mark.parametrize("flags", [CARRY, REPLAY])
def test_the_printed_push_does_nothing_until_the_rebase_has_ended(plain_scene, flags):
    scene, branch = plain_scene, flags[1]
    folder, commands = two_conflicts(scene, *flags)
    refs = scene.fork.repo.refs()
    paste(folder, commands)
    assert scene.fork.repo.refs() == refs
    (folder / "README").write_text("both\n")
    paste(folder, commands)
    scene.sync(*flags, expect="synced")
    assert scene.fork.repo.subjects(branch)[:3] == ["Our notes", "Another patch", "Our patch"]
    assert scene.fork.repo.read("README", branch) == "both"


@pytest.mark.parametrize("flags", [CARRY, REPLAY])
@pytest.mark.parametrize("meanwhile", ["extended", "edited", "reverted", "removed", "reworded"])
def test_what_the_fork_did_during_a_persons_rebase_is_not_undone(plain_scene, flags, meanwhile):
    scene, fork = plain_scene, plain_scene.fork
    first_release(scene, {"code.txt": edited(l1="ours")})
    below = fork.tip(OLD)
    fork.commit("Last patch", {"last": "1\n"}, branch=OLD, when=EPOCH)
    release(scene, "v2", {"code.txt": edited(l1="theirs")})
    scene.sync(*flags, expect="conflict")
    follow_instructions(scene, *flags[:2], content=edited(l1="both"))
    if meanwhile == "reverted":
        fork.commit("Back it out", {"last": None}, branch=OLD)
    elif meanwhile == "removed":
        fork.repo.git("update-ref", f"refs/heads/{OLD}", below)
    else:
        files = {"last": {"extended": "1\n2\n", "edited": "2\n", "reworded": "1\n"}[meanwhile]}
        fork.commit("Last patch\n\nAgain.", files, branch=OLD, parents=[below], when=EPOCH)
    if meanwhile == "reworded":
        scene.sync(*flags, expect="synced")
    else:
        tip = fork.tip(OLD)
        assert "(Last patch)" in scene.sync(*flags, expect="held")["reason"]
        assert (fork.tip(OLD), fork.tip(NEW)) == (tip, None)


def test_a_replay_laid_out_after_a_dry_run_can_be_pushed(plain_scene):
    scene = plain_scene
    folder, commands = two_conflicts(scene, *REPLAY, "--dry-run")
    paste(folder, commands)
    (folder / "README").write_text("both\n")
    paste(folder, commands)
    scene.sync(*REPLAY, expect="synced")
    assert scene.fork.repo.read("README", OLD) == "both"


def test_a_patch_that_a_person_skipped_is_named(plain_scene):
    folder, commands = two_conflicts(plain_scene, *CARRY)
    paste(folder, [*commands, "git rebase --skip", commands[-1]])
    result = plain_scene.sync(*CARRY, expect="synced")
    assert [each["status"] for each in result["patches"]] == ["adjusted", "unchanged", "skipped"]
    assert [each["title"] for each in result["dropped"]] == ["Our notes"]
    assert "1 patch that a person skipped" in result["reason"]


def test_a_new_branch_warns_of_a_backport_that_its_tag_has_rolled_back(plain_scene):
    scene = plain_scene
    first_release(scene)
    fix = scene.upstream.commit("Fix it", {"code.txt": edited(l1="fixed")})
    copy = f"Fix it\n\n(cherry picked from commit {fix})"
    scene.fork.commit(copy, {"code.txt": edited(l1="fixed")}, branch=OLD)
    release(scene, "v2", {"code.txt": edited()})
    (warning,) = scene.sync(*CARRY, expect="synced")["warnings"]
    assert f"rolled back {fix[:10]}" in warning


def test_a_topic_is_told_from_a_release_branch():
    tags = ["v3.5.0", "openssl-3.0.1", "v12.40", "v1.12.4"]
    releases = ["stable", "release/june", "7-1-stable", "8.x", "r2.15", "linux-6.1.y", "dev-2.1"]
    releases += ["branch-3.5", "openssl-3.0"]
    topics = ["fix-1234", "cuda-12.4", "python3.12", "dev/alice", "dev-2fa", "next/parser"]
    assert [name for name in releases + topics if is_release_branch(name, tags)] == releases
