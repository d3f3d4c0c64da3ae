"""A range read against a fork."""

import pytest

from mirrorbot.changelog import read_changelog
from mirrorbot.errors import UsageError
from tests.support.histories import accounted, titled, with_id


def patch(repo, message, files):
    return repo.commit(message, files, branch="fork", parents=[repo.tip("fork") or repo.tip()])


def arrivals(repo):
    return accounted(repo, "fork..main", fork="fork")


def test_changes_and_folded_groups_are_marked_with_the_forks_files(repo):
    patch(repo, "Ours", {"a": "ours"})
    repo.commit("Near", {"a": "1", "b": "1"})
    repo.commit("Far", {"b": "2"})
    repo.commit("Update generated Op docs.", {"a": "2"})
    changelog = arrivals(repo)
    near = titled(changelog, "Near")
    assert (near.touches_fork, near.fork_paths) == (True, ["a"])
    assert not titled(changelog, "Far").touches_fork
    assert changelog.folded[0].fork_paths == ["a"]


def test_a_batch_answers_for_entries_that_have_no_files(repo):
    patch(repo, "Ours", {"a": "ours"})
    batch = repo.commit(f"Sync\n\n* {with_id('One', 1)}\n* {with_id('Two', 2)}", {"a": "1"})
    (group,) = arrivals(repo).folded
    assert (group.reason, group.commits, group.fork_paths) == ("batch", [batch], ["a"])


def test_what_the_fork_has_under_the_same_id_is_folded(repo):
    repo.commit(with_id("Shared long ago", 1), {"a": "1"})
    patch(repo, with_id("Picked early", 2), {"b": "1"})
    patch(repo, with_id("Something else", 3), {"c": "1"})
    for title, origin_id in [("Shared long ago", 1), ("Picked early", 2), ("New work", 3)]:
        repo.commit(with_id(title, origin_id), {title: "1"})
    changelog = arrivals(repo)
    assert [change.title for change in changelog.changes] == ["New work"]
    (group,) = changelog.folded
    assert (group.reason, sorted(group.origin_ids)) == ("duplicate", ["1", "2"])


def test_a_rollback_undoes_fork_content_only_if_the_fork_has_its_target(repo):
    shared = repo.commit("Shared", {"a": "1"})
    patch(repo, with_id("Picked early", 2), {"b": "1"})
    unseen = repo.commit("Unseen", {"c": "1"})
    picked = repo.commit(with_id("Picked early", 2), {"b": "1"})
    for target, path in [(shared, "a"), (picked, "b"), (unseen, "c")]:
        repo.commit(f"Reverts {target}", {path: None})
    changelog = accounted(repo, f"{unseen}..main", fork="fork")
    assert {change.title: change.undoes_fork_content for change in changelog.changes} == {
        "Shared": True,
        "Picked early": True,
        "Unseen": False,
    }


def test_a_fork_that_has_merged_the_range_is_told_only_of_older_work_undone(repo):
    older = repo.commit("Older", {"a": "1"})
    brief = repo.commit("Brief", {"b": "1"})
    repo.commit(f"Reverts {brief}", {"b": None})
    repo.commit(f"Reverts {older}", {"a": None})
    changes = accounted(repo, f"{older}..main", fork="main").changes
    assert [change.title for change in changes if change.undoes_fork_content] == ["Older"]


def test_a_rollback_that_the_fork_picked_is_no_news(repo):
    shared = repo.commit("Shared", {"a": "1"})
    patch(repo, with_id(f"Reverts {shared}", 2), {"a": None})
    repo.commit(with_id(f"Reverts {shared}", 2), {"a": None})
    assert [group.reason for group in arrivals(repo).folded] == ["duplicate"]


@pytest.mark.parametrize(
    ("fork", "words"),
    [("start..main", "one revision"), ("nowhere", "nowhere"), ("stranger", "shares no history")],
)
def test_a_fork_that_cannot_be_compared_is_refused(repo, fork, words):
    repo.commit("Unrelated", {"a": "1"}, branch="stranger")
    with pytest.raises(UsageError, match=words):
        read_changelog(repo.path, "main", fork=fork)


def test_a_pick_that_the_fork_reverted_arrives_as_news(repo):
    picked = patch(repo, with_id("Picked early", 2), {"b": "1"})
    undone = patch(repo, f'Revert "Picked early"\n\nThis reverts commit {picked}.', {"b": None})
    repo.commit(with_id("Picked early", 2), {"b": "1"})
    assert [change.title for change in arrivals(repo).changes] == ["Picked early"]
    patch(repo, f"Reverts {undone}", {"b": "1"})
    assert not arrivals(repo).changes
