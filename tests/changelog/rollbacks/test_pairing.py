import pytest

from mirrorbot.changelog.summary.statuses import status_prefix
from tests.support.histories import accounted, merge_branch, statuses, titled, with_id

FORMS = [
    "Automated g4 rollback of changelist 100001",
    "Automated rollback of change 100001",
    "Automated rollback of commit {sha}.",
    "Reverts {sha}",
    "It broke the build\n\nReverts {sha:.12}",
    "Reverts changelist 100001",
    'Revert "[io] Add paging (#7)" (#8)\n\nThis reverts commit {sha}.',
    'Revert "[io] Add paging (#7)"\n\nThis reverts commit ' + "e" * 40,
    'Revert "[io] Add paging"',
    'Rollback of "Add paging"',
    "Revert: Add paging",
    "Take paging out (#8)\n\nReverts acme/widget#7",
    "Roll back #7",
    "revert: take paging out\n\nRefs: {sha:.8}",
    'Revert^3 "[io] Add paging"',
    "revert(io): Add paging",
    'chore(io): revert "Add paging" (#8)',
    'net/io: Revert "Add paging"',
]


@pytest.fixture
def original(repo):
    return repo.commit(with_id("[io] Add paging (#7)", 100001), {"page.py": "0"})


def revert(repo, sha, content):
    return repo.commit(f"Reverts {sha}", {"page.py": content})


@pytest.mark.parametrize("form", FORMS)
def test_every_form_finds_its_target_inside_and_before_the_range(repo, original, form):
    rollback = repo.commit(with_id(form.format(sha=original), 100002), {"page.py": None})

    (inside,) = accounted(repo, "start..main").changes
    assert (inside.title, inside.status) == ("Add paging", "rolled-back")
    assert (inside.commits, inside.origin_ids) == ([original, rollback], ["100001", "100002"])
    assert not inside.undoes_fork_content

    (before,) = accounted(repo, f"{original}..main").changes
    assert (before.title, before.tags, before.status) == ("Add paging", ["io"], "rollback")
    assert before.origin_ids == ["100002"]
    assert before.undoes_fork_content


@pytest.mark.parametrize(
    ("first", "last", "status"),
    [
        (0, 2, "relanded"),
        (0, 3, "rolled-back"),
        (1, 2, "relanded"),
        (1, 3, "rollback"),
        (2, 2, "relanded"),
        (2, 3, "rolled-back"),
        (3, 3, "rollback"),
        (4, 4, "relanded"),
    ],
)
def test_a_chain_has_its_parity_wherever_the_range_cuts_it(repo, original, first, last, status):
    chain = [original]
    for step in range(4):
        chain.append(revert(repo, chain[-1], str(step + 1)))
    assert statuses(accounted(repo, f"{chain[first]}^..{chain[last]}")) == [("Add paging", status)]


def test_nested_quotes_give_the_parity_when_no_target_is_in_the_history(repo):
    repo.commit('Revert "Revert "Add paging""', {"page.py": "1"})
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "relanded")]


@pytest.mark.parametrize(
    "message",
    [
        "[io] Add paging",
        'Reland "Add paging"',
        'Revert^2 "Add paging"',
        "Reapply: Add paging",
        "Reland #7 (#9)",
        'Reland "Page lazily"\n\nThis is a reland of commit {sha}',
    ],
)
def test_undone_work_that_comes_back_appears_once(repo, original, message):
    revert(repo, original, "1")
    again = repo.commit(message.format(sha=original), {"page.py": "2"})
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "relanded")]
    revert(repo, again, "3")
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "rolled-back")]


def test_the_same_title_in_other_files_is_no_reland(repo, original):
    revert(repo, original, "1")
    repo.commit("Add paging", {"elsewhere.py": "1"})
    expected = [("Add paging", "landed"), ("Add paging", "rolled-back")]
    assert statuses(accounted(repo, "start..main")) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Undo the paging change",
        "Revert the guide to how it was before {sha}",
        'Partially revert "Add paging"\n\nThis reverts commit {sha}.',
        "Restore one default\n\nThis reverts commit {sha} in part.",
        'Tune paging (#9)\n\n* Tune\n\n* Revert "Add paging"\n\nThis reverts commit {sha}.',
        'Revert "Add paging"\n\nThis partially reverts commit {sha}.',
        'Revert "Add paging"\n\nThis reverts part of commit {sha}.',
        'Revert "Add paging"\n\nThis reverts commit {sha}, except for its tests.',
        "Restore one default\n\nThis reverts commit {sha}\npartially, as the rest is sound.",
        "Restore one default\n\nThis reverts commit {sha},\nexcept for its tests.",
        "Revert the default\n\nRefs: {sha}",
        "Explain history\n\n    This reverts commit {sha}.",
        "Merge changes from github.\n\n---\nCommit abcdef123 authored by T<t>\nReverts {sha}",
    ],
)
def test_nothing_is_cancelled_on_a_guess(repo, original, message):
    repo.commit(message.format(sha=original), {"page.py": "1"})
    changelog = accounted(repo, "start..main")
    assert titled(changelog, "Add paging").commits == [original]
    assert {change.status for change in changelog.changes} == {"landed"}


