import pytest

from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    """A repository whose first commit is tagged `start`."""
    repo = Repo.create(tmp_path / "repo.git")
    repo.git("tag", "start", repo.commit("Start", {"README": "start"}))
    return repo
