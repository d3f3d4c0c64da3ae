"""What a digest says has arrived, through real syncs."""

import shutil
import time
from pathlib import Path

import pytest

from mirrorbot.home import Home
from tests.support.digests import accounted, entries, open_store, short

pytestmark = pytest.mark.thorough


def test_first_digest_holds_the_last_arrival_and_later_ones_hold_everything(office):
    office.add_fork()
    office.ship("Teach the parser tuples")
    office.run("sync")
    second = office.ship("Speed up the linker")
    office.run("sync")

    assert "Speed up the linker" in office.sync_and_digest()
    assert office.accounted == short(second)
    assert office.next_entry() is None

    third = office.ship("Document the scheduler")
    office.run("sync")
    office.add_fork("late")
    fourth = office.ship("Support sparse inputs")
    office.run("sync")
    with open_store() as store:
        assert store.upkeep.prune_runs(time.time() + 1)

    assert accounted(office.next_entry()) == short(third, fourth)


def test_a_proposal_is_told_apart_and_counted_once_when_a_person_merges_it(office):
    fork = office.add_fork(method="none")
    first = office.ship("Teach the parser tuples")
    entry = office.sync_and_digest()
    assert "### Proposed, not merged" in entry
    assert "Merged from" not in entry
    assert office.sync_and_digest() is None

    second = office.ship("Speed up the linker")
    entry = office.sync_and_digest()
    assert "Speed up the linker" in entry
    assert "Teach the parser" not in entry
    assert office.accounted == []

    fork.git("update-ref", "refs/heads/main", "refs/heads/mirrorbot/main")
    entry = office.sync_and_digest()
    assert "### Merged from" in entry
    assert "Proposed" not in entry
    assert office.accounted == short(first, second)


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay"])
def test_changes_to_the_forks_own_files_lead_under_each_method(office, method):
    lines = [f"line {number}\n" for number in range(20)]
    office.upstream.commit("Add the solver", {"core/solver.py": "".join(lines)})
    fork = office.add_fork(method=method)
    fork.commit("Tune the solver for us", {"core/solver.py": "".join(["ours\n", *lines[1:]])})
    touching = office.upstream.commit(
        "Rework the solver's exit\n\nPiperOrigin-RevId: 123456789",
        {"core/solver.py": "".join([*lines[:-1], "theirs\n"])},
    )
    other = office.ship("Speed up the linker\n\nPiperOrigin-RevId: 123456790")

    entry = office.sync_and_digest()

    assert "1 change touches 1 file that the fork has modified" in entry
    assert entry.count("Rework the solver") == entry.count("Speed up the linker") == 1
    assert office.accounted == short(touching, other)


def test_a_rollback_is_of_earlier_work_only_if_the_fork_had_that_work_before(office):
    def revert(title, commit):
        return office.ship(f'Revert "{title}"\n\nThis reverts commit {commit}.')

    old = office.ship("Teach the parser tuples")
    office.add_fork(method="merge").commit("Our patch", {"ours": "1"})
    revert("Speed up the linker", office.ship("Speed up the linker"))
    entry = office.sync_and_digest()
    assert "1 change was rolled back" in entry
    assert "earlier work" not in entry

    revert("Teach the parser tuples", old)
    assert "1 rollback of earlier work" in office.sync_and_digest()


def test_forks_at_different_points_share_one_changelog_and_repeat_nothing(office):
    office.add_fork("behind", to=office.root)
    early = office.ship("Teach the parser tuples")
    skipped = office.ship("Speed up the linker")
    office.add_fork("ahead")
    office.add_fork("offered", method="none")
    assert office.sync_and_digest() is None

    late = office.ship("Document the scheduler")
    office.config["mirrors"][0]["to"] = early
    entry = office.sync_and_digest()
    assert entry.count("### Merged from") == entry.count("Document the scheduler") == 1
    assert "For `offered` (1 commit). Described already, above or in an earlier digest." in entry
    assert accounted(entry) == short(early, late)

    del office.config["mirrors"][0]["to"]
    entry = office.sync_and_digest()
    assert "`behind` (2 commits)" in entry
    assert "leaves out 1 commit described already" in entry
    assert office.accounted == short(early, skipped, late)


