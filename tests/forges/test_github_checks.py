"""Reruns, and workflows that have no check run to show."""

import pytest

from tests.fakes.github.state import CheckRun, CheckSuite

ACTIONS = "github-actions"
HOUR = 3600


@pytest.fixture
def read(on_github):
    on_github.open()

    def with_results(runs, suites=()):
        on_github.fork.state.check_runs[on_github.commit] = runs
        on_github.fork.state.check_suites[on_github.commit] = suites
        return on_github.readiness(has_workflows=True)

    return with_results


@pytest.mark.parametrize(
    ("results", "field"),
    [
        (["failure", "success"], "passed"),
        (["timed_out", "failure", "success"], "passed"),
        (["failure", "in_progress"], "pending"),
        (["success", "failure"], "failing"),
        (["failure", "skipped"], "failing"),
    ],
)
def test_a_rerun_replaces_the_run_before_it(read, results, field):
    assert getattr(read([("test", result) for result in results]), field) == ("test",)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("second", "failing"),
    [
        (CheckSuite(ACTIONS, "success"), ()),
        (CheckSuite(ACTIONS, "success", workflow="other.yml"), ("test",)),
        (CheckSuite(ACTIONS, "success", event="push"), ("test",)),
        (CheckSuite("other-ci", "success"), ("test",)),
    ],
)
def test_another_workflows_job_of_the_same_name_is_no_rerun(read, second, failing):
    runs = [CheckRun("test", "failure", 1), CheckRun("test", "success", 2)]
    assert read(runs, [CheckSuite(ACTIONS, "failure"), second]).failing == failing


@pytest.mark.parametrize(("minutes", "failing"), [((6, 9), ()), ((2, 9), ("test",))])
def test_without_sight_of_workflows_a_rerun_is_what_started_afterwards(
    read, fake, minutes, failing
):
    fake.inject("fail", match="/actions/runs", status=403, message="Resource not accessible")
    assert (
        read([("test", "failure", 1, (1, 5)), ("test", "success", 2, minutes)]).failing == failing
    )


def test_skipped_and_neutral_checks_pass_but_are_named(read):
    found = read([("a", "skipped"), ("b", "neutral"), ("c", "success"), ("c", "skipped")])
    assert (found.passed, found.skipped) == (("a", "b", "c"), ("a", "b"))


@pytest.mark.parametrize(
    ("result", "age", "waits"),
    [("queued", 0, True), ("queued", HOUR, False), ("pending", HOUR, True)],
)
def test_a_suite_that_stays_queued_and_empty_is_given_up(read, result, age, waits):
    suites = [CheckSuite(ACTIONS, "success"), CheckSuite(ACTIONS, result, age)]
    assert bool(read([("lint", "success")], suites).pending) == waits


@pytest.mark.parametrize("conclusion", ["failure", "startup_failure"])
def test_an_invalid_workflow_fails_beside_a_green_check(read, conclusion):
    suites = [CheckSuite(ACTIONS, "success"), CheckSuite(ACTIONS, conclusion, workflow="bad.yml")]
    found = read([("lint", "success")], suites)
    assert found.failing == (".github/workflows/bad.yml, which could not start",)


def test_workflows_that_wait_for_approval_need_a_person(read):
    found = read([], [CheckSuite(ACTIONS, "action_required")])
    assert found.blockers == ("someone to approve its workflow runs",)
