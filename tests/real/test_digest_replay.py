import pytest

from tests.benchmarks.digest_replay import RESTORES, WORDS_PER_MINUTE, Replay, recent_history

pytestmark = pytest.mark.real


@pytest.mark.parametrize("keep_disk", [True, False])
def test_a_week_of_jax_arrives_whole_through_faults(history, tmp_path, keep_disk):
    recent = recent_history(history("jax"), tmp_path, days=7)
    outcome = Replay(recent, tmp_path, seed=1, keep_disk=keep_disk).run(days=7)

    assert outcome.commits > 50
    assert set(outcome.faults) >= {"429", "500", "hang", "lose", "kill -9"}
    assert keep_disk or set(outcome.faults) >= set(RESTORES)
    assert outcome.not_accounted_once == 0
    assert outcome.missing_from_slack == outcome.missing_threads == 0
    assert outcome.unexplained_duplicates == outcome.unsaid_restores == 0
    assert outcome.complaints == []
    assert max(outcome.words_per_week) <= WORDS_PER_MINUTE
