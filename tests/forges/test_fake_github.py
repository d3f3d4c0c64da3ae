"""The fake itself: a rule that it failed to enforce would let other tests pass in vain."""

import pytest
import requests

from tests.fakes.github.server import FakeGitHub
from tests.forges.scene import HEAD, WORKFLOW, git_as_bot, locate


def push(source, *arguments, token=None):
    return git_as_bot(source, locate("acme/project", token).remote, "push", *arguments)


def test_fails_the_test_that_makes_an_unknown_request(tmp_path):
    with pytest.raises(AssertionError, match="unknown request"), FakeGitHub(tmp_path) as fake:
        requests.get(f"{fake.api_url}/repos/acme/project/stargazers")


def test_tells_listings_fetches_and_pushes_apart(on_github, fake, source):
    remote = locate("acme/project").remote
    git_as_bot(source, remote, "ls-remote")
    assert {request.kind for request in fake.requests} == {"refs"}
    git_as_bot(source, remote, "fetch", f"{HEAD}:fetched")
    assert source.tip("fetched") == on_github.commit
    push(source, "fetched:main")
    assert (len(fake.log("fetch")), len(fake.log("push"))) == (1, 1)


def test_git_needs_the_right_token(github, fake, source):
    github.create("acme/project", source, private=True)
    source.commit("Next")
    for token, complaint in [
        ("wrong-token", "could not read Username"),
        (fake.add_token(repositories={"acme/other"}), "not found"),
        (fake.add_token(permissions={"contents": "read"}), "denied to"),
    ]:
        assert complaint in push(source, "main", token=token).stderr


def test_a_push_of_new_workflows_needs_the_permission(on_github, fake, source):
    weak = fake.add_token(without=["workflows"])
    source.commit("Add CI", WORKFLOW)
    assert "without `workflows` permission" in push(source, "main:side", token=weak).stderr
    assert on_github.fork.tip("side") is None
    assert push(source, "main:side").returncode == 0
    assert push(source, "main", token=weak).returncode == 0


@pytest.mark.parametrize("atomic", [True, False])
def test_protection_refuses_a_forced_push_and_honours_atomic(on_github, source, atomic):
    on_github.fork.protect(ruleset=True)
    rewritten = source.commit("Rewritten", branch="new", parents=[])
    pushed = push(source, "--atomic" if atomic else "--no-atomic", "+new:main", "new:backup")
    assert "GH013" in pushed.stderr
    assert on_github.fork.tip() == on_github.start
    assert on_github.fork.tip("backup") == (None if atomic else rewritten)


def test_git_is_redirected_from_a_moved_repository(on_github, fake, source):
    fake.move(on_github.fork.state, "other/renamed")
    assert "301" in push(source, "main").stderr


def test_a_pull_request_closes_when_its_branch_has_nothing_left(on_github):
    on_github.open()
    on_github.fork.push(on_github.fork.repo, "main", HEAD)
    assert on_github.fork.pulls()[0].state == "closed"


def test_forks_cost_no_disk_until_git_touches_them(fake, source):
    upstream = fake.create("upstream/project", source)
    forks = [fake.fork(upstream, f"acme/fork-{number}") for number in range(100)]
    assert locate("acme/fork-99").forge.describe().parent == "upstream/project"
    assert len(list(fake.folder.iterdir())) == 1
    assert forks[0].repo.subjects() == ["Start"]
