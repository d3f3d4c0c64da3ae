"""Undoing a sync, and upstreams that rewrite or rename."""

import json
import time
from datetime import timedelta

import pytest

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror, Retention
from mirrorbot.sync.operations.pruning import prune_backups
from tests.support.cli import invoke
from tests.support.resolving import clash, follow_instructions
from tests.support.scene import PROPOSAL

pytestmark = pytest.mark.thorough


def behind(scene):
    patch = scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    return patch


def rewrite(scene):
    return scene.upstream.commit("Add a better parser", {"better.txt": "1"}, parents=[scene.root])


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay", "hardreset"])
def test_undo_restores_the_branch_and_is_not_quietly_redone(plain_scene, method):
    scene, flags = plain_scene, ("--method", method)
    patch = behind(scene)
    scene.sync(*flags, expect="synced")
    scene.wipe_disk()
    assert invoke("undo", scene.fork.name).exit_code == 0
    assert scene.fork.tip() == patch
    scene.undo(expect="skipped")
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    assert "--redo" in scene.sync_writing_nothing(*flags, expect="held")["reason"]
    assert scene.sync(*flags, "--redo", expect="synced")["new_commits"] == 2
    scene.sync_writing_nothing(*flags, expect="up-to-date")


@pytest.mark.parametrize("button", ["merge", "squash"])
def test_a_landing_by_a_person_can_be_undone(scene, button):
    patch = behind(scene)
    scene.sync(expect="proposed")
    scene.person_lands(button)
    landed = scene.fork.tip()
    scene.undo("--dry-run", expect="synced")
    assert scene.fork.tip() == landed
    scene.undo(expect="synced")
    assert scene.fork.tip() == patch
    scene.sync_writing_nothing(expect="held")


def test_undo_refuses_to_lose_later_work(plain_scene):
    behind(plain_scene)
    plain_scene.sync("--method", "merge", expect="synced")
    later = plain_scene.fork.commit("Later work", {"later.txt": "1"})
    assert later[:10] in plain_scene.undo(expect="held")["reason"]
    assert plain_scene.fork.tip() == later


def test_undo_refuses_to_lose_a_fix_that_came_with_the_proposal(plain_scene):
    behind(plain_scene)
    plain_scene.sync(expect="proposed")
    fix = plain_scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)
    plain_scene.sync("--method", "merge", expect="synced")
    plain_scene.fork.repo.git("branch", "-D", PROPOSAL)
    assert fix[:10] in plain_scene.undo(expect="held")["reason"]


@pytest.mark.thorough
def test_a_resolution_in_two_commits_is_undone_and_redone(plain_scene):
    scene, flags = plain_scene, ("--method", "merge")
    clash(scene)
    scene.sync(*flags, expect="conflict")
    follow_instructions(scene, content="both\n")
    scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)
    result = scene.sync(*flags, expect="synced")
    assert scene.undo(expect="synced")["after"] == result["before"]
    assert scene.sync(*flags, "--redo", expect="synced")["after"] == result["after"]


@pytest.mark.thorough
def test_undo_refuses_to_lose_the_branchs_work_that_was_merged_into_the_proposal(plain_scene):
    scene = plain_scene
    behind(scene)
    scene.sync(expect="proposed")
    work = scene.fork.commit("More work", {"more.txt": "1"})
    clone = scene.clone()
    clone.git("merge", "--no-edit", f"origin/{PROPOSAL}")
    for branch in (PROPOSAL, "main"):
        scene.fork.push(clone, branch=branch)
    assert work[:10] in scene.undo(expect="held")["reason"]


@pytest.mark.parametrize("method", ["merge", "squash", "replay"])
def test_a_rewritten_upstream_holds_until_accepted(plain_scene, method):
    scene, flags = plain_scene, ("--method", method)
    scene.configure(follow_rewrites=True)
    behind(scene)
    scene.sync(*flags, expect="synced")
    rewrite(scene)
    scene.wipe_disk()
    assert "rewrote" in scene.sync_writing_nothing(*flags, expect="held")["reason"]
    scene.sync(*flags, "--accept-rewrite", expect="synced")
    assert {"ours.txt", "better.txt"} <= scene.fork.repo.files()
    scene.sync_writing_nothing(*flags, expect="up-to-date")


def test_a_copy_follows_a_rewrite_only_when_set_to(scene):
    old = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="synced")
    new = rewrite(scene)
    scene.sync_writing_nothing(expect="held")
    scene.configure(follow_rewrites=True)
    result = scene.sync(expect="synced")
    assert "rewrote" in result["warnings"][0]
    assert (scene.fork.tip(), list(scene.backups().values())) == (new, [old])
    scene.sync_writing_nothing(expect="up-to-date")


def test_an_upstream_that_only_went_backwards_is_a_rewrite_too(plain_scene):
    plain_scene.upstream.commit("Leak a key", {"key.txt": "1"})
    plain_scene.sync(expect="synced")
    plain_scene.upstream.repo.git("update-ref", "refs/heads/main", plain_scene.root)
    plain_scene.upstream.repo.git("tag", "v1")
    plain_scene.sync_writing_nothing("--tags", "v*", expect="held")
    plain_scene.sync("--accept-rewrite", expect="up-to-date")
    plain_scene.sync_writing_nothing(expect="up-to-date")


