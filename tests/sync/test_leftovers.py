"""Git cannot have both `release` and `release/1`, nor can the refs that the bot keeps for them."""

import pytest

from tests.support.scene import kept_commits

pytestmark = pytest.mark.thorough


def rename(scene, old, new):
    scene.fork.repo.git("branch", "-m", old, new)


@pytest.mark.parametrize(
    ("old", "new", "method"),
    [("release", "release/1", "squash"), ("vendor/main", "vendor", "merge")],
)
@pytest.mark.parametrize("kind", ["plain", "github"])
def test_a_deleted_branch_does_not_block_its_successor(request, kind, old, new, method):
    scene = request.getfixturevalue(f"{kind}_scene")
    scene.fork.commit("Our patch", {"ours": "1"}, branch=old, parents=[scene.root])
    scene.upstream.commit("One", {"a": "1"})
    scene.sync("--branch", old, "--method", "replay", expect="synced")
    scene.upstream.commit("Two", {"b": "1"})
    scene.sync("--branch", old, "--method", method, expect="synced")
    backups = scene.backups()
    rename(scene, old, new)
    flags = ("--branch", new, "--method", method)
    scene.sync_writing_nothing(*flags, expect="up-to-date")
    scene.upstream.commit("Three", {"c": "1"})
    scene.sync_writing_nothing(*flags, "--dry-run", expect="synced")
    assert scene.sync(*flags, expect="synced")["new_commits"] == 1
    assert {"ours", "a", "b", "c"} <= scene.fork.repo.files(new)
    assert backups.items() <= scene.backups().items()
    scene.sync_writing_nothing(*flags, expect="up-to-date")


def test_a_new_branch_is_created_and_what_only_the_markers_held_is_backed_up(plain_scene):
    scene = plain_scene
    patch = scene.fork.commit("Our patch", {"ours": "1"}, branch="release", parents=[scene.root])
    scene.upstream.commit("Cut", {"a": "1"}, branch="release", parents=[scene.root])
    scene.configure(branches=["release*"], method="merge")
    scene.sync(expect="synced")
    scene.upstream.repo.git("branch", "-m", "release", "release/1")
    deleted, blocked = scene.run("sync")
    assert (deleted["outcome"], blocked["outcome"]) == ("skipped", "failed")
    assert "NAME/OTHER" in blocked["reason"]
    assert "refs/mirrorbot/synced/release" in scene.fork.repo.refs()
    scene.fork.repo.git("branch", "-D", "release")
    assert scene.sync(expect="synced")["branch"] == "release/1"
    assert patch in kept_commits(scene.fork.repo)


def test_a_persons_work_on_the_old_proposal_is_left_and_named(plain_scene):
    scene = plain_scene
    scene.fork.commit("Our patch", {"ours": "1"}, branch="release", parents=[scene.root])
    scene.upstream.commit("One", {"a": "1"})
    scene.sync("--branch", "release", expect="proposed")
    fix = scene.fork.commit("A fix", {"fix": "1"}, branch="mirrorbot/release")
    rename(scene, "release", "release/1")
    assert "mirrorbot/release'" in scene.sync("--branch", "release/1", expect="failed")["reason"]
    assert scene.fork.tip("mirrorbot/release") == fix
