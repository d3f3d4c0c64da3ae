"""Only a commit that was checked may land."""

import time

import pytest

from tests.support.scene import PROPOSAL

MERGE = ("--method", "merge")


def behind(scene):
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    return scene.upstream.commit("Add a parser", {"parser.txt": "1"})


def test_checks_hold_the_proposal_until_they_pass(forge_scene):
    scene = forge_scene
    behind(scene)
    scene.fork.protect("main", checks=["build"])
    assert scene.sync(*MERGE, expect="waiting")["waiting_for"] == ["build"]
    head = scene.fork.tip(PROPOSAL)
    scene.fork.set_status(head, "build", "pending")
    scene.sync_writing_nothing(*MERGE, expect="waiting")
    assert "Waiting for checks: build" in scene.fork.pulls()[0].body
    scene.fork.set_status(head, "build", "failure")
    scene.sync_writing_nothing(*MERGE, "--dry-run", expect="held")
    assert scene.sync(*MERGE, expect="held")["cause"] == "checks-failed"
    assert "Checks are failing: build" in scene.fork.pulls()[0].body
    scene.sync_writing_nothing(*MERGE, expect="held")
    scene.fork.set_status(head, "build", "success")
    assert scene.sync(*MERGE, expect="synced")["after"] == head
    assert scene.fork.pulls()[0].state == "merged"


def test_checks_that_never_start_are_awaited_for_the_grace_period(github_scene, monkeypatch):
    scene = github_scene
    behind(scene)
    scene.fork.set_status(scene.fork.tip(), "build", "success")
    result = scene.sync(*MERGE, expect="waiting")
    assert result["retry_at"] == pytest.approx(time.time() + 600, abs=120)
    scene.wipe_disk()
    scene.sync_writing_nothing(*MERGE, expect="waiting")
    monkeypatch.setattr(time, "time", lambda: result["retry_at"] + 1)
    assert "unchecked" in scene.sync(*MERGE, expect="synced")["warnings"][0]


def test_a_required_check_that_never_starts_needs_a_person(github_scene):
    behind(github_scene)
    github_scene.fork.protect("main", checks=["build"])
    github_scene.configure(check_grace="0s")
    assert "build" in github_scene.sync(*MERGE, expect="held")["reason"]


def test_merge_unstable_overlooks_only_optional_checks(github_scene):
    behind(github_scene)
    github_scene.configure(merge_unstable=True)
    github_scene.fork.protect("main", checks=["build"])
    head = github_scene.sync(*MERGE, expect="waiting")["proposal_commit"]
    github_scene.fork.set_status(head, "lint", "failure")
    github_scene.fork.set_status(head, "build", "failure")
    assert "lint" not in github_scene.sync(*MERGE, expect="held")["reason"]
    github_scene.fork.set_status(head, "build", "success")
    github_scene.sync(*MERGE, expect="synced")


def test_a_required_review_is_named(forge_scene):
    behind(forge_scene)
    forge_scene.fork.protect("main", reviews=1)
    result = forge_scene.sync(*MERGE, expect="held")
    assert "review" in result["reason"]
    forge_scene.fork.review_pull(result["pull_request"])
    forge_scene.sync(*MERGE, expect="synced")


def test_a_merge_queue_means_waiting(github_scene):
    behind(github_scene)
    github_scene.fork.protect("main", ruleset=True, queue="MERGE")
    assert "queue" in github_scene.sync(*MERGE, expect="waiting")["reason"]
    github_scene.sync_writing_nothing(*MERGE, expect="waiting")


def test_protection_holds_a_reset_and_leaves_the_proposal(scene):
    head = behind(scene)
    before = scene.fork.tip()
    scene.fork.protect("main")
    result = scene.sync("--method", "hardreset", expect="held")
    assert "protect" in result["reason"]
    assert (scene.fork.tip(), scene.fork.tip(PROPOSAL), result["dropped"]) == (before, head, [])