def test_hardreset_follows_a_history_with_nothing_in_common(scene):
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="synced")
    scene.upstream.commit("Start over", {"a": "1"}, branch="orphan")
    new = scene.upstream.push(scene.upstream.repo, "orphan")
    scene.sync_writing_nothing("--accept-rewrite", expect="held")
    scene.sync("--method", "hardreset", expect="synced")
    assert scene.fork.tip() == new


def test_a_warm_cache_notices_a_rewrite_before_any_marker_exists(plain_scene):
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    plain_scene.fork.push(plain_scene.upstream.repo)
    plain_scene.sync_writing_nothing(expect="up-to-date")
    rewrite(plain_scene)
    plain_scene.sync_writing_nothing("--method", "merge", expect="held")


def test_a_renamed_default_branch_is_followed(plain_scene):
    behind(plain_scene)
    plain_scene.sync("--method", "merge", expect="synced")
    plain_scene.upstream.repo.git("branch", "-m", "main", "trunk")
    plain_scene.upstream.commit("Add a lexer", {"lexer.txt": "1"}, branch="trunk")
    assert plain_scene.sync("--method", "merge", expect="synced")["upstream_branch"] == "trunk"


def test_moving_from_one_release_branch_to_the_next_is_no_rewrite(plain_scene):
    scene = plain_scene
    for release in ("r1", "r2"):
        scene.upstream.commit(
            f"Cut {release}", {release: "1"}, branch=release, parents=[scene.root]
        )
        scene.sync("--upstream-branch", release, "--method", "merge", expect="synced")
    assert {"r1", "r2"} <= scene.fork.repo.files()


def test_an_inherited_hardreset_is_held_when_the_fork_has_commits(plain_scene):
    from mirrorbot.sync.run import sync_mirror

    patch = behind(plain_scene)
    names = {"fork": plain_scene.fork.name, "upstream": plain_scene.upstream.name}
    mirror = Mirror(method="hardreset", **names).model_copy(update={"inherited": True})
    (result,) = sync_mirror(mirror, new_context(Config()))
    assert (result.outcome, plain_scene.fork.tip()) == ("held", patch)


def test_a_backup_with_the_only_copy_of_a_commit_is_not_pruned(plain_scene):
    scene = plain_scene
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    spare = scene.sync("--method", "hardreset", expect="synced")["backup_ref"]
    behind(scene)
    only_copy = scene.sync("--method", "hardreset", expect="synced")["backup_ref"]
    mirror, context = Mirror(fork=scene.fork.name), new_context(Config())
    assert prune_backups(mirror, context, Retention()) == []
    context.clock = lambda: time.time() + timedelta(days=91).total_seconds()
    assert prune_backups(mirror, context, Retention()) == [spare]
    assert prune_backups(mirror, context, Retention(prune_only_copies=True)) == [only_copy]
    assert scene.backups() == {}


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_find_follows_a_change_into_the_fork_and_out_again(plain_scene, method):
    scene = plain_scene
    scene.configure(method=method)

    def find(change):
        (finding,) = json.loads(invoke("find", change, "--json").stdout)["results"]
        return finding["in_fork"], finding["in_upstream"]

    scene.fork.commit("Our patch", {"ours.txt": "1"})
    commit = scene.upstream.commit("Add a parser (#12)\n\nPiperOrigin-RevId: 183420038", {"p": "1"})
    assert find("183420038") == ("absent", "present")
    assert find("18342003") == ("absent", "absent")
    scene.sync(expect="synced")
    rollback = "Automated rollback of change 183420038\n\nPiperOrigin-RevId: 183420099"
    scene.upstream.commit(rollback, {"p": None})
    assert {find(change) for change in ("cl/183420038", commit[:10], "#12")} == {
        ("present", "rolled-back")
    }
    scene.sync(expect="synced")
    assert find("183420038") == ("rolled-back", "rolled-back")
    assert find("183420099") == ("present", "present")
    assert "it was rolled back" in invoke("find", "183420038").stdout
    reland = "Automated rollback of change 183420099\n\nPiperOrigin-RevId: 183420111"
    scene.upstream.commit(reland, {"p": "1"})
    scene.sync(expect="synced")
    assert find("183420038") == ("relanded", "relanded")
    assert find("183420099") == ("rolled-back", "rolled-back")


@pytest.mark.thorough
def test_undo_refuses_a_commit_that_holds_the_proposal_and_more(plain_scene):
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    plain_scene.sync("--method", "none", expect="proposed")
    work = plain_scene.fork.commit("Build on the parser", {"parser.txt": "1", "ours": "1"})
    assert work[:10] in plain_scene.undo(expect="held")["reason"]


@pytest.mark.thorough
@pytest.mark.parametrize(("proposal_is_kept", "outcome"), [(True, "synced"), (False, "held")])
def test_undoing_a_squashed_fix_needs_its_proposal(github_scene, proposal_is_kept, outcome):
    scene = github_scene
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync("--method", "none", expect="proposed")
    scene.fork.commit("A fix", {"fix": "1"}, branch=PROPOSAL)
    scene.person_lands("squash")
    if not proposal_is_kept:
        scene.fork.repo.git("branch", "-D", PROPOSAL)
    scene.undo(expect=outcome)
