"""The short form of `make soak`: every fault, on eight forks."""

import pytest

from tests.support.needs import need_path

pytestmark = pytest.mark.real


def test_the_cluster_keeps_its_promises_under_faults(tmp_path):
    need_path("MIRRORBOT_GITEA")
    from tests.benchmarks.soak_cluster import SHORT, Soak

    with Soak(tmp_path, SHORT) as soak:
        findings = soak.run()
    for daemon in soak.cluster.daemons:
        print(f"--- {daemon.home.name}\n{daemon.log}")
    assert {requirement: found for requirement, found in findings.items() if found} == {}
