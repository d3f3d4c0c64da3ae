import time
from dataclasses import replace
from pathlib import Path

import pytest

from mirrorbot.home import Home
from mirrorbot.results import CommitTitle, Outcome, SyncResult
from mirrorbot.store import Store, StoreError, outbox
from mirrorbot.store.records import Cursor, Post
from tests.store.formats.make import CURSOR, KEY, NOW, RESULT, fill


def result(outcome="synced", before="", after="", mirror="acme", branch="main", **fields):
    merged = {"merged_before": tuple(before), "merged_after": tuple(after)}
    return SyncResult(mirror, mirror, Outcome(outcome), "Why.", branch, "up", **merged, **fields)


@pytest.mark.parametrize(
    ("runs", "before_last_arrival", "merged", "proposed"),
    [
        ([result("synced", "a", "b"), result("up-to-date", "b", "b")], "a", "b", ""),
        ([result("synced", "a", "b"), result("failed", branch=None)], "a", "b", ""),
        ([result("proposed", "a", "a", upstream_commit="b"), result("failed")], "a", "a", "b"),
        (
            [result("proposed", "a", "a", upstream_commit="b"), result("up-to-date", "b", "b")],
            "a",
            "b",
            "",
        ),
        ([result("held", "a", "a", upstream_commit="b")], "a", "a", ""),
        ([result("waiting", "a", "a", upstream_commit="b", pull_request=1)], "a", "a", "b"),
        ([result("synced", "", "b")], "b", "b", ""),
    ],
)
def test_position(store, runs, before_last_arrival, merged, proposed):
    for at, run in enumerate(runs):
        store.mirrors.record([run], at)
    [state] = store.mirrors.states()
    assert state.result == runs[-1]
    assert state.position.before_last_arrival == tuple(before_last_arrival)
    assert (state.position.merged, state.position.proposed) == (tuple(merged), tuple(proposed))


def test_a_run_that_lost_a_race_does_not_move_the_branch_back(store):
    store.mirrors.record([result("synced", "b", "c")], 101)
    store.mirrors.record([result("synced", "a", "b")], 100)
    assert store.mirrors.states()[0].position.merged == ("c",)


def test_runs_page_back_and_tell_what_was_merged_when(store):
    for at, run in enumerate(
        [result("synced", "a", "b"), result("failed"), result("synced", "b", "c")]
    ):
        store.mirrors.record([run], at)
    [state], [newest] = store.mirrors.states(), store.mirrors.runs("acme", 1)
    assert [run.at for run in store.mirrors.runs("acme", before=newest.id)] == [1, 0]
    assert [store.mirrors.merged_at(state, at) for at in (-1, 1, 2)] == [(), ("b",), ("c",)]


def test_a_fleet_is_recorded_in_bulk_and_confirmed_without_new_runs(store):
    names = [f"acme/{number}" for number in range(1200)]
    store.mirrors.record([result(mirror=name) for name in names], 1, dict.fromkeys(names, "same"))
    store.mirrors.record([result("failed", mirror=names[0])], 2)
    store.mirrors.confirm(names, 3)

    assert store.mirrors.fingerprints() == dict.fromkeys(names[1:], "same")
    failed, *others = store.mirrors.states(names)
    assert (failed.checked_at, failed.succeeded_at) == (3, 1)
    assert [(state.checked_at, state.succeeded_at) for state in others] == [(3, 3)] * 1199
    assert len(store.mirrors.runs(names[1])) == 1


def test_odd_text_is_kept_and_secrets_are_not(store):
    odd = replace(RESULT, branch="caf\udce9", reason="\0'; -- https://me:hunter22@host/ \udce9")
    store.mirrors.record([odd], NOW)
    [state] = store.mirrors.states()
    assert state.result == replace(odd, reason="\0'; -- https://me:***@host/ \udce9")


def test_a_cursor_moves_with_its_post_and_only_from_where_it_was_read(store):
    first, second = store.cursors.read("log"), store.cursors.read("log")
    post = Post("log", "key", "markdown", [], NOW)

    with pytest.raises(StoreError):
        store.cursors.move(first, {KEY: CURSOR}, replace(post, key=None), NOW)
    assert store.cursors.read("log") == first

    assert store.cursors.move(first, {KEY: CURSOR}, post, NOW)
    assert not store.cursors.move(second, {KEY: Cursor()}, post, NOW)
    assert store.cursors.read("log").cursors == {KEY: CURSOR}
    assert len(store.outbox.pending()) == 1


def test_another_machine_takes_a_post_only_when_its_lease_has_run_out(store, monkeypatch):
    fill(store)
    elsewhere = Store(store.database, Home.at(Path("elsewhere"))).outbox
    [unclaimed] = store.outbox.pending()
    with store.outbox.sender() as slow, elsewhere.sender() as other:
        held = store.outbox.claim(unclaimed, slow)
        assert not elsewhere.claim(unclaimed, other)
        assert not elsewhere.claim(held, other)

        later = time.time() + outbox.LEASE_SECONDS
        monkeypatch.setattr(time, "time", lambda: later)
        assert elsewhere.claim(held, other)
        assert store.outbox.note_part_sent(held, None) is None


def test_a_backup_is_remembered_for_longer_than_its_run(store):
    store.mirrors.record(
        [result(backup_ref="refs/mirrorbot/backup/main"), result(mirror="copy")], 1
    )
    store.mirrors.record([result()], 2)
    store.upkeep.prune_runs(3)
    assert [store.upkeep.backed_up_before(moment) for moment in (1, 2)] == [set(), {"acme"}]


def test_only_silent_mirrors_that_nobody_lists_are_forgotten(store):
    fill(store)
    store.mirrors.record([result(mirror="listed")], NOW)
    store.mirrors.record([result(mirror="busy")], NOW + 10)

    assert store.upkeep.forget_mirrors(NOW + 1, {"listed"}) == ["acme/engine"]
    assert [state.mirror for state in store.mirrors.states()] == ["busy", "listed"]
    assert store.cursors.read("log").cursors == store.mirrors.fingerprints() == {}
    assert len(store.outbox.pending()) == 1


def test_a_sync_is_kept_though_a_faster_clock_has_just_confirmed_the_mirror(store):
    store.mirrors.record([result("up-to-date", "a", "a")], 1)
    store.mirrors.confirm(["acme"], 105)
    store.mirrors.record([result("synced", "a", "b")], 100)
    [state] = store.mirrors.states()
    assert (state.position.merged, state.checked_at) == (("b",), 105)


def test_a_run_that_lost_a_race_keeps_its_dropped_commits_and_leaves_no_fingerprint(store):
    dropped = {"dropped": (CommitTitle("own", "Our patch"),), "backup_ref": "backup"}
    store.mirrors.record([result("up-to-date", "b", "b")], 101)
    store.mirrors.record([result("synced", "a", "b", upstream_branch="main", **dropped)], 100)
    store.mirrors.record([result("conflict", "b", "b")], 99, {"acme": "of the conflict"})
    [state] = store.mirrors.states()
    assert (state.result.outcome, state.position.dropped) == ("up-to-date", 1)
    assert store.upkeep.backed_up_before(200) == {"acme"}
    assert store.mirrors.fingerprints() == {}
