"""A repository with a base, a `fork` branch and an `upstream` branch."""

from mirrorbot.git.repository import Repository
from tests.support.repos import Repo


def diverged(folder, base, fork, upstream):
    """Each argument maps paths to contents; None deletes."""
    repo = Repo.create(folder, "fork")
    root = repo.commit("Start", {"README": "hello\n", **base}, branch="fork")
    repo.commit("Their change", upstream, branch="upstream", parents=[root])
    repo.commit("Our change", fork, branch="fork")
    return repo


def opened(repo):
    """The repository as the merger reads it, the fork's commit and upstream's."""
    return Repository(repo.path), repo.tip("fork"), repo.tip("upstream")
