import subprocess

import pytest

from mirrorbot.merging.conflict_markers import count_markers
from mirrorbot.merging.kept_paths import skipped_paths
from mirrorbot.merging.merger import Merger
from mirrorbot.merging.user_rules import UserRules
from mirrorbot.results import Resolution, Trust
from mirrorbot.settings.model import ResolverRule
from mirrorbot.sync.observe.ownership import keep_filter
from tests.support.merges import diverged, opened
from tests.support.repos import Repo
from tests.support.scene import LINES, edited


def test_attributes_apply_as_in_a_checkout_of_our_side(tmp_path):
    attributes = {
        ".gitattributes": "[attr]log merge=union\nNEWS log\n*.lock -merge\n*.bin binary\n",
        "docs/.gitattributes": "*.lock merge\n/wide conflict-marker-size=12\n",
    }
    apart, clashing = ("a.lock", "docs/a.lock", "a.bin", "late"), ("docs/NEWS", "docs/wide")
    repo = diverged(
        tmp_path / "r",
        attributes | dict.fromkeys(apart + clashing, LINES),
        dict.fromkeys(apart + clashing, edited(l1="ours")),
        dict.fromkeys(apart, edited(l9="theirs"))
        | dict.fromkeys(clashing, edited(l1="theirs"))
        | {".gitattributes": attributes[".gitattributes"] + "late -merge\n"},
    )
    cache, fork, upstream = opened(repo)
    merged = Merger(cache).merge(fork, upstream)
    assert set(merged.conflicts) == {"a.lock", "a.bin", "docs/wide"}
    assert repo.read("docs/NEWS", merged.tree).startswith("ours\ntheirs\nline 2")
    assert repo.read("docs/wide", merged.tree).startswith("<" * 12 + " ")

    repo.git("clone", "-q", ".", str(tmp_path / "work"))
    subprocess.run(["git", "merge", upstream], cwd=tmp_path / "work", capture_output=True)
    unmerged = Repo(tmp_path / "work").git("diff", "--name-only", "--diff-filter=U")
    assert set(unmerged.split()) == set(merged.conflicts)
    picked = Merger(cache).cherry_pick(cache.commit(upstream), cache.commit(fork).tree)
    assert picked.conflicts == merged.conflicts


def test_no_merge_driver_runs_and_removed_attributes_stop_applying(tmp_path):
    base = {".gitattributes": "a merge=mine\nb merge=union\n", "a": "1\n", "b": "1\n", "c": "1\n"}
    repo = diverged(tmp_path / "r", base, dict.fromkeys("abc", "2\n"), dict.fromkeys("abc", "3\n"))
    repo.git("config", "merge.mine.driver", f"touch {tmp_path}/ran")
    cache, fork, upstream = opened(repo)
    assert set(Merger(cache).merge(fork, upstream).conflicts) == {"a", "c"}
    later = repo.commit("Drop the attributes", {".gitattributes": None}, branch="fork")
    assert set(Merger(cache).merge(later, upstream).conflicts) == {"a", "b", "c"}
    assert not (tmp_path / "ran").exists()


def test_versions_are_named_by_owner_whichever_commit_is_picked(tmp_path):
    repo = diverged(tmp_path / "r", {"a": "base"}, {"a": "fork"}, {"a": "upstream"})
    cache, fork, upstream = opened(repo)
    merger = Merger(cache)
    for merged in (
        merger.merge(fork, upstream),
        merger.cherry_pick(cache.commit(fork), cache.commit(upstream).tree),
        merger.cherry_pick(cache.commit(upstream), cache.commit(fork).tree, owner="upstream"),
    ):
        for side in ("base", "fork", "upstream"):
            assert repo.git("show", getattr(merged.versions["a"], side).object_id) == side


def test_settling_a_file_that_git_moved_aside_leaves_no_copy(tmp_path):
    repo = diverged(tmp_path / "r", {}, {"ci": "script"}, {"ci/x": "x"})
    cache, fork, upstream = opened(repo)
    merged = Merger(cache).merge(fork, upstream)
    ours = Resolution("take", Trust.SURE, merged.versions["ci"].fork.object_id)
    assert repo.files(merged.settled(cache, {"ci": ours}).tree) == {"README", "ci"}


@pytest.mark.parametrize(
    ("base", "upstream", "keep", "skipped"),
    [
        ({"ci/x": "x"}, {"ci/x": None, "ci": "script"}, ["ci/**"], ["ci", "ci/x"]),
        ({"ci": "script"}, {"ci": None, "ci/x": "x"}, ["ci", "!ci/*"], ["ci", "ci/x"]),
        ({"ci/x": "x"}, {"ci/y": "y", "other": "1"}, ["ci/**"], ["ci/y"]),
    ],
)
def test_whatever_keep_withholds_is_listed(tmp_path, base, upstream, keep, skipped):
    cache, fork, target = opened(diverged(tmp_path / "r", base, {"ours": "1"}, upstream))
    kept = keep_filter(keep)
    merged = Merger(cache, kept).merge(fork, target)
    assert (
        skipped_paths(cache, kept, cache.merge_bases(fork, target), target, merged.tree) == skipped
    )


@pytest.mark.parametrize("size", [3, 7, 8, 32])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_markers_of_any_size_are_counted(size, end):
    lines = ["<" * size + " HEAD", "a", "=" * size, "b", ">" * size + " upstream", ""]
    assert count_markers(end.join(lines).encode()) == 2


def test_prompts_quotes_and_rulers_are_no_markers():
    assert count_markers(b"Use\n===\n>>> 1 + 1\n> quoted\n" + b">" * 40 + b"\n") == 0


@pytest.mark.thorough
@pytest.mark.parametrize("other", [{}, {"other": "theirs\n"}])
def test_a_conflict_with_no_unmerged_file_is_left_for_a_person(tmp_path, other):
    base = {"old/a": "a\n", "old/b": "b\n", "other": "base\n"}
    split = {"old/a": None, "old/b": None, "p/a": "a\n", "q/b": "b\n", "other": "ours\n"}
    repo = diverged(tmp_path / "r", base, split, {"old/new": "new\n"} | other)
    cache, fork, upstream = opened(repo)
    take = UserRules(cache, [ResolverRule(paths=["**"], take="upstream")], ask=None)
    merged = Merger(cache, resolver=take).merge(fork, upstream)
    assert merged.conflicts == {"old": "directory rename split"}
    assert merged.stops.keys() == {"old", *other}
    assert repo.read("old/new", merged.tree) == "new"
