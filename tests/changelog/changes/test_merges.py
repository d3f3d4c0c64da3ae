"""Pull requests, carrier merges and copies of one change."""

import pytest

from tests.support.histories import accounted, merge_branch, statuses, titled, with_id

ONE = ("[io] Add paging", {"io/page.py": "1", "README": None})
TWO = ("Address review\n\nBREAKING CHANGE: pages start at 1", {"io/page.py": "2", "io/b.py": "1"})


@pytest.mark.parametrize(
    "message",
    [
        "Merge pull request #12 from writer/paging\n\nPage results",
        "Merge pull request 'Page results' (#12) from paging into main",
        "Merge branch 'paging' into 'main'\n\nPage results\n\nSee merge request acme/widget!12",
        "Merged in paging (pull request #12)\n\nPage results",
        "Merged PR 12: Page results",
        "Auto merge of #12 - writer:paging, r=reviewer\n\nPage results",
        "Page results (#12)",
    ],
)
def test_a_merged_pull_request_is_one_change(repo, message):
    merge, commits = merge_branch(repo, message, ONE, TWO)
    (change,) = accounted(repo, "start..main").changes
    assert (change.title, change.pull_request, change.author) == ("Page results", 12, "Test Author")
    assert change.commits == [merge, *commits]
    assert sorted(change.paths) == ["README", "io/b.py", "io/page.py"]
    assert (change.files_added, change.files_deleted, change.files_modified) == (2, 1, 0)
    assert change.marked_breaking


def test_an_untitled_merge_takes_the_title_of_its_first_commit_and_keeps_its_id(repo):
    merge_branch(repo, with_id("Merge pull request #12 from writer:paging", 5), ONE, TWO)
    (change,) = accounted(repo, "start..main").changes
    assert (change.title, change.tags, change.origin_ids) == ("Add paging", ["io"], ["5"])


def test_a_pull_request_does_not_claim_what_it_merged_from_main(repo):
    side = repo.commit(*ONE, branch="side", parents=[repo.tip()])
    main = repo.commit("Meanwhile", {"other.py": "1"})
    side = repo.commit("Merge branch 'main' into paging", branch="side", parents=[side, main])
    repo.commit("Merge pull request #12 from writer/paging\n\nPage results", parents=[main, side])
    changelog = accounted(repo, "start..main")
    assert titled(changelog, "Meanwhile").commits == [main]
    assert side in titled(changelog, "Page results").commits
    assert not changelog.folded


@pytest.mark.parametrize(
    "message",
    [
        "Merge pull request #12 from gardener/branch_100002\n\nBranch 100002",
        "Merge pull request #12 from gardener/picks\n\nPicks for the release",
        "Merge commit for internal changes",
        "Merge branch 'topic'",
    ],
)
def test_a_carrier_is_folded_and_its_contents_are_listed(repo, message):
    contents = [
        (with_id("One", 1), {"a": "1"}),
        (with_id("Two", 2), {"b": "1"}),
        ("Mend", {"c": "1"}),
    ]
    merge, _ = merge_branch(repo, message, *contents)
    changelog = accounted(repo, "start..main")
    assert statuses(changelog) == [("Mend", "landed"), ("One", "landed"), ("Two", "landed")]
    assert [(group.reason, group.commits) for group in changelog.folded] == [("merge", [merge])]


def test_a_release_from_a_long_lived_branch_is_not_one_change(repo):
    work = [(f"feat: {word} mode", {word: "1"}) for word in "abcdefghijkl"]
    merge_branch(repo, "Merge pull request #12 from acme/develop\n\nRelease", *work)
    assert len(accounted(repo, "start..main").changes) == 12


def test_copies_merge_and_the_standalone_commit_leads(repo):
    batch = repo.commit(
        f"Branch 100002 (#3)\n\n* {with_id('One', 1)}\n* {with_id('Two', 2)}", {"x": "1"}
    )
    alone = repo.commit(with_id("One", 1), {"a": "1"})
    picked = repo.commit(with_id("One. (#4)", 1), {"b": "1"})
    changelog = accounted(repo, "start..main")
    one = titled(changelog, "One")
    assert (one.commits, one.paths) == ([alone, picked, batch], ["a", "b"])
    assert (titled(changelog, "Two").commits, titled(changelog, "Two").paths) == ([batch], [])


def test_a_cherry_pick_is_shown_under_its_own_title_not_its_requests(repo):
    repo.commit(with_id("Fix a race", 1), {"a": "1"})
    request = "Merge pull request #12 from gardener/picks\n\nPick for 1.8"
    merge_branch(repo, request, (with_id("Fix a race", 1), {"a": "2"}))
    assert statuses(accounted(repo, "start..main")) == [("Fix a race", "landed")]


def test_different_work_under_one_id_keeps_both_titles_and_files(repo):
    repo.commit(with_id("Fix the reader", 1), {"a": "1"})
    repo.commit(with_id("Document the writer", 1), {"b": "1"})
    changelog = accounted(repo, "start..main")
    assert titled(changelog, "Fix the reader").paths == ["a"]
    assert titled(changelog, "Document the writer").paths == ["b"]


def test_one_title_alone_never_merges_changes(repo):
    repo.commit(with_id("Fix typo", 1), {"a": "1"})
    repo.commit(with_id("Fix typo", 2), {"a": "2"})
    assert len(accounted(repo, "start..main").changes) == 2


def test_a_merge_request_with_no_title_takes_its_commits(repo):
    heading = "Merge branch 'paging' into 'main'\n\nSee merge request acme/widget!5"
    merge_branch(repo, heading, ("Add paging", {"a": "1"}))
    assert titled(accounted(repo, "start..main"), "Add paging").pull_request == 5


@pytest.mark.parametrize(("base", "number"), [("{}", 9), ("e" * 40, None)])
def test_an_import_is_this_projects_if_it_was_opened_against_a_commit_here(repo, base, number):
    source = "Imported from GitHub PR https://github.com/acme/widget-cpp/pull/9"
    merged = f"Merge {'a' * 40} into {base.format(repo.tip())}"
    repo.commit(f"PR #9: Tune\n\n{source}\n\n{merged}", {"wdg/a.cc": "1"})
    assert titled(accounted(repo, "start..main"), "Tune").pull_request == number


@pytest.mark.parametrize(
    ("path", "steps", "counts"),
    [
        ("scratch.py", ["1", None], (1, 0, 0)),
        ("scratch.py", ["1", "2", None], (1, 0, 0)),
        ("scratch.py", ["1", None, "2"], (2, 0, 0)),
        ("README", [None, "1"], (1, 0, 1)),
        ("README", [None, "1", None], (1, 1, 0)),
    ],
)
def test_a_pull_request_counts_what_became_of_a_file_in_the_end(repo, path, steps, counts):
    commits = [("Try it", {path: content}) for content in steps]
    merge_branch(repo, "Page results (#12)", ("Add paging", {"page.py": "1"}), *commits)
    (change,) = accounted(repo, "start..main").changes
    assert (change.files_added, change.files_deleted, change.files_modified) == counts
    assert sorted(change.paths) == repo.git("diff", "--name-only", "start", "main").split()
