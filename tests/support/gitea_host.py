"""The harness of hosts.py on a real Gitea."""

import itertools
from contextlib import contextmanager

from tests.support.gitea_server import ADMINISTRATOR, BOT, REVIEWER
from tests.support.hosted import Hosted, PullView
from tests.support.repos import Repo
from tests.support.waiting import wait_until

_test_numbers = itertools.count(1)


class GiteaRepository(Hosted):
    def __init__(self, server, full_name, folder):
        self.full_name = full_name
        self.name = self.url = f"{server.url}/{full_name}.git"
        self._server = server
        self._copy = Repo.create(folder / f"{full_name}.git")
        self._protections = {}

    @property
    def repo(self):
        """A fresh copy, since Gitea's own files belong to another user."""
        self._git(self._copy, "fetch", "--prune", "+refs/*:refs/*")
        return self._copy

    def call(self, method, path="", body=None, **options):
        return self._server.call(method, f"/repos/{self.full_name}{path}", body, **options)

    def fill(self, source):
        branch = source.git("symbolic-ref", "--short", "HEAD")
        self._copy.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        self._git(source, "push", "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        wait_until(lambda: not self.call("GET").json()["empty"], "the first push to show")

    def protect(self, branch="main", *, checks=(), reviews=0, strict=False, signed=False, **more):
        rule = {"rule_name": branch, "required_approvals": reviews, **more}
        rule |= {"enable_status_check": bool(checks), "status_check_contexts": list(checks)}
        rule |= {"block_on_outdated_branch": strict, "require_signed_commits": signed}
        self.call("POST", "/branch_protections", rule)
        self._protections[branch] = rule

    def pulls(self):
        listed = self.call("GET", "/pulls?state=all&sort=oldest&limit=50").json()
        return sorted(map(_view, listed))

    def edit_pull(self, number, **fields):
        self.call("PATCH", f"/pulls/{number}", fields)

    def label_pull(self, number, label):
        known = {each["name"] for each in self.call("GET", "/labels").json()}
        if label not in known:
            self.call("POST", "/labels", {"name": label, "color": "#cccccc"})
        self.call("POST", f"/issues/{number}/labels", {"labels": [label]})

    def review_pull(self, number, *, approve=True):
        review = {"event": "APPROVED" if approve else "REQUEST_CHANGES", "body": "Reviewed"}
        head = self.call("GET", f"/pulls/{number}").json()["head"]["label"]
        review["commit_id"] = self.tip(head)
        self.call("POST", f"/pulls/{number}/reviews", review, user=REVIEWER)

    def merge_pull(self, number, method="merge"):
        path, body = f"/pulls/{number}/merge", {"Do": method, "force_merge": True}
        wait_until(lambda: self.call("POST", path, body, check=False).ok, f"#{number} to merge")

    def set_status(self, commit, name, state):
        self.call("POST", f"/statuses/{commit}", {"context": name, "state": state})

    def tag(self, name, commit):
        self._git(self._copy, "push", f"{commit}:refs/tags/{name}")

    def _publish(self, branch, commit):
        with self._unprotected(branch):
            self._git(self._copy, "push", f"+{commit}:refs/heads/{branch}")

    @contextmanager
    def _unprotected(self, branch):
        if rule := self._protections.get(branch):
            self.call("DELETE", f"/branch_protections/{branch}")
        yield
        if rule:
            self.call("POST", "/branch_protections", rule)

    def _git(self, repo, command, *arguments):
        header = f"http.extraHeader=Authorization: token {self._server.tokens[ADMINISTRATOR]}"
        repo.git("-c", header, command, "-q", self.url, *arguments)


class GiteaHost:
    """One server serves every test, so each test's owners get a number: `acme-7/project`."""

    kind = "gitea"
    has_forge = True

    def __init__(self, server, folder):
        self.server = server
        self.environment = {"GITEA_URL": server.url, "GITEA_TOKEN": server.tokens[BOT]}
        self._folder = folder
        self._suffix = f"-{next(_test_numbers)}"
        self._owners = set()

    def create(self, name, source=None, *, private=False):
        owner, name = self._claim(name)
        branch = source.git("symbolic-ref", "--short", "HEAD") if source else "main"
        settings = {"name": name, "private": private, "default_branch": branch}
        hosted = self._adopt(self.server.call("POST", f"/orgs/{owner}/repos", settings))
        if source and source.refs():
            hosted.fill(source)
        return hosted

    def fork(self, parent, name="acme/project"):
        owner, name = self._claim(name)
        return self._adopt(parent.call("POST", "/forks", {"organization": owner, "name": name}))

    def writes(self):
        return sum(
            method != "GET" and f"{self._suffix}/" in target and "upload-pack" not in target
            for method, target in self.server.requests_by(BOT)
        )

    def _claim(self, full_name):
        owner, name = full_name.split("/")
        owner += self._suffix
        if owner not in self._owners:
            self.server.call("POST", "/orgs", {"username": owner})
            self._owners.add(owner)
        return owner, name

    def _adopt(self, reply):
        hosted = GiteaRepository(self.server, reply.json()["full_name"], self._folder)
        for user in (BOT, REVIEWER):
            hosted.call("PUT", f"/collaborators/{user}", {"permission": "write"})
        return hosted


def _view(pull):
    def names(key, field="login"):
        return [each[field] for each in pull[key] or ()]

    return PullView(
        number=pull["number"],
        state="merged" if pull["merged"] else pull["state"],
        title=pull["title"],
        body=pull["body"],
        head=pull["head"]["label"],
        base=pull["base"]["label"],
        draft=pull["draft"],
        locked=pull["is_locked"],
        labels=names("labels", "name"),
        assignees=names("assignees"),
        reviewers=names("requested_reviewers"),
    )
