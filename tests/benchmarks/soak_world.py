"""The soak's repositories, and the people who keep committing to them."""

import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.support.gitea_server import ADMINISTRATOR
from tests.support.repos import Repo

METHODS = ("merge", "none", "squash", "auto", "replay", "rebase")
INSTALLATIONS = 8
_VERBS = ("Speed up", "Simplify", "Harden", "Explain", "Rework", "Trim", "Extend")
_PARTS = ("parser", "planner", "allocator", "scheduler", "linker", "profiler")


@dataclass
class Project:
    """A hosted repository, and what people have pushed to it since the soak began."""

    hosted: object
    token: str
    desk: Repo
    """Where its people work."""
    pushed: dict = field(default_factory=dict)
    """The file that each commit added."""

    def commit(self, title, path):
        """Pushed without force, as a person who races the bot would."""
        header = f"http.extraHeader=Authorization: token {self.token}"
        for _ in range(20):
            self.desk.git("-c", header, "fetch", "-q", self.hosted.url, "+main:main")
            commit = self.desk.commit(title, {path: f"{title}\n"})
            push = ["git", "-C", self.desk.path, "-c", header, "push", self.hosted.url, "main"]
            if (done := subprocess.run(push, capture_output=True)).returncode == 0:
                self.pushed[commit] = path
                return
        raise AssertionError(done.stderr)


@dataclass
class Fork(Project):
    upstream: Project = None
    method: str = "merge"
    host_kind: str = "github"

    @property
    def name(self):
        return self.hosted.name

    def patch(self):
        if self.method != "auto":
            number = len(self.pushed)
            self.commit(f"Carry our patch {number}", f"ours/patch-{number}.txt")


class World:
    def __init__(self, folder):
        self.upstreams, self.forks = [], []
        self._folder, self._numbers = folder, itertools.count()
        self._titles = itertools.cycle(itertools.product(_VERBS, _PARTS))

    def add_project(self, host, forks):
        """On GitHub the forks are spread over the App's installations."""
        number = len(self.upstreams)
        token = host.fake.token if host.kind == "github" else host.server.tokens[ADMINISTRATOR]
        seed = self._new_desk()
        seed.commit(f"Begin project {number}", {"README.md": f"Project {number}\n"})
        upstream = Project(host.create(f"upstream/project-{number}", seed), token, seed)
        self.upstreams.append(upstream)
        added = []
        for index in range(forks):
            account = f"team-{(number + index) % INSTALLATIONS}"
            if host.kind == "github" and account not in host.fake.app.installations:
                host.fake.app.install(account)
            # A forge gives an owner one fork of a project.
            owner = account if host.kind == "github" else f"group-{index}"
            hosted = host.fork(upstream.hosted, f"{owner}/project-{number}-{index}")
            method = METHODS[index % len(METHODS)]
            added.append(Fork(hosted, token, self._new_desk(), {}, upstream, method, host.kind))
        with ThreadPoolExecutor(3) as people:
            list(people.map(Fork.patch, added))
        self.forks += added

    def move(self, upstream):
        verb, part = next(self._titles)
        upstream.commit(f"{verb} the {part}", f"{part}/change-{len(upstream.pushed)}.txt")

    def rules(self, schedule):
        common = {"schedule": schedule, "check_grace": "0"}
        return [{"fork": fork.name, "method": fork.method, **common} for fork in self.forks]

    def _new_desk(self):
        return Repo.create(self._folder / f"desk-{next(self._numbers)}.git")
