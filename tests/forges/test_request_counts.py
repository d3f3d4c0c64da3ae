"""The requests that a sync costs, as docs/capacity.md states them."""

from collections import Counter

import pytest

from tests.forges.scene import WORKFLOW
from tests.support.cli import invoke


def requests_of_a_sync(github, fork, method="merge"):
    """Count those to the API and those of git."""
    github.fake.requests.clear()
    ran = invoke("sync", fork.name, "--method", method)
    assert ran.exit_code == 0, ran.output
    return Counter("api" if request.is_api else "git" for request in github.fake.requests)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("method", "is_patched", "git"),
    [("auto", False, 10), ("merge", True, 12), ("merge", False, 14)],
)
def test_a_sync_that_opens_and_lands(github, source, method, is_patched, git):
    upstream = github.create("upstream/project", source)
    fork = github.fork(upstream)
    if is_patched:
        fork.commit("Our patch", {"ours.txt": "1\n"})
    # By the third, there are as many earlier proposals to ask about as there will ever be.
    for number in range(3):
        tip = upstream.commit("News", {"news.txt": f"{number}\n"})
        assert requests_of_a_sync(github, fork, method) <= Counter(api=13, git=git)
        assert tip in fork.repo.commits("main")


@pytest.fixture
def with_workflows(github, source):
    source.commit("Add CI", WORKFLOW)
    upstream = github.create("upstream/project", source)
    return upstream, github.fork(upstream)


@pytest.mark.thorough
@pytest.mark.parametrize(("method", "costs"), [("merge", [16, 15]), ("auto", [18, 16])])
def test_a_sync_that_waits_for_a_workflow(github, with_workflows, method, costs):
    upstream, fork = with_workflows
    if method == "merge":
        fork.commit("Our patch", {"ours.txt": "1\n"})
    for number, api in enumerate(costs):
        tip = upstream.commit("News", {"news.txt": f"{number}\n"})
        opening = requests_of_a_sync(github, fork, method)
        assert "Waiting for the fork's checks to start." in fork.pulls()[-1].body
        assert requests_of_a_sync(github, fork, method) <= Counter(api=10, git=4)
        head = fork.tip("mirrorbot/main")
        fork.state.check_runs[head] = [("build", "in_progress")]
        assert requests_of_a_sync(github, fork, method) <= Counter(api=8, git=4)
        assert tip not in fork.repo.commits("main")
        fork.state.check_runs[head] = [("build", "success")]
        assert opening + requests_of_a_sync(github, fork, method) <= Counter(api=api, git=18)
        assert tip in fork.repo.commits("main")


@pytest.mark.thorough
def test_updating_a_pull_request_after_the_grace_period(github_scene):
    scene = github_scene
    scene.configure(check_grace="0s")
    scene.upstream.commit("News", {"news.txt": "1\n"})
    scene.sync("--method", "none", expect="proposed")
    tip = scene.upstream.commit("News", {"news.txt": "2\n"})
    assert requests_of_a_sync(scene.host, scene.fork, "none") <= Counter(api=9, git=8)
    assert scene.fork.tip("mirrorbot/main") == tip
