"""One sync of each kind, set up to be disturbed and then compared with an undisturbed one."""

import json
import os
import tempfile
from contextlib import ExitStack, chdir, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

from tests.fakes.github.server import FakeGitHub
from tests.support import repos
from tests.support.cli import invoke
from tests.support.hosts import GitHubHost, PlainHost
from tests.support.scene import PROPOSAL, Scene, edited, kept_commits

KINDS = {
    "fast-forward": "auto",
    "propose": "none",
    "conflict": "merge",
    "merge": "merge",
    "squash": "squash",
    "rebase": "rebase",
    "replay": "replay",
    "hardreset": "hardreset",
    "person's fix": "squash",
    "after a person's squash": "auto",
    "empty fork": "auto",
}
"""Each kind's method."""
_GIT_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Drill(Scene):
    def __init__(self, host, folder, kind):
        repos.reset_clock()
        super().__init__(host, folder)
        self.kind, self.work = kind, set()
        self.upstream.commit("Add a parser", {"parser.txt": "1\n"})
        if kind == "empty fork":
            self.fork = host.create("acme/empty")
        elif kind != "fast-forward":
            self.work.add(self.fork.commit("Our patch", {"code.txt": edited(l20="ours")}))
        if kind in ("conflict", "person's fix", "after a person's squash"):
            self._use("none")
            self.run_here()
        if "person" in kind:
            fix = self.fork.commit("Adapt the parser", {"parser.txt": "2\n"}, branch=PROPOSAL)
            self.work.add(fix)
        if kind == "after a person's squash":
            self.person_lands("squash")
            if host.has_forge:
                self.fork.repo.git("branch", "-D", PROPOSAL)
                self.work.remove(fix)
        if kind != "person's fix":
            lines = edited(l20="theirs") if kind == "conflict" else edited(l1="theirs")
            self.upstream.commit("Tune a line", {"code.txt": lines})
        self._use(KINDS[kind])

    def _use(self, method):
        self.configure(method=method, labels=["sync"], reviewers=["reviewer"])

    def run_here(self, *flags):
        (result,) = json.loads(invoke("sync", "--json", *flags).stdout)["results"]
        assert "bug in mirrorbot" not in result["reason"], result["reason"]
        return result

    def picture(self):
        """All that people can see, less what a forge's clock changes."""
        repo = self.fork.repo
        return {
            "trees": repo.git("for-each-ref", "--format=%(refname) %(tree)", "refs/heads"),
            "commits": sorted(repo.subjects()),
            "pulls": [(p.state, p.title, p.labels, p.reviewers) for p in self.fork.pulls()],
        }

    def check_nothing_lost(self):
        assert self.work <= kept_commits(self.fork.repo), "lost: a commit"

    def check_recovery(self):
        """One more run must end just where an undisturbed one does, and leave nothing to do."""
        self.check_nothing_lost()
        outcome, picture = undisturbed(self.host.kind, self.kind)
        result = self.run_here()
        self.check_nothing_lost()
        assert len(self.fork.pulls()) <= len(picture["pulls"]), "duplicate: a pull request"
        finished = {outcome, "up-to-date"} if outcome == "synced" else {outcome}
        assert result["outcome"] in finished, f"unfinished: {result['reason']}"
        assert self.picture() == picture, f"unfinished: {self.picture()} is not {picture}"
        if result["actions"]:
            assert not (more := self.run_here()["actions"]), f"unfinished: still had to {more}"


@contextmanager
def drill(host_kind, kind):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        host = PlainHost(folder / "host")
        if host_kind == "github":
            host = GitHubHost(stack.enter_context(FakeGitHub(folder / "host", validate=False)))
        variables = {"MIRRORBOT_HOME": str(folder / "home"), **_GIT_ALONE, **host.environment}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {
                f"GIT_{role}_NAME": "Test Author",
                f"GIT_{role}_EMAIL": "a@example.invalid",
            }
        stack.enter_context(patch.dict(os.environ, variables))
        stack.enter_context(chdir(folder))
        yield Drill(host, folder, kind)


@cache
def undisturbed(host_kind, kind):
    with drill(host_kind, kind) as scene:
        outcome = scene.run_here()["outcome"]
        assert outcome in ("synced", "proposed", "conflict")
        return outcome, scene.picture()
