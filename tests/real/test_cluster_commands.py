"""`verify` on workers, with real Redis and PostgreSQL."""

import pytest

from tests.support.commands import Sleepers, Tally, checkouts
from tests.support.daemons import TAKEOVER
from tests.support.repos import Repo
from tests.support.waiting import wait_until

pytestmark = pytest.mark.real


@pytest.fixture
def upstream(tmp_path):
    upstream = Repo.create(tmp_path / "upstream.git")
    upstream.commit("Start", {"a": "1"})
    return upstream


def rule(fork, upstream, **settings):
    return {"fork": str(fork), "upstream": str(upstream), "schedule": "0 0 29 2 *", **settings}


def test_a_long_build_takes_no_process_from_the_syncs_and_is_not_taken_over(
    cluster, upstream, tmp_path
):
    tally = Tally(tmp_path)
    slow, other = (upstream.clone(tmp_path / f"{name}.git") for name in ("slow", "other"))
    tip = upstream.commit("Move on", {"a": "2"})
    building = rule(slow, upstream, verify=tally.wait, sandbox=tally.sandbox)
    cluster.configure(mirrors=[building, rule(other, upstream, schedule=f"{2 * TAKEOVER}s")])
    worker = cluster.worker("east", concurrency=1).wait_for("Taking jobs")
    cluster.serve()
    wait_until(lambda: tally.runs, "the build")
    # Two turns of the other fork outlast a takeover.
    worker.wait_for(f"{other}: ", times=worker.log.count(f"{other}: ") + 2)
    assert (other.tip(), tally.runs) == (tip, 1)
    assert slow.tip() != tip
    tally.let_go()
    wait_until(lambda: slow.tip() == tip, "the verified sync")
    assert tally.runs == 1


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_another_worker_builds_when_one_ends(cluster, upstream, tmp_path, ending):
    tally, sleepers = Tally(tmp_path), Sleepers()
    fork = upstream.clone(tmp_path / "fork.git")
    tip = upstream.commit("Move on", {"a": "2"})
    verify = f"test -e {tally.folder}/go || {{ {sleepers.command}; }}"
    cluster.configure(mirrors=[rule(fork, upstream, verify=verify, sandbox=tally.sandbox)])
    first = cluster.worker("east", concurrency=1).wait_for("Taking jobs")
    cluster.serve()
    wait_until(lambda: sleepers.alive() == 2, "the build")
    tally.let_go()
    family = first.family()
    getattr(first.process, ending)()
    try:
        wait_until(lambda: not sleepers.alive() and not checkouts(first.home), "the clean-up")
        cluster.worker("west", concurrency=1)
        wait_until(lambda: fork.tip() == tip, "the other worker")
    finally:
        for process in family:
            if process.is_running():
                process.kill()
