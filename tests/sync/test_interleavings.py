"""People, upstream and the bot in a random order. tests/real/ runs more seeds."""

import pytest

from tests.support.interleaving import interleave

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize(("kind", "seed"), [("plain", 3), ("plain", 5), ("github", 7)])
def test_the_promises_hold(request, tmp_path, kind, seed):
    interleave(request.getfixturevalue(kind), tmp_path, seed, steps=25)
