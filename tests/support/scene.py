"""An upstream, its fork and the bot, with the promises checked after every sync."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.cli import invoke
from tests.support.repos import Repo, run_git

PROPOSAL = "mirrorbot/main"
LINES = "".join(f"line {number}\n" for number in range(1, 21))
_EXIT_STATUS = {"failed": 1, "conflict": 3, "held": 3}


def edited(text=LINES, **lines):
    """`edited(l3="x")` is the text with its third line replaced."""
    result = text.splitlines()
    for name, line in lines.items():
        result[int(name[1:]) - 1] = line
    return "\n".join(result) + "\n"


def kept_commits(repo):
    """A forge's refs/pull/ are left out, since no clone has them."""
    return repo.commits("--exclude=refs/pull/*", "--all")


class Scene:
    def __init__(self, host, folder, files=None):
        self.host, self.folder = host, folder
        seed = Repo.create(folder / "seed.git")
        self.root = seed.commit("Start", files or {"code.txt": LINES, "README": "hello\n"})
        self.upstream = host.create("upstream/project", seed)
        self.fork = host.fork(self.upstream, "acme/project")
        self._clones = 0

    def configure(self, **settings):
        mirror = {"fork": self.fork.name, "upstream": self.upstream.name, **settings}
        Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [mirror]}))

    def run(self, command, *flags):
        """Every result, after checking the exit status and that no branch's commit was lost."""
        repo = self.fork.repo
        had = (
            repo.commits("--exclude=mirrorbot/*", "--branches", "--tags") if repo.refs() else set()
        )
        arguments = (self.fork.name, "--upstream", self.upstream.name, "--json", *flags)
        ran = invoke(command, *arguments)
        assert ran.stdout, ran.stderr
        results = json.loads(ran.stdout)["results"]
        statuses = {_EXIT_STATUS.get(result["outcome"], 0) for result in results}
        assert ran.exit_code == (1 if 1 in statuses else max(statuses)), ran.stderr
        assert had <= kept_commits(self.fork.repo)
        assert all(result["reason"] for result in results)
        return results

    def sync(self, *flags, expect):
        (result,) = self.run("sync", *flags)
        assert result["outcome"] == expect, result["reason"]
        return result

    def sync_writing_nothing(self, *flags, expect):
        writes, refs = self.host.writes(), self.fork.repo.refs()
        result = self.sync(*flags, expect=expect)
        assert (self.host.writes(), self.fork.repo.refs()) == (writes, refs), result["actions"]
        return result

    def undo(self, *flags, expect):
        (result,) = self.run("undo", *flags)
        assert result["outcome"] == expect, result["reason"]
        return result

    def wipe_disk(self):
        shutil.rmtree(os.environ["MIRRORBOT_HOME"], ignore_errors=True)

    def clone(self):
        """A person's work tree of the fork, to be published with `fork.push`."""
        self._clones += 1
        path = self.folder / f"clone-{self._clones}"
        run_git(self.folder, "clone", "-q", "--template=", str(self.fork.repo), str(path))
        return Repo(path)

    def person_lands(self, method):
        """Presses the forge's button, or does the same with git."""
        if self.host.has_forge:
            return self.fork.merge_pull(self.fork.pulls()[-1].number, method)
        clone = self.clone()
        if method == "squash":
            clone.git("merge", "--squash", f"origin/{PROPOSAL}")
            clone.git("commit", "-m", "Take upstream's changes")
        else:
            clone.git("merge", "--no-ff", "--no-edit", f"origin/{PROPOSAL}")
        return self.fork.push(clone)

    def backups(self):
        return self.fork.repo.refs("refs/mirrorbot/backup")


@pytest.fixture
def scene(host, tmp_path):
    """On every kind of host."""
    return Scene(host, tmp_path)


@pytest.fixture
def forge_scene(forge_host, tmp_path):
    return Scene(forge_host, tmp_path)


@pytest.fixture
def plain_scene(plain, tmp_path):
    return Scene(plain, tmp_path)


@pytest.fixture
def github_scene(github, tmp_path):
    return Scene(github, tmp_path)
