"""A short replay of a real history against a real Gitea's protection."""

import pytest

from tests.benchmarks.progress import DAY, Replay, report

pytestmark = pytest.mark.real


def test_a_busy_fork_keeps_up_under_strict_protection(gitea, history, tmp_path):
    replay = Replay(gitea, history("abseil"), tmp_path, days=3, strict=True)
    replay.run(DAY // 4)
    assert replay.landings >= 2
    assert report("Abseil", replay, DAY // 4)
