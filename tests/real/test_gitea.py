"""What is particular to Gitea; the contract suite in tests/forges covers the rest."""

import pytest

from mirrorbot.errors import MirrorbotError, NeedsPerson
from mirrorbot.forges.access import TokenAccess
from mirrorbot.settings.model import Config
from tests.forges.scene import Scene
from tests.support.gitea_server import ADMINISTRATOR, BOT
from tests.support.repos import Repo
from tests.support.scene import PROPOSAL
from tests.support.scene import Scene as SyncScene

pytestmark = pytest.mark.real


@pytest.fixture
def scene(gitea, tmp_path):
    source = Repo.create(tmp_path / "source.git")
    source.commit("Start", {"README.md": "start\n"})
    scene = Scene(gitea, source, forked=False)
    scene.open()
    return scene


def test_reads_every_page_of_statuses_and_expands_required_globs(scene):
    scene.fork.protect(checks=["lint/*", "deploy/*"])
    names = ["lint/python", *(f"test {number}" for number in range(55))]
    for name in names:
        scene.fork.set_status(scene.commit, name, "success")
    readiness = scene.readiness()
    assert (set(readiness.passed), readiness.required) == (set(names), ("deploy/*", "lint/python"))


def test_names_the_settings_that_stand_in_the_way(scene):
    assert not scene.readiness(has_workflows=True).expects_checks

    scene.fork.call("PATCH", body={"has_pull_requests": True, "allow_squash_merge": False})
    with pytest.raises(NeedsPerson, match="refuse `squash`"):
        scene.land("squash")

    scene.fork.protect(enable_merge_whitelist=True, merge_whitelist_usernames=["reviewer"])
    assert "protection allows to merge" in scene.readiness().blockers[0]

    [warning] = scene.forge.decorate(1, lock=True)
    assert "admin" in warning
    scene.fork.call("PUT", f"/collaborators/{BOT}", {"permission": "admin"})
    assert scene.forge.decorate(1, lock=True) == []
    assert scene.fork.pulls()[0].locked


def test_an_archived_moved_or_stopped_server_says_so(scene, gitea):
    scene.fork.call("PATCH", body={"archived": True})
    with pytest.raises(NeedsPerson, match="archived"):
        scene.open()
    scene.fork.call("PATCH", body={"archived": False})

    gitea.server.stop()
    try:
        with pytest.raises(MirrorbotError, match="failed or was lost"):
            scene.listed()
    finally:
        gitea.server.start()
    assert scene.listed() == [scene.pull]

    scene.fork.call("PATCH", body={"name": "renamed"})
    with pytest.raises(MirrorbotError, match="has moved"):
        scene.forge.describe()


def test_an_empty_repository_has_no_pull_requests(gitea):
    forge = TokenAccess(Config()).locate(gitea.create("acme/empty").name).forge
    assert forge.pull_requests("mirrorbot/main", "main") == []


def test_a_required_pattern_may_have_alternatives_and_escapes(scene):
    scene.fork.protect(checks=["{build,test}/{linux,mac}", r"lint \[all\]"])
    names = ("lint [all]", "test/linux")
    for name in (*names, "docs"):
        scene.fork.set_status(scene.commit, name, "success")
    assert scene.land() == scene.fork.tip()
    assert scene.readiness().required == names


def test_pull_requests_that_are_switched_off_are_named(scene):
    scene.fork.call("PATCH", body={"has_pull_requests": False})
    with pytest.raises(MirrorbotError, match=r"switched off.*--no-pull-request"):
        scene.listed()


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_syncs_go_on_when_the_server_deletes_each_merged_branch(gitea, tmp_path, method):
    scene = SyncScene(gitea, tmp_path)
    settings = {"has_pull_requests": True, "default_delete_branch_after_merge": True}
    scene.fork.call("PATCH", body=settings)
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    for content in "12":
        scene.upstream.commit("Change", {"theirs.txt": content})
        assert scene.sync("--method", method, expect="synced")["new_commits"] == 1
        assert scene.fork.tip(PROPOSAL) is None
    scene.sync_writing_nothing("--method", method, expect="up-to-date")


def test_tags_are_copied_and_a_moved_one_is_left_alone(gitea, tmp_path):
    scene = SyncScene(gitea, tmp_path)

    def tag(name, commit, message=""):
        scene.upstream.call(
            "POST", "/tags", {"tag_name": name, "target": commit, "message": message}
        )

    tag("v1", scene.root, "Annotated")
    tag("v2", scene.upstream.commit("Side", {"a": "1"}, branch="side", parents=[scene.root]))
    tag("nightly", scene.root)
    scene.sync("--tags", "v*", expect="synced")
    copied = scene.fork.repo.refs("refs/tags")
    assert copied == scene.upstream.repo.refs("refs/tags/v*")
    assert {each["name"] for each in scene.fork.call("GET", "/tags").json()} == {"v1", "v2"}

    scene.upstream.call("DELETE", "/tags/v2")
    tag("v2", scene.root)
    assert "v2" in scene.sync_writing_nothing("--tags", "v*", expect="up-to-date")["warnings"][0]


def test_a_protected_tag_needs_a_person(gitea, tmp_path):
    scene = SyncScene(gitea, tmp_path)
    scene.upstream.call("POST", "/tags", {"tag_name": "v1", "target": scene.root})
    rule = {"name_pattern": "v*", "whitelist_usernames": [ADMINISTRATOR]}
    scene.fork.call("POST", "/tag_protections", rule)
    assert "v1 is protected" in scene.sync("--tags", "v*", expect="held")["reason"]
