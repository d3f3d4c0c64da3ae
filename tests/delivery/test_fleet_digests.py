"""Digests from stored rows alone, as for forks that an App has found."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support.digests import accounted, entries, short


def test_trouble_alerts_once_and_once_more_on_recovery(recorded):
    assert "**Failing:** `acme`" in recorded.after(recorded.result("failed", branch=None))
    assert recorded.after(recorded.result("failed")) is None
    assert "**Conflict:** `acme`" in recorded.after(recorded.result("conflict"))
    for outcome in ("failed", "waiting", "conflict"):
        assert recorded.after(recorded.result(outcome)) is None

    entry = recorded.after(recorded.result("held", "other"))
    assert "**Held:** `other`" in entry
    assert "**Still in conflict:** `acme`, since " in entry

    assert "**Recovered:** `acme`" in recorded.after(recorded.result("up-to-date"))
    assert recorded.after(recorded.result("up-to-date")) is None
    assert "**Failing:** `acme`" in recorded.after(recorded.result("failed", branch=None))


def test_a_mirror_that_stops_running_goes_stale(recorded):
    assert recorded.after(recorded.result("up-to-date")) is None
    assert recorded.after(days=2.9) is None
    assert "**Stale:** `acme`, last run on " in recorded.after(days=0.2)
    assert recorded.after(days=6) is None
    recorded.store.mirrors.confirm(["acme"], recorded.now)
    assert "**Recovered:** `acme`" in recorded.after()


@pytest.mark.parametrize(
    ("outcome", "alert"), [("proposed", "Proposal waiting"), ("waiting", "Stale")]
)
def test_work_left_undone_alerts_after_stale_after(recorded, outcome, alert):
    assert recorded.after(recorded.result(outcome)) is None
    assert recorded.after(recorded.result(outcome), days=2) is None
    assert f"**{alert}:** `acme`, since " in recorded.after(recorded.result(outcome), days=2)
    assert recorded.after(recorded.result(outcome), days=2) is None


def test_a_branch_that_is_no_longer_synced_is_not_stale(recorded):
    recorded.after(recorded.result("up-to-date", branch="master"))
    assert recorded.after(recorded.result("up-to-date"), days=10) is None


def test_a_skipped_mirror_is_never_stale(recorded):
    recorded.after(recorded.result("skipped"))
    assert recorded.after(days=10) is None


def test_a_mirror_that_is_given_up_has_not_recovered(recorded):
    gone = replace(
        recorded.result("skipped", branch=None), reason="No longer synced: it was deleted."
    )
    recorded.after(recorded.result("failed"))

    entry = recorded.after(gone)
    assert "**No longer synced:** `acme`. Reason: it was deleted." in entry
    assert "Recovered" not in entry
    assert recorded.after(gone) is None
    assert "**Recovered:** `acme`" in recorded.after(recorded.result("up-to-date"))


def test_closing_a_conflicting_proposal_is_neither_recovery_nor_the_end(recorded):
    recorded.after(recorded.result("conflict"))
    assert recorded.after(recorded.result("skipped", before=recorded.office.root)) is None


def test_changes_of_a_stopped_mirror_that_cannot_be_read_fail_no_digest(recorded):
    office, new = recorded.office, recorded.office.ship("Teach the parser tuples")
    moved = recorded.result("synced", merged_before=(office.root,), merged_after=(new,))
    recorded.store.mirrors.record([moved], recorded.now)
    away = office.upstream.path.rename("away")

    entry = recorded.after(recorded.result("skipped", branch=None))
    assert "**No longer synced:**" in entry
    assert "**Changes not readable:**" in entry
    assert "acme" not in recorded.after(recorded.result("failed", "other"))

    away.rename(office.upstream.path)
    assert accounted(recorded.after(recorded.result("up-to-date", merged_after=(new,)))) == short(
        new
    )


def test_hundreds_of_mirrors_make_one_short_digest(recorded):
    office = recorded.office
    points = [office.root, *(office.ship(f"Improve the {part}") for part in ("lexer", "a", "b c"))]
    synced = [
        recorded.result(
            "synced", f"fork-{n}", merged_before=(points[n % 3],), merged_after=(points[3],)
        )
        for n in range(100)
    ]
    outage = [recorded.result("failed", f"down-{n}") for n in range(100)]
    held = [replace(recorded.result("held", f"held-{n}"), reason=f"Rule {n}.") for n in range(100)]

    entry = recorded.after(*synced, *outage, *held[:5])
    assert entry.count("### Merged from") == entry.count("Improve the lexer") == 1
    assert "and 92 more forks" in entry
    assert entry.count("**Failing:**") == 1
    assert accounted(entry) == short(*points[1:])

    entry = recorded.after(*held)
    assert "And 80 more" in entry
    assert entry.count("\n") < 30


def test_digests_at_once_post_nothing_twice(recorded):
    new = recorded.office.ship("Teach the parser tuples")
    moved = recorded.result("synced", merged_before=(recorded.office.root,), merged_after=(new,))
    recorded.store.mirrors.record([moved], recorded.now)

    with ThreadPoolExecutor(4) as pool:
        posted = list(pool.map(lambda _: recorded.digest(), range(4)))

    assert sum(entry is not None for entry in posted) == len(entries()) == 1


def test_a_fork_that_is_found_while_a_digest_is_made_is_followed_from_its_start(
    recorded, monkeypatch
):
    office = recorded.office
    points = [office.root, office.ship("Teach the parser tuples"), office.ship("Speed up linking")]
    first, second = (
        recorded.result("synced", "late", merged_before=(old,), merged_after=(new,))
        for old, new in pairwise(points)
    )

    def found_meanwhile(*_):
        recorded.store.mirrors.record([first], recorded.now + 1)
        recorded.now += 2
        return []

    with monkeypatch.context() as patch:
        patch.setattr("mirrorbot.delivery.digests._look_at_watched", found_meanwhile)
        recorded.after(recorded.result("failed"))

    assert accounted(recorded.after(second)) == short(*points[1:])
