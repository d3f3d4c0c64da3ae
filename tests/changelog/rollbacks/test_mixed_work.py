"""Commits and pull requests that hold a rollback among other things."""

import pytest

from tests.support.histories import accounted, merge_branch, statuses, titled, with_id

REQUEST = "Merge pull request #9 from writer/cursors"


@pytest.fixture
def original(repo):
    return repo.commit("Add paging", {"page.py": "0"})


def merge_steps(repo, message, *steps):
    """Merge `(message, files)` commits. `{0}` in a message is the first one's id, and so on."""
    tip, made = repo.tip(), []
    for text, files in steps:
        parents = made[-1:] or [tip]
        made.append(repo.commit(text.format(*made), files, branch="side", parents=parents))
    return repo.commit(message, parents=[tip, made[-1]])


def test_a_commit_that_undoes_one_thing_and_does_another_ships_the_other(repo, original):
    files = {"page.py": None, "cursor.py": "1"}
    both = repo.commit(f"Use cursors\n\nThis reverts commit {original}.", files)
    shipped = ("Use cursors", "landed")
    assert statuses(accounted(repo, "start..main")) == [("Add paging", "rolled-back"), shipped]
    assert statuses(accounted(repo, f"{original}..main")) == [("Add paging", "rollback"), shipped]

    repo.commit(f"Reverts {both}", {"page.py": "0", "cursor.py": None})
    expected = [("Add paging", "relanded"), ("Use cursors", "rolled-back")]
    assert statuses(accounted(repo, "start..main")) == expected


def test_a_pull_request_titled_as_a_rollback_keeps_its_other_work(repo, original):
    steps = (f"Reverts {original}", {"page.py": None}), ("Cursors", {"cursor.py": "1"})
    merge_branch(repo, f"{REQUEST}\n\nRevert paging and use cursors", *steps)
    assert statuses(accounted(repo, "start..main")) == [
        ("Add paging", "rolled-back"),
        ("Revert paging and use cursors", "landed"),
    ]


def test_a_pull_request_that_says_it_reverts_a_part_cancels_nothing(repo, original):
    steps = (f"Reverts {original}", {"page.py": None}), ("Keep the API", {"page.py": "1"})
    merge_branch(repo, f"{REQUEST}\n\nPartially revert paging", *steps)
    assert titled(accounted(repo, "start..main"), "Add paging").status == "landed"


def test_a_rollback_that_its_own_pull_request_takes_back_undoes_nothing(repo, original):
    merge_steps(
        repo,
        f"{REQUEST}\n\nUse cursors",
        (f"Reverts {original}", {"page.py": None}),
        ("Cursors", {"cursor.py": "1"}),
        ("Reverts {0}", {"page.py": "0"}),
    )
    expected = [("Add paging", "landed"), ("Use cursors", "landed")]
    assert statuses(accounted(repo, "start..main")) == expected


@pytest.mark.parametrize(
    "undo", ["Reverts {0:.10}", 'Revert "feat!: drop paging"\n\nThis reverts commit ' + "e" * 40]
)
def test_a_pull_request_is_not_described_by_a_commit_that_it_took_back(repo, undo):
    steps = ("feat!: drop paging", {"a": "1"}), (undo, {"a": None}), ("Use cursors", {"b": "1"})
    merge_steps(repo, REQUEST, *steps)
    (change,) = accounted(repo, "start..main").changes
    assert (change.title, change.marked_breaking) == ("Use cursors", False)


def test_a_pull_request_that_takes_all_of_itself_back_ships_nothing(repo):
    merge_steps(repo, REQUEST, ("Use cursors", {"a": "1"}), ("Reverts {0}", {"a": None}))
    assert statuses(accounted(repo, "start..main")) == [("Use cursors", "rolled-back")]


def test_a_pull_request_does_not_hide_its_rollback_of_work_from_before_the_range(repo, original):
    steps = (f"Reverts {original}", {"page.py": None}), ("Cursors", {"cursor.py": "1"})
    merge_branch(repo, f"{REQUEST}\n\nUse cursors", *steps)
    expected = [("Add paging", "rollback"), ("Use cursors", "landed")]
    assert statuses(accounted(repo, f"{original}..main")) == expected


@pytest.mark.parametrize("before", ["", "* Set the version\n\n"])
def test_a_rollback_that_a_batch_quotes_is_not_pinned_on_the_next_entry(repo, original, before):
    repo.commit(with_id("Mend the guide", 1), {"guide.md": "1"})
    quoted = f'{before}* Revert "Add paging"\n\nThis reverts commit {original}.\n\n'
    entries = f"* {with_id('Mend the guide', 1)}\n* {with_id('Tune', 2)}"
    repo.commit(f"Merge the release (#3)\n\n{quoted}{entries}", {"version": "1"})
    assert titled(accounted(repo, "start..main"), "Mend the guide").status == "landed"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("Reverts #7 and #8\n\nThey clash.", "rolled-back"),
        ("This reverts #7, #8.", "rolled-back"),
        ("Reverts #7 and #8 for small pages only.", "landed"),
    ],
)
def test_a_rollback_may_list_pull_requests_by_hand(repo, body, status):
    repo.commit("Add paging (#7)", {"page.py": "0"})
    repo.commit("Rename the page size (#8)", {"page.py": "1"})
    repo.commit(f"Revert: the work on pages (#9)\n\n{body}", {"page.py": "2"})
    changelog = accounted(repo, "start..main")
    assert titled(changelog, "Add paging").status == status
    assert titled(changelog, "Rename the page size").status == status
