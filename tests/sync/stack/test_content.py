"""What a tree holds of a patch, and which patches are carried or taken."""

import pytest

from mirrorbot.git.repository import Repository
from mirrorbot.sync.build.divergence import Divergence
from mirrorbot.sync.build.taken import taken_patches
from mirrorbot.sync.observe.ownership import fork_work
from mirrorbot.sync.stack.carried import live_patches
from mirrorbot.sync.stack.content import builds_on, holds, lacks
from tests.support.repos import Repo


def text(words):
    return None if words is None else "".join(f"{word}\n" for word in words.split())


class Sides:
    """One repository, with the branches `fork` and `upstream`."""

    def __init__(self, folder, start="a b c d e f g h i"):
        self.repo = Repo.create(folder / "repo.git")
        self.cache = Repository(self.repo.path)
        root = self.repo.commit("Start", {"file": text(start)})
        self.tips = {"fork": root, "upstream": root}

    def commit(self, side, words, title="Edit", others=None, merging=()):
        files = {"file": text(words), **(others or {})}
        parents = [self.tips[side], *merging]
        self.tips[side] = self.repo.commit(title, files, branch=side, parents=parents)
        return self.tips[side]

    def own(self):
        fork, upstream = self.tips.values()
        return fork_work(self.cache, fork, fork, [upstream], ()).own

    def taken(self):
        divergence = Divergence(self.cache, *self.tips.values(), self.own())
        return [patch.commit for patch in taken_patches(divergence, None)]

    def live(self):
        return [patch.sha for patch in live_patches(self.cache, self.tips["fork"], self.own())]


@pytest.fixture
def sides(tmp_path):
    return Sides(tmp_path)


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


@pytest.mark.parametrize(
    ("patched", "found", "expected"),
    [
        ("a B c d e f g h i", "a B c d e f g H i", "held"),
        ("a B c d e f g h i", "A B new c d e f g h i", "held"),
        ("a B c d e f g h i", "a other c d e f g h i", "edited"),
        ("a B c d e f g h i", "A b C d e f g h i", "lacking"),
        thorough("a B c d e f g H i", "a B new c d e f g h i", "in part"),
        thorough("a B c d e f g H i", "a B c d e f g h I", "in part"),
        thorough("a b one two c d e f g h i", "a b one c d e f g h i", "in part"),
        thorough("a c d e f g h i", "a B c d e f g h i", "edited"),
        thorough("a b c d e f g h i ours", "a b c d e f g h i unrelated", "lacking"),
        thorough("a b c d e f g h i size=10", "a b c d e f g h i size=20", "edited"),
        thorough("a b b c d e f g h i", "a b new c d e f g h i", "lacking"),
        thorough(None, "a B c d e f g h i", "in part"),
    ],
)
def test_what_a_tree_has_of_a_patch(sides, patched, found, expected):
    cache = sides.cache
    patch = cache.commit(sides.commit("fork", patched))
    tree = cache.commit(sides.commit("upstream", found)).tree
    assert holds(cache, tree, patch) == (expected == "held")
    if expected in ("held", "edited"):
        assert builds_on(cache, tree, patch)
    if expected != "in part":
        assert lacks(cache, tree, patch) == (expected == "lacking")


@pytest.mark.parametrize(
    ("later", "is_taken"),
    [
        ("a B new c d e f g H i", True),
        ("a b c d e f g h i", False),
        thorough("a B c d e f g h i", False),
        thorough("a better c d e f g H i", False),
    ],
)
def test_a_patch_is_taken_only_while_upstream_has_all_of_it(sides, later, is_taken):
    patch = sides.commit("fork", "a B c d e f g H i")
    sides.commit("upstream", "a B c d e f g H i")
    sides.commit("upstream", later, "Tidy up")
    assert sides.taken() == [patch] * is_taken


@pytest.mark.thorough
def test_a_patch_and_its_correction_are_taken_together(sides):
    patches = [sides.commit("fork", f"a {word} c d e f g h i") for word in ("draft", "final")]
    sides.commit("upstream", "a final c d e f g h i", "Squashed")
    assert sides.taken() == patches


@pytest.mark.thorough
def test_patches_that_cancel_each_other_were_not_taken(sides):
    for words in ("a x b c d e f g y h i", "a b c d e f g y h i", "a b c d e f g h i"):
        sides.commit("fork", words)
    sides.commit("upstream", "a b c d E f g h i")
    assert sides.taken() == []


def test_a_reverted_patch_is_not_carried_until_it_is_made_again(sides):
    patch = sides.commit("fork", "a B c d e f g h i")
    other = sides.commit("fork", "a B c d e f g H i")
    sides.commit("fork", "a b c d e f g H i", "Go back")
    assert sides.live() == [other]
    sides.commit("fork", "a B c d e f g H i", "After all")
    assert sides.live() == [patch, other]


@pytest.mark.thorough
def test_one_commit_may_revert_several_and_a_move_is_no_revert(sides):
    sides.commit("fork", "a B c d e f g h i")
    sides.commit("fork", "a B c d e f g H i")
    sides.commit("fork", "a b c d e f g h i")
    assert sides.live() == []
    moves = [sides.commit("fork", words) for words in ("a b c d e f g h i b", "a c d e f g h i b")]
    assert sides.live() == moves


@pytest.mark.thorough
@pytest.mark.parametrize("kept", ["h", "H"])
def test_a_patch_that_a_merge_discarded_is_not_carried(sides, kept):
    sides.commit("fork", "a first c d e f g h i", "Ours")
    other = sides.commit("fork", "a first c d e f g H i", "Other")
    theirs = sides.commit("upstream", "a b c d E f g h i")
    sides.commit("fork", f"a b c d E f g {kept} i", "Merge", merging=[theirs])
    again = sides.commit("fork", f"a second c d E f g {kept} i", "Ours")
    assert sides.live() == [*[other] * (kept == "H"), again]


@pytest.mark.thorough
def test_a_patch_lives_on_in_a_file_that_upstream_renamed(sides):
    patch = sides.commit("fork", "a B c d e f g h i")
    theirs = sides.commit("upstream", None, others={"new": text("a b c d e f g h i")})
    sides.commit("fork", None, others={"new": text("a B c d e f g h i")}, merging=[theirs])
    assert sides.live() == [patch]


def test_a_commit_that_quotes_the_trailer_is_own_work_unless_it_is_only_the_sync(sides):
    theirs = sides.commit("upstream", "a B c d e f g h i")
    quoting = f"Sync\n\n    Mirrorbot-Upstream: {theirs}"
    sides.commit("fork", "a B c d e f g h i", quoting)
    assert sides.own() == []
    fix = sides.commit("fork", "a B c d e f g H i", quoting)
    assert [commit.sha for commit in sides.own()] == [fix]
