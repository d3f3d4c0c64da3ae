"""Readiness and landing under what only GitHub has: check runs, rulesets, queues and lag."""

import pytest

from mirrorbot.errors import NeedsPerson, TryLater
from mirrorbot.forges.protocol import Readiness
from tests.fakes.github.merging import merge
from tests.forges.scene import HEAD, WORKFLOW, Scene


@pytest.fixture
def scene(on_github):
    on_github.open()
    return on_github


def test_reads_every_page_of_check_runs_and_statuses(scene):
    state = scene.fork.state
    state.check_runs[scene.commit] = [(f"run {n}", "success") for n in range(100)]
    state.check_runs[scene.commit] += [("run 0", "timed_out"), ("slow", "queued"), ("x", "skipped")]
    state.statuses[scene.commit] = {f"status {n}": "success" for n in range(100)} | {"z": "error"}
    readiness = scene.readiness()
    assert (readiness.pending, readiness.failing) == (("slow",), ("run 0", "z"))
    assert (len(readiness.passed), readiness.awaiting, readiness.blockers) == (200, (), ())


def test_a_cancelled_run_fails_only_if_none_took_its_place(scene):
    cancelled = [(name, "cancelled") for name in ("lint", "build", "docs")]
    scene.fork.state.check_runs[scene.commit] = [
        *cancelled,
        ("lint", "success"),
        ("build", "queued"),
    ]
    readiness = scene.readiness()
    assert (readiness.passed, readiness.pending) == (("lint",), ("build",))
    assert readiness.failing == ("docs",)


@pytest.mark.parametrize(
    ("state", "failing", "blockers"),
    [
        ("clean", (), ()),
        ("unstable", ("lint",), ()),
        ("blocked", (), ("a rerun of the cancelled lint",)),
    ],
)
def test_a_replaced_run_is_named_if_github_still_counts_it(
    scene, monkeypatch, state, failing, blockers
):
    scene.fork.protect(checks=["lint"])
    scene.fork.state.check_runs[scene.commit] = [("lint", "cancelled"), ("lint", "success")]
    monkeypatch.setattr("tests.fakes.github.shapes.mergeable_state", lambda *_: state)
    readiness = scene.readiness()
    assert (readiness.failing, readiness.blockers) == (failing, blockers)


def test_names_what_a_ruleset_requires(scene):
    scene.fork.protect(checks=["build"], reviews=2, ruleset=True)
    assert scene.readiness() == Readiness(
        required=("build",), expects_checks=True, blockers=("2 approving reviews",)
    )


@pytest.mark.parametrize("association", ["NONE", "CONTRIBUTOR", "FIRST_TIMER"])
def test_a_review_counts_by_access_and_not_by_how_its_author_appears(scene, association):
    state = scene.fork.state
    state.associations = dict.fromkeys(["passer-by", "maintainer"], association)
    state.pulls[0].reviews.append(("passer-by", "CHANGES_REQUESTED"))
    assert scene.readiness() == Readiness()
    state.pulls[0].reviews.append(("maintainer", "CHANGES_REQUESTED"))
    assert scene.readiness().blockers == ("the changes requested by maintainer",)


def test_an_objection_stands_if_its_authors_access_is_hidden(scene, fake):
    scene.fork.state.pulls[0].reviews.append(("unknown", "CHANGES_REQUESTED"))
    fake.inject("fail", match="/permission", status=403, message="Resource not accessible")
    assert scene.readiness().blockers == ("the changes requested by unknown",)


@pytest.mark.parametrize(
    ("suite", "pending"),
    [
        (("github-actions", "in_progress"), ("a workflow with jobs still to start",)),
        (("github-actions", "success"), ()),
        (("idle-app", "queued"), ()),
    ],
)
def test_green_check_runs_are_not_enough_while_a_workflow_goes_on(scene, suite, pending):
    scene.fork.state.check_runs[scene.commit] = [("lint", "success")]
    scene.fork.state.check_suites[scene.commit] = [suite]
    readiness = scene.readiness(has_workflows=True)
    assert (readiness.passed, readiness.pending) == (("lint",), pending)


@pytest.mark.parametrize(
    ("change", "expected"),
    [({}, True), ({"workflow_state": "disabled_fork"}, False), ({"actions_enabled": False}, False)],
)
def test_workflows_promise_checks_unless_they_are_disabled(github, source, change, expected):
    source.commit("Add CI", WORKFLOW)
    scene = Scene(github, source)
    scene.open()
    github.fake.tokens[github.fake.token].permissions["administration"] = "read"
    vars(scene.fork.state).update(change)
    assert scene.readiness(has_workflows=True).expects_checks == expected