def test_a_title_that_fits_two_changes_cancels_neither(repo):
    repo.commit("Fix typo", {"a": "1"})
    repo.commit("Fix typo", {"a": "2"})
    repo.commit('Revert "Fix typo"', {"a": "3"})
    changelog = accounted(repo, "start..main")
    assert {change.status for change in changelog.changes} == {"landed"}
    assert titled(changelog, 'Revert "Fix typo"').kind == "revert"


def test_files_tell_two_changes_with_one_title_apart(repo):
    undone = repo.commit("Fix typo", {"a": "1"})
    repo.commit("Fix typo", {"b": "1"})
    repo.commit('Revert "Fix typo"', {"a": None})
    changes = accounted(repo, "start..main").changes
    assert [change.commits[0] for change in changes if change.status != "landed"] == [undone]


@pytest.mark.parametrize(
    ("message", "title", "status"),
    [
        ("Reverts changelist 999999", "Changelist 999999", "rollback"),
        ("Too slow\n\nReverts changelist 999999", "Too slow", "rollback"),
        ("Add paging, take 2\n\nReverts changelist 999999", "Add paging, take 2", "relanded"),
        ('Reland "[io] Add paging"', "Add paging", "relanded"),
    ],
)
def test_a_target_that_the_history_lacks(repo, message, title, status):
    repo.commit(message, {"a": "1"})
    (change,) = accounted(repo, "start..main").changes
    assert (change.title, change.status, change.undoes_fork_content) == (title, status, False)


def test_a_pull_request_is_undone_by_its_merge_but_not_by_one_of_its_commits(repo):
    heading = with_id("Merge pull request #7 from writer:paging", 1)
    merge, (_, second) = merge_branch(
        repo, heading, ("Add paging", {"a": "1"}), ("Tune", {"b": "1"})
    )
    partial = repo.commit(f'Revert "Tune"\n\nThis reverts commit {second}.', {"b": None})
    assert titled(accounted(repo, "start..main"), "Add paging").status == "landed"
    repo.commit(f"Reverts {merge}", {"a": None})
    assert titled(accounted(repo, "start..main"), "Add paging").status == "rolled-back"
    assert statuses(accounted(repo, f"{partial}..main")) == [("Add paging", "rollback")]


def test_reverting_a_plain_merge_undoes_all_that_it_brought(repo):
    merge, _ = merge_branch(repo, "Merge branch 'x'", ("One", {"a": "1"}), ("Two", {"b": "1"}))
    message = f"Revert \"Merge branch 'x'\"\n\nThis reverts commit {merge}, reversing\nchanges."
    repo.commit(message, {"a": None, "b": None})
    assert statuses(accounted(repo, "start..main")) == [
        ("One", "rolled-back"),
        ("Two", "rolled-back"),
    ]


def test_a_rollback_inside_a_pull_request_about_something_else_still_counts(repo, original):
    heading = "Merge pull request #9 from writer/cursors\n\nUse cursors"
    merge_branch(repo, heading, (f"Reverts {original}", {"page.py": None}), ("Cursors", {"c": "1"}))
    expected = [("Add paging", "rolled-back"), ("Use cursors", "landed")]
    assert statuses(accounted(repo, "start..main")) == expected


def test_the_revert_buttons_branch_names_the_pull_request(repo, original):
    heading = 'Merge pull request #9 from acme/revert-7-paging\n\nRevert "A title edited later"'
    merge_branch(repo, heading, ('Revert "A title edited later"', {"page.py": None}))
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "rolled-back")]


def test_a_rollback_and_its_target_in_one_batch(repo):
    repo.commit(
        "Merged commit includes the following changes:\n100002  by writer:\n\n"
        "    Automated g4 rollback of changelist 100001.\n\n--\n100001  by writer:\n\n    One\n",
    )
    assert statuses(accounted(repo, "start..main")) == [("One", "rolled-back")]


def test_another_repositorys_pull_request_of_the_same_number_cancels_nothing(repo, original):
    repo.commit("Pin the library back\n\nReverts other/library#7", {"deps.lock": "1"})
    assert titled(accounted(repo, "start..main"), "Add paging").status == "landed"


@pytest.mark.parametrize(
    "marker", ["commit {} and {}", "commits {}, {}", "commit {} and\ncommit {}"]
)
def test_one_sentence_can_undo_several_commits(repo, marker):
    targets = repo.commit("One", {"a": "1"}), repo.commit("Two", {"b": "1"})
    repo.commit(f"Back out\n\nThis reverts {marker.format(*targets)}.", {"a": None, "b": None})
    expected = [("One", "rolled-back"), ("Two", "rolled-back")]
    assert statuses(accounted(repo, "start..main")) == expected


