"""A digest is made where no sync has filled the cache, as on another worker."""

import shutil

import pytest

from mirrorbot.home import Home
from tests.support.digests import short


def test_a_cache_that_is_behind_describes_nothing_twice(office, tmp_path):
    caches = Home.from_environment().caches
    office.add_fork("ahead")
    office.add_fork("behind")
    first = office.ship("Teach the parser tuples")
    office.sync_and_digest("ahead")
    shutil.copytree(caches, tmp_path / "old caches")
    second = office.ship("Speed up the linker")
    office.sync_and_digest("ahead")
    office.run("sync", "behind", "--to", first)
    shutil.rmtree(caches)
    shutil.copytree(tmp_path / "old caches", caches)

    assert "Described already" in office.next_entry()
    assert office.accounted == short(first, second)


@pytest.mark.parametrize("reachable", [True, False])
def test_an_empty_cache_marks_the_forks_own_files_if_the_fork_can_be_read(office, reachable):
    lines = "".join(f"line {number}\n" for number in range(20))
    office.upstream.commit("Add the lexer", {"lexer.py": lines})
    fork = office.add_fork(method="merge")
    fork.commit("Our patch", {"lexer.py": f"ours\n{lines}"})
    new = office.upstream.commit("Extend the lexer", {"lexer.py": f"{lines}theirs\n"})
    office.run("sync")
    shutil.rmtree(Home.from_environment().caches)
    if not reachable:
        shutil.rmtree(fork.path)

    assert ("the fork" in office.next_entry()) is reachable
    assert office.accounted == short(new)
