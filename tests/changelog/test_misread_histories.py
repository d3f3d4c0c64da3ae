"""Histories that are easy to misread."""

import pytest

from mirrorbot.changelog import read_changelog
from mirrorbot.changelog.messages.signals import read_signals
from mirrorbot.changelog.messages.titles import read_change
from mirrorbot.changelog.model import ChangelogOptions
from mirrorbot.render.changelogs import render_changelog
from tests.support.histories import accounted, merge_branch, statuses, titled, with_id

thorough = pytest.mark.thorough
WHISTLE = "Add a whistle"
REQUEST = "Merge pull request #900 from writer/topic\n\n"


def changes(repo, revisions="start..main"):
    return statuses(accounted(repo, revisions))


def test_a_rollback_that_does_not_say_so(repo):
    repo.commit(with_id(WHISTLE, 1), {"README": "whistle", "whistle.py": "1"})
    silent = repo.commit(with_id(WHISTLE, 2), {"README": "start", "whistle.py": None})
    assert changes(repo) == [(WHISTLE, "rolled-back")]
    assert changes(repo, "main^!") == [(WHISTLE, "rollback")]
    repo.commit(f"Automated rollback of commit {silent}.", {"README": "whistle", "whistle.py": "1"})
    assert changes(repo) == changes(repo, "main^!") == [(WHISTLE, "relanded")]


@thorough
@pytest.mark.parametrize(
    ("title", "content", "undoes"),
    [
        ("Undo add a whistle because it broke builds", "start", True),
        ("Back out the noise", "start", True),
        ("Internal change", "start", True),
        ("Use a bell now that we have one", "start", False),
        (WHISTLE, "louder", False),
        (f'ABC-123 Revert "{WHISTLE}"', "nearly", True),
        (f'⏪️ Revert "{WHISTLE}"', "nearly", True),
        (f':rewind: [ABC-123] Revert "{WHISTLE}"', "nearly", True),
    ],
)
def test_what_undoes_a_change_without_naming_its_commit(repo, title, content, undoes):
    repo.commit(WHISTLE, {"README": "whistle"})
    repo.commit(title, {"README": content})
    expected = [(WHISTLE, "rolled-back")] if undoes else [(WHISTLE, "landed"), (title, "landed")]
    assert changes(repo) == expected


@thorough
@pytest.mark.parametrize("squashed", [False, True])
def test_other_work_in_a_reverts_pull_request_ships(repo, squashed):
    eco = repo.commit("Make eco mode standard", {"eco.py": "1"})
    title, guard = 'Revert "Make eco mode standard"', "Guard the eco dial behind its flag"
    revert = f"{title}\n\nThis reverts commit {eco}."
    if squashed:
        repo.commit(f"{title} (#900)\n\n* {revert}\n\n* {guard}", {"eco.py": None, "dial.py": "1"})
    else:
        merge_branch(repo, REQUEST + title, (revert, {"eco.py": None}), (guard, {"dial.py": "1"}))
    assert changes(repo) == [(guard, "landed"), ("Make eco mode standard", "rolled-back")]


@thorough
def test_a_revert_that_says_more_keeps_its_title(repo):
    gone = repo.commit("Remove the snooze button", {"README": "plain"})
    message = f"Bring back the snooze button (#31)\n\nThis reverts commit {gone} and adds a test."
    repo.commit(message, {"README": "start", "test_snooze.py": "1"})
    alone = accounted(repo, "main^!")
    assert [change.title for change in alone.changes] == ["Bring back the snooze button"]
    assert "Rollback of" not in render_changelog(alone)
    assert changes(repo) == [
        ("Bring back the snooze button", "landed"),
        ("Remove the snooze button", "rolled-back"),
    ]


@thorough
@pytest.mark.parametrize(
    ("title", "inside", "expected"),
    [
        ("Stop the drip", ["Stop the spout dripping (#12)"], [("Stop the drip", 900)]),
        (
            "Add descaling",
            ["Add it (#2)", "Tidy it (#3)", "Address review"],
            [("Add descaling", 900)],
        ),
        ("Add keep-warm", ["doc/guide: reword intro", "Add the mode"], [("Add keep-warm", 900)]),
        ("Merge 2.1 to main", ["fix: workspace file"], [("workspace file", None)]),
        ("Merge the two lids into one", ["Join them"], [("Merge the two lids into one", 900)]),
        ("Backports for 2.1", ["Mend A (#2)", "Mend B (#3)"], [("Mend A", 2), ("Mend B", 3)]),
    ],
)
def test_which_changes_a_pull_request_makes(repo, title, inside, expected):
    merge_branch(repo, REQUEST + title, *((text, {"a.py": text}) for text in inside))
    found = accounted(repo, "start..main").changes
    assert sorted((change.title, change.pull_request) for change in found) == expected
    assert not any(change.tags for change in found)


@thorough
def test_a_pull_request_is_flagged_for_what_its_commits_say(repo):
    merge_branch(repo, REQUEST + "Tidy the launcher", ("Deprecate kettle.start", {"a.py": "1"}))
    (highlight,) = accounted(repo, "start..main").highlights
    assert (highlight.reason, highlight.detail) == ("deprecation", "“Deprecate kettle.start”")


