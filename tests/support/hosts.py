"""One harness for the three kinds of host: the fake GitHub, a real Gitea and plain git.

    upstream = host.create("upstream/project", repo)
    fork = host.fork(upstream, "acme/project")
    fork.commit("Our patch", {"ours.txt": "1"})
    invoke("sync", fork.name, "--upstream", upstream.name)

Whatever a test does through a hosted repository is a person's doing: it ignores protection, and
`host.writes()` does not count it. The fixtures put `host.environment` into the process.
"""

import pytest

from tests.fakes.github.merging import merge
from tests.fakes.github.server import FakeGitHub
from tests.fakes.github.state import Protection, Review
from tests.support.hosted import Hosted, PullView
from tests.support.repos import Repo


class PlainRepository(Hosted):
    def __init__(self, repo, write_log):
        self.repo = repo
        self.name = self.url = str(repo)
        self._hook("pre-receive", f"echo push >>'{write_log}'")

    def protect(self, branch="main", *, checks=(), reviews=0, strict=False, signed=False):
        self._hook(
            "update", f"[ $1 != refs/heads/{branch} ] || {{ echo protected branch; exit 1; }}"
        )

    def pulls(self):
        return []

    def _hook(self, name, script):
        hook = self.repo.path / "hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)


class PlainHost:
    kind = "plain"
    has_forge = False

    def __init__(self, folder):
        self.environment = {}
        self._folder = folder
        self._write_log = folder / "writes"

    def create(self, name, source=None, *, private=False):
        path = self._folder / f"{name}.git"
        return PlainRepository(source.clone(path) if source else Repo.create(path), self._write_log)

    def fork(self, parent, name="acme/project"):
        return self.create(name, parent.repo)

    def writes(self):
        return len(self._write_log.read_text().split()) if self._write_log.exists() else 0


class GitHubRepository(Hosted):
    """`state` is the fake's own Repository, for what only GitHub has."""

    def __init__(self, fake, state):
        self.state = state
        self.name = state.full_name
        self.url = f"{fake.url}/{state.full_name}.git"

    @property
    def repo(self):
        # Otherwise two changes in a row would look like one to the pull requests.
        self.state.settle()
        return self.state.repo

    def protect(self, branch="main", *, checks=(), reviews=0, **more):
        self.state.protections[branch] = Protection(tuple(checks), reviews, **more)

    def pulls(self):
        self.state.settle()
        return [
            PullView(**{name: getattr(pull, name) for name in PullView._fields})
            for pull in self.state.pulls
        ]

    def edit_pull(self, number, **fields):
        vars(self._pull(number)).update(fields)

    def label_pull(self, number, label):
        self._pull(number).labels.append(label)

    def review_pull(self, number, *, approve=True):
        state = "APPROVED" if approve else "CHANGES_REQUESTED"
        pull = self._pull(number)
        pull.reviews.append(Review("reviewer", state, pull.head_commit))

    def merge_pull(self, number, method="merge"):
        merge(self.state, self._pull(number), method)

    def set_status(self, commit, name, state):
        self.state.statuses.setdefault(commit, {})[name] = state

    def _pull(self, number):
        self.state.settle()
        return self.state.pulls[number - 1]


class GitHubHost:
    """`fake` is the FakeGitHub, for tokens, faults and the request log."""

    kind = "github"
    has_forge = True

    def __init__(self, fake):
        self.fake = fake
        self.environment = fake.environment

    def create(self, name, source=None, *, private=False):
        return GitHubRepository(self.fake, self.fake.create(name, source, private=private))

    def fork(self, parent, name="acme/project"):
        return GitHubRepository(self.fake, self.fake.fork(parent.state, name))

    def writes(self):
        return len(self.fake.log("write", "push"))


def _entered(host, monkeypatch):
    for name, value in host.environment.items():
        monkeypatch.setenv(name, value)
    return host


@pytest.fixture
def plain(tmp_path):
    return PlainHost(tmp_path / "plain-host")


@pytest.fixture
def github(tmp_path, monkeypatch):
    with FakeGitHub(tmp_path / "github-host") as fake:
        yield _entered(GitHubHost(fake), monkeypatch)


@pytest.fixture(scope="session")
def gitea_server():
    from tests.support.gitea_server import GiteaServer

    with GiteaServer() as server:
        yield server


@pytest.fixture
def gitea(gitea_server, tmp_path, monkeypatch):
    from tests.support.gitea_host import GiteaHost

    return _entered(GiteaHost(gitea_server, tmp_path / "gitea-host"), monkeypatch)


_FORGES = ["github", pytest.param("gitea", marks=pytest.mark.real)]


@pytest.fixture(params=[pytest.param("plain", marks=pytest.mark.thorough), *_FORGES])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=_FORGES)
def forge_host(request):
    """The hosts that have pull requests."""
    return request.getfixturevalue(request.param)
