import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from mirrorbot.store.leases import Leases

pytestmark = pytest.mark.real


@pytest.fixture
def leases(postgres):
    with Store.open(Config(database_url=postgres.new_database()), Home.from_environment()) as store:
        yield Leases(store.database)


def test_one_of_many_takers_wins(leases):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: leases.take(["fork"], f"worker {n}", 600), range(24)))
    assert sum(won) == 1


def test_names_are_taken_together_or_not_at_all(leases):
    assert leases.take(["b"], "first", 600)
    assert not leases.take(["a", "b"], "second", 600)
    assert leases.take(["a"], "third", 600)
    assert leases.holders(other_than="a") == 1
    leases.release("first")
    assert leases.take(["b", "c"], "second", 600)


def test_a_lease_that_ran_out_passes_on_and_its_holder_finds_out(leases):
    assert leases.take(["a", "b"], "silent", -1)
    assert leases.take(["a"], "next", 600)
    assert leases.renew("silent", 600) == 1
    leases.release("silent")
    assert not leases.take(["a"], "third", 600)


def test_a_lease_from_a_clock_that_was_ahead_runs_out_as_any_other(leases):
    assert leases.take(["fork"], "dead", 365 * 86400)
    assert not leases.take(["fork"], "next", 0.2)
    time.sleep(0.3)
    assert leases.take(["fork"], "next", 0.2)


def test_a_lease_outlasts_a_restart(leases, postgres):
    assert leases.take(["fork"], "first", 600)
    postgres.stop()
    postgres.start()
    assert not leases.take(["fork"], "second", 600)
    assert leases.renew("first", 600) == 1