@pytest.mark.parametrize("status", [403, 404])
def test_does_without_optional_endpoints(scene, fake, status):
    fake.inject("fail", match="/rules/|/actions/|/branches/|/reviews", status=status, times=99)
    assert scene.readiness(has_workflows=True) == Readiness(expects_checks=True)


def test_checks_that_the_token_may_not_read_are_not_green(scene, fake):
    state = scene.fork.state
    state.private = True
    scene.use_token(fake.add_token(without=["checks"]))
    state.check_runs[scene.commit] = [("build", "failure")]
    assert "does not show" in scene.readiness().pending[0]
    state.pulls[0].computing = 99
    assert scene.readiness().awaiting

    state.pulls[0].computing = 0
    state.check_runs[scene.commit] = [("build", "success")]
    scene.fork.protect(checks=["build"])
    assert scene.readiness() == Readiness(("build",), required=("build",), expects_checks=True)


def test_a_lagging_pull_request_lends_no_verdict_to_the_new_commit(scene):
    scene.fork.set_status(scene.commit, "build", "failure")
    scene.fork.state.pulls[0].lagging = True
    scene.commit = scene.advance()
    assert scene.readiness() == Readiness()
    with pytest.raises(TryLater):
        scene.land()
    assert scene.land("fast-forward") == scene.commit


def test_a_person_who_merges_first_is_no_failure(scene, fake):
    fake.inject(lambda: scene.fork.merge_pull(1), match="PUT")
    assert scene.land() == scene.fork.tip()


def test_closing_loses_gracefully_to_a_merge(scene, fake):
    fake.inject(lambda: scene.fork.push(scene.fork.repo, HEAD), match="PATCH")
    scene.forge.close_pull_request(1)
    assert scene.fork.pulls()[0].state == "merged"


def test_a_forbidden_method_needs_a_person(scene):
    scene.fork.protect(linear=True, ruleset=True)
    with pytest.raises(NeedsPerson, match=r"Merge commits are not allowed.*another method"):
        scene.land()


def test_joins_the_merge_queue_and_then_waits_for_it(scene):
    scene.fork.protect(queue="MERGE", ruleset=True)
    assert scene.readiness() == Readiness(has_merge_queue=True)
    with pytest.raises(TryLater, match="merge queue"):
        scene.land()
    assert scene.readiness().awaiting == ("the merge queue",)
    merge(scene.fork.state, scene.fork.state.pulls[0])
    assert scene.listed()[0].state == "merged"


@pytest.mark.parametrize(
    ("queue", "ruleset", "style"),
    [("SQUASH", True, "merge"), ("MERGE", False, "merge"), ("MERGE", True, "fast-forward")],
)
def test_stays_out_of_a_queue_that_may_land_another_way(scene, queue, ruleset, style):
    scene.fork.protect(queue=queue, ruleset=ruleset)
    with pytest.raises(NeedsPerson, match="merge queue"):
        scene.land(style)
    assert not scene.fork.state.pulls[0].queued


def test_finds_an_old_pull_request_that_was_reopened(scene):
    for number in range(1, 12):
        scene.fork.close_pull(number)
        scene.open()
    scene.fork.close_pull(12)
    scene.fork.edit_pull(1, state="open")
    assert [pull.number for pull in scene.listed()] == [1, 12, 11, 10, 9, 8]


def test_ignores_a_branch_of_the_same_name_in_a_sibling_fork(scene, fake):
    scene.fork.state.pulls[0].source = fake.fork(scene.fork.state, "acme/sibling")
    assert scene.listed() == []


def test_locks_asks_teams_and_keeps_the_labels_that_fit(scene):
    warnings = scene.forge.decorate(1, labels=["x" * 51, "ok"], reviewers=["acme/core"], lock=True)
    assert ["name is too long" in warning for warning in warnings] == [True]
    [pull] = scene.fork.pulls()
    assert (pull.labels, pull.locked, pull.reviewers) == (["ok"], True, ["acme/core"])


def test_joins_the_queue_of_an_enterprise_server(scene, fake):
    fake.has_merge_async = False
    scene.fork.protect(queue="MERGE", ruleset=True)
    for _ in range(2):
        with pytest.raises(TryLater, match="is in the merge queue"):
            scene.land()
        assert scene.fork.state.pulls[0].queued


def test_a_listing_after_a_fast_forward_waits_for_github_to_notice(scene, fake):
    pull = scene.fork.state.pulls[0]
    pull.lagging = True
    scene.land("fast-forward")
    fake.inject(lambda: setattr(pull, "lagging", False), match="GET .*/pulls", nth=3)
    assert [each.state for each in scene.listed()] == ["merged"]
