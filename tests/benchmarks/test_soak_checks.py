"""Each of the soak's checks passes what is right and catches what is wrong."""

from base64 import b64encode
from types import SimpleNamespace

import pytest

from tests.benchmarks import soak_checks as checks
from tests.benchmarks.soak_flat import ALLOWED, Sample, growth
from tests.benchmarks.soak_world import World
from tests.support.cli import invoke

pytestmark = pytest.mark.thorough


def test_a_fork_that_is_behind_or_was_reset_is_caught(github, tmp_path):
    world = World(tmp_path / "desks")
    world.add_project(github, 1)
    [fork], [upstream] = world.forks, world.upstreams
    world.move(upstream)
    assert checks.unconverged(fork)

    assert invoke("sync", fork.name, "--method", "none").exit_code == 0
    assert checks.doubled_pulls(fork)
    fork.hosted.merge_pull(1)
    assert not checks.unconverged(fork) + checks.lost_commits(fork) + checks.doubled_pulls(fork)

    fork.hosted.state.pulls.append(fork.hosted.state.pulls[0])
    assert checks.doubled_pulls(fork)
    fork.hosted.push(upstream.desk)
    assert checks.lost_commits(fork)


@pytest.mark.parametrize("has_landed", [True, False])
def test_a_closed_pull_request_on_gitea_must_have_landed(github, tmp_path, has_landed):
    world = World(tmp_path / "desks")
    world.add_project(github, 1)
    [fork], [upstream] = world.forks, world.upstreams
    world.move(upstream)
    invoke("sync", fork.name, "--method", "merge" if has_landed else "none")
    first = fork.hosted.pulls()[0]._replace(number=9, state="closed")
    if not has_landed:
        fork.hosted.close_pull(1)
    world.move(upstream)
    invoke("sync", fork.name, "--method", "merge")
    pulls = [first, fork.hosted.pulls()[-1]]
    fork.hosted.pulls = lambda: pulls

    assert checks.doubled_pulls(fork)
    fork.host_kind = "gitea"
    assert bool(checks.doubled_pulls(fork)) != has_landed


def post(key, *commits, alerts=()):
    changelog = {"areas": [{"changes": [{"commits": commits}]}], "folded": []}
    arrivals = [{"mirror": "acme/project", "commits": len(commits)}]
    section = {"track": "merged", "changelog": changelog, "arrivals": arrivals}
    return {"id": key, "alerts": alerts, "sections": [section]}


@pytest.mark.parametrize(
    ("posts", "complaint"),
    [
        ([post(1, "a"), post(1, "a"), post(2, "b")], None),
        ([post(1, "a")], "b was never told"),
        ([post(1, "a"), post(2, "a", "b")], "a was told 2 times"),
        ([post(1, "a", "b", "c")], "c was told, but"),
        ([post(1, "a", "b", alerts=[{"kind": "withdrawn", "mirror": "m"}])], "m was reported"),
    ],
)
def test_a_digest_that_is_missing_or_wrong_is_caught(posts, complaint):
    upstream = SimpleNamespace(pushed={"a": "a.txt", "b": "b.txt"})
    fork = SimpleNamespace(name="acme/project", method="merge", upstream=upstream)
    problems = checks.digest_gaps([fork], posts)
    assert problems[0].startswith(complaint) if complaint else not problems


@pytest.mark.parametrize("before", [b"", b"[", b'["'])
def test_a_secret_is_found_however_it_is_written(before):
    secrets = {"the key": "0123456789/abcdef"}
    places = {
        "a log": b"said 0123456789/abcdef",
        "a URL": b"redis://:0123456789%2Fabcdef@",
        "a message": b64encode(before + b'0123456789/abcdef"]'),
        "a clean file": b"0123456789",
    }
    found = checks.leaks(secrets, places.items())
    assert found == [f"the key is in {place}" for place in ("a URL", "a log", "a message")]


@pytest.mark.parametrize("leaking", [None, *ALLOWED])
def test_a_slow_leak_is_told_from_swings(leaking):
    def held(run):
        return {name: run % 7 * 3 + (run // 200 if name == leaking else 0) for name in ALLOWED}

    rows = growth([Sample(run, held(run)) for run in range(2000)])
    assert [name for name, (*_, is_flat) in rows.items() if not is_flat] == [leaking] * bool(
        leaking
    )
