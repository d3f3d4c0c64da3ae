from datetime import timedelta

import pytest

from mirrorbot.git.cache import prune_caches
from mirrorbot.git.repository import BOT_EMAIL
from mirrorbot.home import Home
from mirrorbot.merging.memory import sources
from tests.support.merges import blob_id, preview, ruling, trust_of
from tests.support.repos import Repo
from tests.support.scene import LINES, edited

pytestmark = pytest.mark.thorough

OURS, THEIRS, BOTH = (edited(l5=word) for word in ("ours", "theirs", "both"))


class Twice:
    """A conflict that `main` and `release` both have with `upstream`."""

    def __init__(self, folder, ours=OURS, theirs=THEIRS, base=LINES):
        repo = self.repo = Repo.create(folder / "r")
        self.root = repo.commit("Start", {"a": base})
        self.theirs = repo.commit("Theirs", {"a": theirs}, branch="upstream", parents=[self.root])
        self.ours = repo.commit("Ours", {"a": ours})
        repo.commit("Release", {"VERSION": "1"}, branch="release", parents=[self.ours])

    def settle(self, content=BOTH, branch="main", message="Merge", **options):
        parents = [self.ours, self.theirs]
        return self.repo.commit(message, {"a": content}, branch=branch, parents=parents, **options)

    def again(self):
        return preview(self.repo, "--fork", "release")["a"]


def test_a_decision_is_sure_once_it_is_on_the_default_branch(tmp_path):
    twice = Twice(tmp_path)
    assert twice.again()["resolution"] is None
    merge = twice.settle(branch="topic")
    assert ruling(twice.again()) == ("remembered", "review", blob_id(BOTH))
    twice.repo.git("branch", "-f", "main", "topic")
    resolution = twice.again()["resolution"]
    assert (resolution["trust"], resolution["learned_from"]) == ("sure", merge)
    for note in (tmp_path / "home/caches").glob("conflicts-*/*"):
        note.write_text("damaged")
    assert trust_of(twice.again()) == "sure"
    for days, are_left in ((1, True), (0, False)):
        prune_caches(Home.from_environment(), timedelta(days))
        assert any((tmp_path / "home/caches").glob("conflicts-*/*")) == are_left


@pytest.mark.parametrize(
    ("answer", "branch", "trust"),
    [(THEIRS, "main", "review"), (None, "main", "sure"), (THEIRS, "topic", "sure")],
)
def test_a_deletion_that_a_person_has_overruled_needs_a_look(tmp_path, answer, branch, trust):
    twice = Twice(tmp_path, ours=None)
    twice.settle(answer, branch)
    twice.repo.commit("More", {"a": edited(l18="new")}, branch="upstream")
    assert ruling(twice.again()) == ("stays-deleted", trust, None)


def test_edits_beside_the_hunk_are_repeated_among_newer_changes(tmp_path):
    twice = Twice(tmp_path)
    twice.settle(edited(l1="import both", l5="both"))
    twice.repo.commit("More", {"a": edited(l5="theirs", l18="new")}, branch="upstream")
    expected = edited(l1="import both", l5="both", l18="new")
    assert ruling(twice.again()) == ("remembered", "sure", blob_id(expected))


def test_one_of_two_hunks_is_remembered_beside_another_rule(tmp_path):
    twice = Twice(tmp_path, edited(l5="ours", l15="x"), edited(l5="theirs", l15="y"))
    twice.settle(edited(l5="both", l15="z"))
    twice.repo.commit("Move", {"a": edited(l5="ours", l14="x")}, branch="release")
    expected = edited(l5="both", l14="x", l15="y")
    assert ruling(twice.again()) == ("remembered+adjacent-edits", "review", blob_id(expected))


def test_a_binary_file_is_remembered_whole(tmp_path):
    twice = Twice(tmp_path, b"\0ours", b"\0theirs", b"\0base")
    twice.settle(b"\0both")
    assert ruling(twice.again()) == ("remembered", "sure", blob_id(b"\0both"))


def test_the_bots_merge_is_no_decision_but_a_push_that_corrects_it_is(tmp_path):
    twice = Twice(tmp_path)
    twice.settle(branch="mirrorbot/main", author=f"mirrorbot <{BOT_EMAIL}>")
    assert twice.again()["resolution"] is None
    twice.settle(message=f"Merge\n\nMirrorbot-Upstream: {twice.theirs}")
    assert ruling(twice.again()) == ("remembered", "review", blob_id(BOTH))
    twice.repo.git("update-ref", "refs/heads/main", twice.ours)
    twice.repo.commit("Correct it", {"a": edited(l5="right")}, branch="mirrorbot/main")
    assert ruling(twice.again()) == ("remembered", "review", blob_id(edited(l5="right")))
    twice.repo.commit("Land", parents=[twice.ours, twice.repo.tip("mirrorbot/main")])
    assert ruling(twice.again()) == ("remembered", "sure", blob_id(edited(l5="right")))


def test_nothing_is_learned_from_markers_other_forks_or_upstream(tmp_path):
    twice = Twice(tmp_path)
    twice.settle(edited(l5="<<<<<<< a\nours\n=======\ntheirs\n>>>>>>> b"))
    twice.repo.git("update-ref", "refs/remotes/other/main", twice.settle(branch="gone"))
    twice.repo.git("branch", "-D", "gone")
    assert twice.again()["resolution"] is None
    twice.repo.git("update-ref", "refs/remotes/upstream/stable", twice.settle())
    assert twice.again()["resolution"] is None


def test_decisions_that_disagree_are_not_sure(tmp_path):
    twice = Twice(tmp_path)
    first, second = twice.settle(), twice.settle(edited(l5="other"))
    twice.repo.commit("Join", parents=[second, first])
    assert ruling(twice.again()) == ("remembered", "review", blob_id(edited(l5="other")))


def test_a_patch_that_a_person_rebased_is_remembered_from_its_backup(tmp_path):
    twice = Twice(tmp_path)
    repo = twice.repo
    repo.git("update-ref", "refs/mirrorbot/backup/main/20240101T000000Z-1", twice.ours)
    written = int(repo.git("log", "-1", "--format=%at", twice.ours))
    repo.commit("Ours", {"a": BOTH}, parents=[twice.theirs], when=written)
    assert ruling(twice.again()) == ("remembered", "sure", blob_id(BOTH))


def test_only_the_newest_merges_are_read(tmp_path, monkeypatch):
    twice = Twice(tmp_path)
    twice.settle()
    side = twice.repo.commit("Side", {"b": "1"}, branch="side", parents=[twice.root])
    twice.repo.commit("Merge the side", {"b": "1"}, parents=[twice.repo.tip(), side])
    assert trust_of(twice.again()) == "sure"
    monkeypatch.setattr(sources, "REMEMBERED", 1)
    assert twice.again()["resolution"] is None
