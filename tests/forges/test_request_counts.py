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


@pytest.mark.thorough
def test_a_sync_that_waits_for_a_workflow(github, source):
    source.commit("Add CI", WORKFLOW)
    upstream = github.create("upstream/project", source)
    fork = github.fork(upstream)
    fork.commit("Our patch", {"ours.txt": "1\n"})
    tip = upstream.commit("News", {"news.txt": "1\n"})

    opening = requests_of_a_sync(github, fork)
    assert requests_of_a_sync(github, fork) <= Counter(api=10, git=4)
    head = fork.tip("mirrorbot/main")
    fork.state.check_runs[head] = [("build", "in_progress")]
    assert requests_of_a_sync(github, fork) <= Counter(api=8, git=4)
    fork.state.check_runs[head] = [("build", "success")]
    assert opening + requests_of_a_sync(github, fork) <= Counter(api=21, git=18)
    assert tip in fork.repo.commits("main")
