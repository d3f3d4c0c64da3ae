import pytest

from tests.benchmarks.digest_replay import WORDS_PER_MINUTE, Replay

pytestmark = pytest.mark.real


def test_a_week_of_jax_arrives_whole_through_faults(history, tmp_path):
    outcome = Replay(history("jax"), tmp_path, seed=1).run(days=7)

    assert outcome.commits > 50
    assert set(outcome.faults) == {"429", "500", "hang", "lose", "kill -9"}
    assert outcome.not_accounted_once == 0
    assert outcome.missing_from_slack == outcome.missing_threads == 0
    assert outcome.unexplained_duplicates == 0
    assert outcome.complaints == []
    assert max(outcome.words_per_week) <= WORDS_PER_MINUTE