def test_an_undo_is_announced_and_the_redo_repeats_nothing(office):
    office.add_fork()
    first = office.ship("Teach the parser tuples")
    office.sync_and_digest()

    office.run("undo", "acme")
    assert "took 1 upstream commit off the branch" in office.next_entry()

    second = office.ship("Speed up the linker")
    assert "Teach the parser" not in office.sync_and_digest("--redo")
    assert office.accounted == short(first, second)


def test_dropped_commits_are_announced_once_with_their_backups(office):
    fork = office.add_fork(method="hardreset")
    for part in ("lexer", "parser"):
        fork.commit(f"Patch the {part}", {part: "ours"})
        office.ship(f"Improve the {part}")
        office.run("sync")
    office.run("sync")

    # A new destination starts with the last arrival.
    assert "**Commits dropped:** `acme`. Syncing took 1 commit " in office.next_entry()
    for part in ("linker", "loader"):
        fork.commit(f"Patch the {part}", {part: "ours"})
        office.run("sync")
    entry = office.next_entry()
    assert "took 2 commits " in entry
    assert entry.count("`refs/mirrorbot/backup/") == 2
    assert office.sync_and_digest() is None
    assert "took 4 commits " in office.run("digest", "--since", "1d").stdout


@pytest.mark.parametrize("keys", [{"method": "replay"}, {"method": "hardreset", "keep": ["ours"]}])
def test_a_sync_that_loses_no_work_raises_no_alarm(office, keys):
    fork = office.add_fork(**keys)
    fork.commit("Add ours", {"ours": "1"})
    office.ship("Improve the lexer")
    office.sync_and_digest()
    office.upstream.commit("Add ours", {"ours": "1"} if keys["method"] == "replay" else {"b": "1"})
    assert "dropped" not in office.sync_and_digest()


def test_pinning_a_fork_to_an_older_commit_withdraws_nothing(office):
    office.add_fork()
    first = office.ship("Teach the parser tuples")
    office.ship("Speed up the linker")
    office.sync_and_digest()

    assert office.sync_and_digest("acme", "--to", first) is None
    assert office.sync_and_digest() is None


@pytest.mark.parametrize("cache_lost", [False, True])
def test_a_rewritten_upstream_is_announced_without_its_whole_history(office, cache_lost):
    office.ship("Teach the parser tuples")
    office.add_mirror("watch")
    base = office.upstream.tip()
    office.ship("Leak a password")
    office.next_entry()

    new = office.ship("Speed up the linker", parents=[base], when=int(time.time()) + 60)
    if cache_lost:
        office.upstream.git("gc", "--quiet", "--prune=now")
        shutil.rmtree(Home.from_environment().caches)
    entry = office.next_entry()

    assert ("History missing" if cache_lost else "Withdrawn") in entry
    assert accounted(entry, "watched") == short(new)
    assert office.next_entry() is None


def test_a_failed_run_between_good_ones_loses_nothing(office):
    fork = office.add_fork()
    office.sync_and_digest()
    first = office.ship("Teach the parser tuples")
    office.run("sync")
    away = fork.path.rename("away")

    entry = office.sync_and_digest(status=1)
    assert entry.index("**Failing:** `acme`") < entry.index("Teach the parser")
    assert office.sync_and_digest(status=1) is None

    away.rename(fork.path)
    second = office.ship("Speed up the linker")
    assert "**Recovered:** `acme`" in office.sync_and_digest()
    assert office.accounted == short(first, second)


def test_a_misspelt_branch_is_forgotten_after_the_next_run(office):
    office.add_fork()
    office.sync_and_digest()
    assert "`acme:mian`" in office.sync_and_digest("acme", "--branch", "mian", status=1)

    assert office.sync_and_digest() is None
    assert "mian" not in office.run("status").stdout


