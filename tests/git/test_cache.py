import os
import threading
import time
from datetime import timedelta

import pytest

from mirrorbot.git.cache import cache_path, open_cache, prune_caches
from mirrorbot.git.folders import clear_abandoned_locks
from mirrorbot.git.process import GitError
from mirrorbot.git.repository import Repository
from mirrorbot.home import Home
from mirrorbot.merging.conflict_markers import added_conflict_markers
from tests.support.repos import Repo

MARKED = "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo.git")


def test_only_a_cache_that_is_old_and_idle_is_pruned(tmp_path):
    home = Home.at(tmp_path)
    old, fresh, busy = (cache_path(home, name) for name in ("old", "fresh", "busy"))
    for path in (old, fresh):
        with open_cache(path):
            pass
    with open_cache(busy):
        for path in (old, busy):
            os.utime(path / "ready", (0, 0))
        assert prune_caches(home, timedelta(days=1)) == [str(old)]


def test_a_damaged_file_does_not_read_as_an_absent_one(repo):
    commit = repo.commit("Start", {"a": "1"})
    cache = Repository(repo.path)
    assert (cache.read(commit, "a"), cache.read(commit, "absent")) == (b"1", b"")
    blob = repo.git("rev-parse", "main:a")
    (repo.path / "objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(GitError):
        cache.read(commit, "a")


def test_only_markers_that_neither_side_ships_count(repo):
    ours = repo.commit("Ours", {"sample": MARKED})
    theirs = repo.commit("Theirs", {"title": "A\n=======\n"})
    edits = {
        "sample": MARKED + "More\n",
        "title": "B\n=======\n",
        "dos": MARKED.replace("\n", "\r\n"),
    }
    head = repo.commit("Resolve", edits)
    assert added_conflict_markers(Repository(repo.path), head, [ours, theirs]) == ["dos"]


def test_a_live_lock_is_waited_for_and_another_refs_is_left(repo):
    live, dead, other = (
        repo.path / f"refs/heads/{name}.lock" for name in ("live", "dead", "other")
    )
    for lock in (live, dead, other):
        lock.touch()
    for lock in (dead, other):
        os.utime(lock, (0, time.time() - 60))
    owner = threading.Timer(0.2, live.rename, [live.with_suffix("")])
    owner.start()
    assert clear_abandoned_locks(str(repo), ["refs/heads/live", "refs/heads/dead"])
    owner.join()
    assert sorted(path.name for path in live.parent.iterdir()) == ["live", "other.lock"]
    assert not clear_abandoned_locks("git@example.invalid:repo.git", ["refs/heads/other"])
