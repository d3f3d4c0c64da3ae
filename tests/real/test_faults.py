"""A sample of the fault run. `make faults` runs the whole of it."""

from random import Random

import pytest

from tests.benchmarks.faults import FAULTS

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_does_no_harm(name):
    random = Random(1)
    for trial in random.sample(FAULTS[name](), 12 if name == "kill" else 5):
        print(trial)
        trial(random)
