"""What the fake GitHub remembers. Tests may change any of it directly."""

import itertools
import subprocess
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.support.repos import Repo

ALL_PERMISSIONS = {
    "metadata": "read",
    "contents": "write",
    "pull_requests": "write",
    "workflows": "write",
    "checks": "read",
    "statuses": "read",
    "actions": "read",
}
_CONFIG = """[core]
bare = true
[gc]
auto = 0
[receive]
autogc = false
hideRefs = refs/pull
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
"""
_ids = itertools.count(1)


@dataclass
class Token:
    login: str = "sync-bot"
    permissions: dict = field(default_factory=ALL_PERMISSIONS.copy)
    repositories: set | None = None
    """The full names that it was given; None for all."""
    limit: int = 5000
    used: int = 0
    points_used: int = 0
    """GraphQL has a limit of the same size to itself."""
    reset: int = field(default_factory=lambda: int(time.time()) + 3600)
    expires: float = float("inf")
    write_times: list = field(default_factory=list)
    admin: bool = False
    """An admin may read classic protection, and is exempt from it unless it says otherwise."""

    def covers(self, repository):
        return self.repositories is None or repository.full_name in self.repositories

    def may(self, permission):
        scope, level = permission.split("=")
        return self.admin or self.permissions.get(scope) in (level, "write")


@dataclass
class Protection:
    checks: tuple = ()
    reviews: int = 0
    strict: bool = False
    signed: bool = False
    """Any signature will do: the fake knows nobody's keys."""
    enforce_admins: bool = False
    linear: bool = False
    force_pushes: bool = False
    queue: str | None = None
    """The merge queue's method: MERGE, SQUASH or REBASE."""
    ruleset: bool = False
    """Whether this is a ruleset, which anyone can read, or classic protection."""

    def exempts(self, token):
        return token.admin and not (self.enforce_admins or self.ruleset)


class Review(NamedTuple):
    login: str
    state: str
    commit: str | None = None
    """The head that it was given on. GitHub goes on counting it for later ones."""


class CheckRun(NamedTuple):
    name: str
    result: str
    """A conclusion, or an unfinished status."""
    suite: int = 1
    """The place of its suite among the commit's, from 1."""
    minutes: tuple | None = None
    """When it started and ended; by default, after the run before it."""


class CheckSuite(NamedTuple):
    app: str
    result: str
    """A conclusion, or an unfinished status."""
    age: float = 0
    """In seconds."""
    workflow: str = "ci.yml"
    event: str = "pull_request"


@dataclass
class Pull:
    number: int
    head: str
    base: str
    title: str
    body: str | None
    author: str
    head_commit: str
    base_commit: str
    source: object
    """The repository that holds the head branch."""
    draft: bool = False
    state: str = "open"
    """open, closed or merged."""
    merge_commit: str | None = None
    locked: bool = False
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    """Reviews, oldest first."""
    queued: bool = False
    computing: float = 0
    """For how many more reads GitHub has not worked out whether it merges."""
    lagging: bool = False
    """GitHub has not yet seen the latest pushes."""


@dataclass(eq=False)
class Repository:
    """Costs no disk and no process until git touches it."""

    full_name: str
    folder: Path
    default_branch: str = "main"
    parent: "Repository | None" = None
    private: bool = False
    archived: bool = False
    first_refs: dict = field(default_factory=dict)
    id: int = field(default_factory=lambda: next(_ids))
    pulls: list = field(default_factory=list)
    protections: dict = field(default_factory=dict)
    statuses: dict = field(default_factory=dict)
    """{commit: {context: state}}"""
    check_runs: dict = field(default_factory=dict)
    """{commit: [the fields of a CheckRun]}, oldest first."""
    check_suites: dict = field(default_factory=dict)
    """{commit: [the fields of a CheckSuite]}"""
    collaborators: set = field(default_factory=lambda: {"maintainer", "reviewer"})
    associations: dict = field(default_factory=dict)
    """{login: `author_association`}, where that does not follow from `collaborators`."""
    teams: set = field(default_factory=lambda: {"core"})
    merge_methods: tuple = ("merge", "squash", "rebase")
    has_pull_requests: bool = True
    actions_enabled: bool = True
    workflow_state: str = "active"

    @property
    def owner(self):
        return self.full_name.partition("/")[0]

    @property
    def root(self):
        return self.parent.root if self.parent else self

    @cached_property
    def repo(self):
        path = self.folder / f"{self.id}.git"
        (path / "refs").mkdir(parents=True)
        if self.parent:
            (path / "objects").symlink_to(self.root.repo.path / "objects")
        else:
            (path / "objects").mkdir()
        (path / "HEAD").write_text(f"ref: refs/heads/{self.default_branch}\n")
        (path / "config").write_text(_CONFIG)
        lines = (f"{commit} {name}\n" for name, commit in sorted(self.first_refs.items()))
        (path / "packed-refs").write_text("".join(lines))
        return Repo(path)

    def refs(self):
        """Read from the files, since most requests need them and a process each would be slow."""
        if "repo" not in vars(self):
            return self.first_refs
        path = self.repo.path
        lines = (path / "packed-refs").read_text().splitlines()
        refs = {line[41:]: line[:40] for line in lines if line[0] not in "#^"}
        for file in (path / "refs").rglob("*"):
            if file.is_file() and file.suffix != ".lock":
                refs[file.relative_to(path).as_posix()] = file.read_text().strip()
        return refs

    def tip(self, branch):
        return self.refs().get(f"refs/heads/{branch}")

    def try_git(self, *arguments, env=None, stdin=None):
        """Its output, or None if it fails."""
        command = ["git", "-C", str(self.repo), *arguments]
        done = subprocess.run(command, capture_output=True, env=env, input=stdin)
        return None if done.returncode else done.stdout.decode(errors="replace").strip()

    def contains(self, tip, commit, env=None):
        return self.try_git("merge-base", "--is-ancestor", commit, tip, env=env) is not None

    def results(self, commit):
        """The latest result of each name, which is what protection goes by."""
        return self.statuses.get(commit, {}) | {run.name: run.result for run in self.runs(commit)}

    def runs(self, commit):
        return [CheckRun(*run) for run in self.check_runs.get(commit, ())]

    def suites(self, commit):
        return [CheckSuite(*suite) for suite in self.check_suites.get(commit, ())]

    def settle(self):
        """Bring open pull requests up to date with their branches, as GitHub does after a push."""
        for pull in self.pulls:
            if pull.state != "open" or pull.lagging:
                continue
            head, base = pull.source.tip(pull.head), self.tip(pull.base)
            if (head, base) == (pull.head_commit, pull.base_commit):
                continue
            if head and head != pull.head_commit:
                pull.head_commit, pull.queued = head, False
                self.repo.git("update-ref", f"refs/pull/{pull.number}/head", head)
            if not head or not base or self.contains(pull.base_commit, head):
                pull.state = "closed"
            elif self.contains(base, head):
                pull.state, pull.merge_commit = "merged", base
            pull.base_commit = base or pull.base_commit
