"""MIRRORBOT_SEEDS=500 runs that many seeds, and MIRRORBOT_FIRST_SEED says where they begin."""

import os

import pytest

from tests.support.interleaving import interleave

pytestmark = pytest.mark.real

_FIRST = int(os.environ.get("MIRRORBOT_FIRST_SEED", "100"))
_SEEDS = range(_FIRST, _FIRST + int(os.environ.get("MIRRORBOT_SEEDS", "14")))


@pytest.mark.parametrize("seed", _SEEDS)
def test_the_promises_hold(request, tmp_path, seed):
    host = request.getfixturevalue("github" if seed % 3 == 0 else "plain")
    interleave(host, tmp_path, seed, steps=45)