def test_a_name_that_comes_to_mean_another_fork_is_announced_once(office):
    office.add_fork()
    office.sync_and_digest()
    office.config["mirrors"][0]["fork"] = str(office.upstream.clone(office.folder / "new.git"))

    assert "**Another fork:** `acme`" in office.sync_and_digest()
    assert office.sync_and_digest() is None


def test_an_unreadable_upstream_blocks_no_other_and_keeps_its_cursor(office):
    other = office.upstream.clone(office.folder / "other.git")
    office.add_fork("acme")
    office.add_fork("unlucky", other)
    ours = office.ship("Teach the parser tuples")
    theirs = other.commit("Speed up the linker", {"link.py": "1"})
    office.run("sync")
    shutil.rmtree(Home.from_environment().caches)
    away = other.path.rename("away")

    entry = office.next_entry(status=1)
    assert "**Changes not readable:** `unlucky`" in entry
    assert accounted(entry) == short(ours)
    assert office.next_entry(status=1) is None

    away.rename(other.path)
    later = other.commit("Document the scheduler", {"doc.md": "1"})
    assert accounted(office.sync_and_digest()) == short(theirs, later)


def test_watching_needs_only_digest_and_can_be_previewed_on_day_one(office):
    office.add_mirror("watch")
    office.ship("Teach the parser tuples", when=int(time.time()) - 3 * 24 * 3600)

    preview = office.run("digest", "--since", "7d").stdout
    assert "Teach the parser tuples" in preview
    assert "Start the project" not in preview
    assert not (Home.from_environment().state / "mirrorbot.db").exists()

    assert "Found no state" in office.run("digest").stderr
    assert entries() == []
    new = office.ship("Speed up the linker")
    assert accounted(office.next_entry(), "watched") == short(new)

    office.upstream.path.rename("away")
    assert "**Failing:** `watch`" in office.next_entry(status=1)


def test_previews_move_no_cursor(office):
    office.add_fork()
    office.ship("Teach the parser tuples")
    office.run("sync")

    for preview in (["--dry-run"], ["--since", "7d"]):
        assert "Teach the parser tuples" in office.run("digest", *preview).stdout
    assert not Path("digest.md").exists()
    assert "Teach the parser tuples" in office.next_entry()
    assert office.run("digest", "--dry-run").stdout == ""
    assert "Teach the parser tuples" in office.run("digest", "--since", "7d").stdout


def test_each_destination_chooses_its_mirrors_areas_and_template(office):
    Path("brief.j2").write_text("{{ digest.sections[0].changelog.changes[0].title }}!")
    office.add_fork()
    office.config["digests"] = [
        {"markdown": "digest.md", "areas": ["xla"], "template": "brief.j2"},
        {"markdown": "nobody.md", "mirrors": ["other-*"]},
    ]
    compiler = office.ship("[XLA] Fuse *more* loops", "compiler/xla/fuse.cc")
    office.ship("[Docs] Explain the scheduler", "docs/scheduler.md")

    entry = office.sync_and_digest()
    assert entry.strip().startswith(r"Fuse \*more\* loops!")
    assert accounted(entry) == short(compiler)
    assert not Path("nobody.md").exists()

    office.ship("[Docs] Explain the linker", "docs/linker.md")
    office.run("sync")
    said = office.run("digest").stderr
    assert "nothing new in xla; 1 commit arrived in other areas" in said
    assert "match no mirror" in said
    assert len(entries()) == 1


def test_a_post_that_failed_is_not_called_nothing_new(office, slack):
    office.add_fork()
    other = office.upstream.clone(office.folder / "other.git")
    office.add_mirror("watch", upstream=str(other))
    office.config["digests"] = [{"slack_webhook": slack.webhook, "areas": "core"}]
    office.sync_and_digest()
    office.ship("Teach the parser tuples")
    other.commit("Add a button", {"ui/button.py": "1"})
    office.run("sync")
    slack.faults.append("500")
    assert "nothing new" not in office.run("digest", status=1).stderr
