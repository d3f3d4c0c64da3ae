"""A watched upstream's commits are told once, whatever its branches and dates do."""

import time

import pytest

from tests.support.digests import accounted, short

pytestmark = pytest.mark.thorough


@pytest.fixture
def told(office, slack):
    """Runs a digest and returns what it told. Unlike a file, a webhook has only its cursors."""
    office.add_mirror("watch")
    office.config["digests"] = [{"webhook": f"{slack.url}/receiver", "webhook_secret": "secret"}]

    def run(*arguments, status=0):
        slack.received.clear()
        office.run("digest", *arguments, status=status)
        logs = [section["changelog"] for post in slack.received for section in post["sections"]]
        changes = [change for log in logs for area in log["areas"] for change in area["changes"]]
        return sorted(change["title"] for change in changes)

    return run


def make_default(office, branch):
    office.upstream.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def test_the_watch_follows_a_branch_that_is_renamed_replaced_and_restored(office, told):
    upstream = office.upstream
    office.ship("Add the past")
    assert told() == []
    office.ship("Add a whistle")
    upstream.git("branch", "-m", "main", "trunk")
    assert told() == ["Add a whistle"]

    upstream.git("branch", "old", office.root)
    office.ship("Add a spout", branch="old")
    make_default(office, "old")
    assert told() == ["Add a spout"]

    make_default(office, "trunk")
    office.ship("Add a lid", branch="trunk")
    upstream.git("branch", "-D", "old")
    assert told() == ["Add a lid"]
    assert office.run("status").stdout.count("watch") == 1


def test_a_commit_of_two_watched_branches_is_told_once(office, told):
    office.add_mirror("next", upstream_branch="next")
    assert told(status=1) == []
    office.upstream.git("branch", "next")
    tip = office.ship("Add a whistle", branch="next")
    assert told() == ["Add a whistle"]

    office.upstream.git("update-ref", "refs/heads/main", tip)
    office.ship("Add a lid")
    assert told() == ["Add a lid"]


def test_wrong_dates_neither_hide_commits_nor_bring_back_old_ones(office, told):
    for part in ("dial", "cord"):
        side = office.ship(f"Add a {part}")
    told()
    office.ship("Add a base", when=int(time.time()))
    parts = ["red", "blue", "green", "steel", "glass", "tall", "short", "quiet"]
    for day, part in enumerate(parts):
        tip = office.ship(f"Paint it {part}", when=10**9 - day * 86400)
    assert len(told()) == len(told("--since", "1h", "--post")) == 9

    office.ship(
        "Merge the side", parents=[tip, office.ship("Add a whistle", branch="s", parents=[side])]
    )
    assert not {"Add a dial", "Add a cord"} & set(told())


def test_a_file_in_a_repository_is_a_changelog_once_it_is_pushed(office):
    fork = office.add_fork()
    office.add_fork("broken").path.rename("away")
    notes = office.upstream.clone(office.folder / "notes.git")
    notes.commit("Begin the log", {"docs/UP.md": "# Log\n\n## Unreleased\n\n- Ours\n\n## 1.0\n"})
    keys = {"repository": "./notes.git", "sections": "merged", "length": "full"}
    office.config["digests"] = [{"markdown": "docs/UP.md", **keys}]
    first = office.ship("Teach the parser tuples")
    hook = notes.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    office.run("sync", status=1)
    office.run("digest", status=1)
    assert "1 post waiting" in office.run("status").stdout

    hook.unlink()
    notes.commit("Edit something else", {"other": "1"})
    office.run("digest")
    second = office.ship("Speed up the linker")
    office.run("sync", status=1)
    third = office.ship("Document the scheduler")
    office.wipe_disk()
    office.run("sync", status=1)
    office.run("digest")

    text = notes.git("show", "main:docs/UP.md")
    order = ["- Ours", "Speed up the linker", "Teach the parser", "## 1.0"]
    assert sorted(order, key=text.index) == order
    assert "Needs attention" not in text
    assert accounted(text) == short(first, second, third)
    assert notes.git("show", "main:other") == "1"
    assert fork.tip() == third