def test_a_change_picked_again_with_its_id_is_back_until_that_copy_is_undone(repo, original):
    revert(repo, original, "1")
    again = repo.commit(with_id("[io] Add paging (#7)", 100001), {"page.py": "0"})
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "relanded")]
    revert(repo, again, "2")
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "rolled-back")]


def test_a_rollback_on_a_release_branch_leaves_the_main_lines_copy_shipped(repo, original):
    message = with_id("[io] Add paging (#7)", 100001)
    fork_point = repo.commit("Branch", {"v": "1"}, branch="release", parents=[f"{original}^"])
    copy = repo.commit(message, {"page.py": "0"}, branch="release", parents=[fork_point])
    undone = repo.commit(f"Reverts {copy}", {"page.py": None}, branch="release")
    repo.commit("Merge branch 'release'", {"v": "1"}, parents=[original, undone])
    assert titled(accounted(repo, "start..main"), "Add paging").status == "relanded"


def test_a_pull_request_that_relands_by_number_undoes_nothing(repo, original):
    revert(repo, original, "1")
    merge_branch(repo, "Merge pull request #9 from writer/again", ("Reland #7", {"page.py": "2"}))
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "relanded")]


@pytest.mark.parametrize(
    ("files", "status"),
    [({"page.py": None}, "rolled-back"), ({"page.py": "1", "b": "1"}, "landed")],
)
def test_an_unquoted_title_counts_only_with_the_very_same_files(repo, files, status):
    repo.commit("Page the results", {"page.py": "0"})
    repo.commit("Rollback Page the results", files)
    assert titled(accounted(repo, "start..main"), "Page the results").status == status


@pytest.mark.parametrize(
    ("earlier", "message", "shown"),
    [
        ("Revert to the old parser", "Reverts {}", "Rollback of: Revert to the old parser"),
        ("Undo history for notes", "Reverts {}", "Rollback of: Undo history for notes"),
        ("Tune", "Too slow\n\nReverts changelist 999999", "Rollback: Too slow"),
        ("Tune", "Undo the cache\n\nReverts changelist 999999", "Undo the cache"),
    ],
)
def test_a_rollback_never_reads_as_the_work_that_it_undoes(repo, earlier, message, shown):
    target = repo.commit(earlier, {"a": "1"})
    repo.commit(message.format(target), {"a": "2"})
    (change,) = accounted(repo, f"{target}..main").changes
    assert status_prefix(change) + change.title == shown


def test_a_title_is_found_as_the_forge_cut_it(repo):
    repo.commit("Keep the order of the k… (#7)\n\n…eys", {"a": "1"})
    repo.commit('Revert "Keep the order of the k…" (#8)', {"a": None})
    assert statuses(accounted(repo, "start..main")) == [
        ("Keep the order of the keys", "rolled-back")
    ]


def test_a_reland_adds_its_own_warnings(repo, original):
    revert(repo, original, "1")
    repo.commit('Reland "Add paging"\n\nBREAKING CHANGE: pages start at 1', {"page.py": "2"})
    (highlight,) = accounted(repo, "start..main").highlights
    assert (highlight.reason, highlight.detail) == ("breaking", "“pages start at 1”")


@pytest.mark.parametrize("footer", ["acme/widget!", "https://h.invalid/a/b/-/merge_requests/"])
def test_a_merge_request_is_undone_by_its_number(repo, footer):
    heading = "Merge branch 'paging' into 'main'"
    message = f"{heading}\n\nAdd paging\n\nSee merge request {footer}7"
    merge, _ = merge_branch(repo, message, ("One", {"a": "1"}), ("Two", {"b": "1"}))
    title = f'Revert "{heading}"'
    merge_branch(
        repo,
        f"Merge branch 'revert-0a1b2c3d' into 'main'\n\n{title}\n\nSee merge request {footer}8",
        (f"{title}\n\nThis reverts merge request !7", {"a": None, "b": None}),
    )
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "rolled-back")]
    assert statuses(accounted(repo, f"{merge}..main")) == [("Add paging", "rollback")]


@pytest.mark.parametrize(
    ("subject", "paths", "status"),
    [
        ("Keep one helper", "a", "landed"),
        ("It broke the build", "abc", "rolled-back"),
        ("It broke the build", "z", "rolled-back"),
        ('Revert "Remove dead code"', "a", "rolled-back"),
    ],
)
def test_a_rollback_that_leaves_most_files_alone_cancels_nothing(repo, subject, paths, status):
    target = repo.commit("Remove dead code", dict.fromkeys("abcd", "1"))
    repo.commit(f"{subject}\n\nReverts {target}", dict.fromkeys(paths, "2"))
    assert titled(accounted(repo, "start..main"), "Remove dead code").status == status
