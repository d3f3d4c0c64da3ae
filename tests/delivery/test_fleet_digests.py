"""Digests from stored rows alone, as for forks that an App has found."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest

from mirrorbot.cli.options import new_context, read_config
from mirrorbot.delivery.branches import known_mirrors
from mirrorbot.delivery.digests import run_digests
from mirrorbot.results import Outcome, SyncResult
from tests.support.digests import accounted, entries, open_store, short

DAY = 24 * 3600


class Scene:
    def __init__(self, office, store):
        office.write_config()
        self.office, self.store, self.now = office, store, time.time()

    def result(self, outcome, mirror="acme", **fields):
        upstream = str(self.office.upstream)
        fields = {"branch": "main", "upstream_branch": "main", "upstream": upstream} | fields
        return SyncResult(mirror, upstream, Outcome(outcome), f"It is {outcome}.", **fields)

    def digest(self):
        context = new_context(read_config(None))
        context.clock = lambda: self.now
        mirrors = known_mirrors(context.config, self.store.mirrors.states())
        [run] = run_digests(context.config.digests, mirrors, context, store=self.store)
        assert not run.problems
        return entries()[0] if run.posted else None

    def after(self, *results, days=0.1):
        self.now += days * DAY
        self.store.mirrors.record(results, self.now)
        return self.digest()


@pytest.fixture
def scene(office):
    with open_store() as store:
        yield Scene(office, store)


def test_trouble_alerts_once_and_once_more_on_recovery(scene):
    assert "**Failing:** `acme`" in scene.after(scene.result("failed", branch=None))
    assert scene.after(scene.result("failed")) is None
    assert "**Conflict:** `acme`" in scene.after(scene.result("conflict"))
    for outcome in ("failed", "waiting", "conflict"):
        assert scene.after(scene.result(outcome)) is None

    entry = scene.after(scene.result("held", "other"))
    assert "**Held:** `other`" in entry
    assert "As before, conflict: `acme`." in entry

    assert "**Recovered:** `acme`" in scene.after(scene.result("up-to-date"))
    assert scene.after(scene.result("up-to-date")) is None
    assert "**Failing:** `acme`" in scene.after(scene.result("failed", branch=None))


def test_a_mirror_that_stops_running_goes_stale(scene):
    assert scene.after(scene.result("up-to-date")) is None
    assert scene.after(days=2.9) is None
    assert "**Stale:** `acme`, last run on " in scene.after(days=0.2)
    assert scene.after(days=10) is None
    scene.store.mirrors.confirm(["acme"], scene.now)
    assert "**Recovered:** `acme`" in scene.after()


@pytest.mark.parametrize(
    ("outcome", "alert"), [("proposed", "Proposal waiting"), ("waiting", "Stale")]
)
def test_work_left_undone_alerts_after_stale_after(scene, outcome, alert):
    assert scene.after(scene.result(outcome)) is None
    assert scene.after(scene.result(outcome), days=2) is None
    assert f"**{alert}:** `acme`, since " in scene.after(scene.result(outcome), days=2)
    assert scene.after(scene.result(outcome), days=2) is None


def test_a_branch_that_is_no_longer_synced_is_not_stale(scene):
    scene.after(scene.result("up-to-date", branch="master"))
    assert scene.after(scene.result("up-to-date"), days=10) is None


def test_a_skipped_mirror_is_never_stale(scene):
    scene.after(scene.result("skipped"))
    assert scene.after(days=10) is None


def test_a_mirror_that_is_given_up_has_not_recovered(scene):
    gone = replace(scene.result("skipped", branch=None), reason="No longer synced: it was deleted.")
    scene.after(scene.result("failed"))

    entry = scene.after(gone)
    assert "**No longer synced:** `acme`. Reason: it was deleted." in entry
    assert "Recovered" not in entry
    assert scene.after(gone) is None
    assert "**Recovered:** `acme`" in scene.after(scene.result("up-to-date"))


def test_closing_a_conflicting_proposal_is_neither_recovery_nor_the_end(scene):
    scene.after(scene.result("conflict"))
    assert scene.after(scene.result("skipped", before=scene.office.root)) is None


def test_changes_of_a_stopped_mirror_that_cannot_be_read_fail_no_digest(scene):
    office, new = scene.office, scene.office.ship("Teach the parser tuples")
    moved = scene.result("synced", merged_before=(office.root,), merged_after=(new,))
    scene.store.mirrors.record([moved], scene.now)
    away = office.upstream.path.rename("away")

    entry = scene.after(scene.result("skipped", branch=None))
    assert "**No longer synced:**" in entry
    assert "**Changes not readable:**" in entry
    assert "acme" not in scene.after(scene.result("failed", "other"))

    away.rename(office.upstream.path)
    assert accounted(scene.after(scene.result("up-to-date", merged_after=(new,)))) == short(new)


def test_hundreds_of_mirrors_make_one_short_digest(scene):
    office = scene.office
    points = [office.root, *(office.ship(f"Improve the {part}") for part in ("lexer", "a", "b c"))]
    synced = [
        scene.result(
            "synced", f"fork-{n}", merged_before=(points[n % 3],), merged_after=(points[3],)
        )
        for n in range(100)
    ]
    outage = [scene.result("failed", f"down-{n}") for n in range(100)]
    held = [replace(scene.result("held", f"held-{n}"), reason=f"Rule {n}.") for n in range(100)]

    entry = scene.after(*synced, *outage, *held[:5])
    assert entry.count("### Merged from") == entry.count("Improve the lexer") == 1
    assert "and 92 more forks" in entry
    assert entry.count("**Failing:**") == 1
    assert accounted(entry) == short(*points[1:])

    entry = scene.after(*held)
    assert "And 80 more" in entry
    assert entry.count("\n") < 30


def test_digests_at_once_post_nothing_twice(scene):
    new = scene.office.ship("Teach the parser tuples")
    moved = scene.result("synced", merged_before=(scene.office.root,), merged_after=(new,))
    scene.store.mirrors.record([moved], scene.now)

    with ThreadPoolExecutor(4) as pool:
        posted = list(pool.map(lambda _: scene.digest(), range(4)))

    assert sum(entry is not None for entry in posted) == len(entries()) == 1


def test_a_fork_that_is_found_while_a_digest_is_made_is_followed_from_its_start(scene, monkeypatch):
    office = scene.office
    points = [office.root, office.ship("Teach the parser tuples"), office.ship("Speed up linking")]
    first, second = (
        scene.result("synced", "late", merged_before=(old,), merged_after=(new,))
        for old, new in pairwise(points)
    )

    def found_meanwhile(*_):
        scene.store.mirrors.record([first], scene.now + 1)
        scene.now += 2
        return []

    with monkeypatch.context() as patch:
        patch.setattr("mirrorbot.delivery.digests._look_at_watched", found_meanwhile)
        scene.after(scene.result("failed"))

    assert accounted(scene.after(second)) == short(*points[1:])
