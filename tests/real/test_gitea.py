"""What is particular to Gitea; the contract suite in tests/forges covers the rest."""

import pytest

from mirrorbot.errors import MirrorbotError, NeedsPerson
from mirrorbot.forges.access import TokenAccess
from mirrorbot.settings.model import Config
from tests.forges.scene import Scene
from tests.support.gitea_server import BOT
from tests.support.repos import Repo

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
    assert scene.listed()[0].locked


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
