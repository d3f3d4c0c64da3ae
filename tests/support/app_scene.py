"""The App, installed on `acme` of the fake GitHub, beside an upstream that is not its own."""

import json
from pathlib import Path

import pytest

from tests.fakes.github.app import key_pair
from tests.support.cli import invoke
from tests.support.repos import Repo


def pull_yml(method="merge", base="main", upstream="upstream:main"):
    return (
        f'version: "1"\nrules:\n- {{base: {base}, upstream: "{upstream}", mergeMethod: {method}}}\n'
    )


class AppScene:
    def __init__(self, host, folder):
        self.host, self.fake, self.folder = host, host.fake, folder
        self.upstream = self.create("upstream/project")
        self.installation = self.fake.app.install("acme")
        self.configure()

    def create(self, name, files=None, *, private=False):
        seed = Repo.create(self.folder / "seeds" / name)
        seed.commit(f"Start {name}", files or {"code.txt": "one\n"})
        return self.host.create(name, seed, private=private)

    def fork(self, name="acme/project", files=None, parent=None):
        """With `files`, it has a commit of its own."""
        fork = self.host.fork(parent or self.upstream, name)
        if files:
            fork.commit("Make it ours", files)
        return fork

    def move_upstream(self, path="news.txt", **options):
        count = len(self.upstream.repo.commits())
        return self.upstream.commit(f"Write {path}", {path: f"news {count}\n"}, **options)

    def configure(self, *mirrors, app=(), **settings):
        Path("app.pem").write_text(key_pair()[0])
        app = {"id": self.fake.app.id, "private_key_file": "app.pem", **dict(app)}
        config = {"app": app, **({"mirrors": mirrors} if mirrors else {}), **settings}
        Path("mirrorbot.yml").write_text(json.dumps(config))

    def sync(self, *arguments, status=0):
        """Each mirror's result, by name. The fake's log then holds this pass alone."""
        self.fake.requests.clear()
        ran = invoke("sync", "--json", *arguments)
        assert ran.stdout, ran.stderr
        self.results, self.said = json.loads(ran.stdout)["results"], ran.stderr
        assert ran.exit_code == status, [result["reason"] for result in self.results]
        return {result["mirror"]: result for result in self.results}

    def outcomes(self, *arguments, status=0):
        results = self.sync(*arguments, status=status)
        return {name: result["outcome"] for name, result in results.items()}

    def outcome(self, *arguments, status=0):
        (outcome,) = self.outcomes(*arguments, status=status).values()
        return outcome

    def quiet_outcome(self, status=0):
        """Of a pass that must need no git, and no request about any one fork."""
        outcomes = set(self.outcomes(status=status).values())
        assert not [
            each for each in self.fake.requests if not each.is_api or "/repos/" in each.path
        ]
        (outcome,) = outcomes
        return outcome

    def reason(self):
        (result,) = self.results
        return result["reason"]


@pytest.fixture
def app(github, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    return AppScene(github, tmp_path)
