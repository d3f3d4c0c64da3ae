import pytest

from tests.support.repos import Repo


@pytest.fixture
def source(tmp_path):
    repo = Repo.create(tmp_path / "source.git")
    repo.commit("Start", {"README.md": "start\n"})
    return repo