@pytest.mark.parametrize(
    ("message", "reasons"),
    [
        ("Raise the minimum Python version to 3.12 and simplify tests", ["breaking"]),
        ("Added deprecations for the lid helpers", ["deprecation"]),
        ("deprecate: kettle.start()", ["deprecation"]),
        ("Remove public and hidden markers from the cache file", []),
        ("Remove the public helper functions", ["breaking"]),
        ("Fix the code injection step of the stub generator", []),
        ("Fix code injection in the stub generator", ["security"]),
        ("Bump lid from 1.0 to 2.0\n\nIt has a new hinge (breaking change).", []),
        ("Bump lid from 1.0 to 2.0\n\n<details>\nBREAKING CHANGE: a hinge\n</details>", []),
        ("Bump lid from 1.0 to 2.0\n\nBREAKING CHANGE: plug-ins need lid 2", ["breaking"]),
        ("Add a lid\n\n<!--\nBREAKING CHANGE: say what breaks\n-->", []),
    ],
)
def test_what_a_message_declares(message, reasons):
    assert list(read_signals(read_change(message)[0])) == reasons


@pytest.mark.parametrize(
    ("line", "kind"), [("BUG: 4242", "feature"), ("BUG: b/1", "feature"), ("BUG", "fix")]
)
def test_a_ticket_is_no_kind(line, kind):
    assert read_change(f"{WHISTLE}\n\n{line}")[0].kind == kind


@pytest.mark.parametrize(
    ("end", "line", "joins"),
    [
        ("is empty", "Otherwise the element burns out.", False),
        ("is empty", "`boil` now checks the level.", False),
        ("is empty", "or nearly so", True),
        ("has lost its", "Element Guard", True),
        ("calls", "Kettle::Drain()", True),
    ],
)
def test_a_long_first_line_is_the_title_where_it_is_complete(end, line, joins):
    first = f"Switch the heating element off as soon as the water reservoir {end}"
    assert read_change(f"{first}\n{line}")[0].title == (f"{first} {line}" if joins else first)


@thorough
def test_a_title_does_not_end_at_a_colon(repo):
    repo.commit("Skip the lid test due to the error:\n\n```\nLidError: stuck\n```", {"a": "1"})
    assert changes(repo) == [("Skip the lid test due to the error: LidError: stuck", "landed")]


@thorough
def test_who_is_credited(repo):
    repo.commit(
        "One", {".mailmap": "New Name <a@example.invalid>"}, author="Old <a@example.invalid>"
    )
    repo.commit(with_id("Two", 2), {"a": "1"}, author="Googler <b@example.invalid>")
    repo.commit(with_id("Three", 3), {"a": "2"}, author="Acme Person <noreply@example.invalid>")
    repo.commit("Four", {"a": "3"}, author="Shy Person <noreply@example.invalid>")
    authors = {change.title: change.author for change in accounted(repo, "start..main").changes}
    assert authors == {"One": "New Name", "Two": None, "Three": None, "Four": "Shy Person"}


@thorough
def test_upgrades_have_an_area_of_their_own(repo):
    repo.commit("Add a dial", {"dial/a.js": "1", "dial/package.json": "1"})
    repo.commit("Bump left-pad from 1.0 to 1.1", {"dial/package.json": "2"})
    repo.commit("Upgrade zlib to 1.3", {"base/BUILD": "2"})
    assert {a.name: len(a.changes) for a in accounted(repo, "start..main").areas} == {
        "Dependencies": 2,
        "Dial": 1,
    }


@thorough
def test_a_fork_has_the_changes_that_it_cherry_picked(repo):
    picked = repo.commit(WHISTLE, {"whistle.py": "1"})
    repo.commit("Add a bell", {"bell.py": "1"})
    message = f"{WHISTLE}\n\n(cherry picked from commit {picked})"
    repo.commit(message, {"whistle.py": "1"}, branch="fork", parents=[f"{picked}^"])
    changelog = accounted(repo, "start..main", fork="fork")
    assert statuses(changelog) == [("Add a bell", "landed")]
    assert [(group.reason, group.commits) for group in changelog.folded] == [
        ("duplicate", [picked])
    ]


def test_paths_cut_the_changes_and_the_totals(repo):
    bot = "dependabot[bot] <bot@example.invalid>"
    repo.commit("Bump a from 1 to 2", {"lid/go.sum": "1"}, author=bot)
    repo.commit("Bump b from 1 to 2", {"base/go.sum": "1"}, author=bot)
    merge_branch(repo, REQUEST + WHISTLE, ("One", {"lid/a.go": "1"}), ("Two", {"base/a.go": "1"}))
    repo.commit("feat!: drop the base", {"base/a.go": None})
    part = read_changelog(repo.path, "start..main", options=ChangelogOptions(paths=("./lid",)))
    assert part.summary == (
        "Only changes to `./lid` are counted. "
        "Of 4 commits, 3 bring 1 change in 1 area and 1 is routine."
    )
    assert titled(part, WHISTLE).paths == ["lid/a.go", "base/a.go"]
    assert {item.reason for item in part.highlights} == {"dependency"}
