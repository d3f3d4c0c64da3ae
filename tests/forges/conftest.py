import pytest

from tests.forges.scene import Scene
from tests.support.repos import Repo


@pytest.fixture
def source(tmp_path):
    repo = Repo.create(tmp_path / "source.git")
    repo.commit("Start", {"README.md": "start\n"})
    return repo


@pytest.fixture
def fake(github):
    return github.fake


@pytest.fixture
def on_github(github, source):
    return Scene(github, source)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("mirrorbot.forges.github.readiness._PAUSES_WHILE_COMPUTING", (0, 0, 0))
    monkeypatch.setattr("mirrorbot.forges.github.forge._PAUSES_UNTIL_MERGED", (0, 0, 0))
