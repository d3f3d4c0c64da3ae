"""MIRRORBOT_SEEDS=500 runs that many seeds, and MIRRORBOT_FIRST_SEED says where they begin."""

import os

import pytest

from tests.support.interleaving import interleave
from tests.support.line_following import follow_lines
from tests.support.stack_following import ReleaseBot, StackBot

pytestmark = pytest.mark.real

_FIRST = int(os.environ.get("MIRRORBOT_FIRST_SEED", "100"))
_SEEDS = range(_FIRST, _FIRST + int(os.environ.get("MIRRORBOT_SEEDS", "7")))


@pytest.mark.parametrize("seed", _SEEDS)
def test_the_promises_hold(request, tmp_path, seed):
    host = request.getfixturevalue("github" if seed % 3 == 0 else "plain")
    interleave(host, tmp_path, seed, steps=45)


@pytest.mark.parametrize("seed", _SEEDS)
def test_no_line_goes_missing_and_the_fork_keeps_up(request, tmp_path, seed):
    host = request.getfixturevalue("github" if seed % 3 == 0 else "plain")
    print(f"syncs: {follow_lines(host, tmp_path, seed, steps=40)}")


@pytest.mark.parametrize("seed", _SEEDS)
def test_no_line_goes_missing_among_backports_and_releases(request, tmp_path, seed):
    host = request.getfixturevalue("github" if seed % 3 == 0 else "plain")
    print(f"syncs: {follow_lines(host, tmp_path, seed, steps=30, make_bot=StackBot)}")


@pytest.mark.parametrize("seed", _SEEDS[::2])
def test_each_new_tag_gets_a_branch_with_every_patch(request, tmp_path, seed):
    host = request.getfixturevalue("github" if seed % 3 == 0 else "plain")
    print(f"syncs: {follow_lines(host, tmp_path, seed, steps=35, make_bot=ReleaseBot)}")
