"""Which rule a command takes, when the flags aim it at another branch."""

import json

import pytest

from tests.support.cli import invoke

pytestmark = pytest.mark.thorough


@pytest.fixture
def patched(plain_scene):
    """Both of the fork's branches have a commit of their own, and upstream has moved."""
    plain_scene.fork.repo.git("branch", "other")
    for branch in ("main", "other"):
        plain_scene.fork.commit(f"Patch {branch}", {"ours": branch}, branch=branch)
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    return plain_scene


@pytest.mark.parametrize(
    ("rule", "flags"),
    [
        ({"method": "hardreset", "branch": "main"}, "--branch other"),
        ({"method": "replay", "branch": "main"}, "--branch other"),
        ({"method": "hardreset"}, "--branch other"),
        ({"method": "hardreset", "branches": ["v*"]}, "--branch other --upstream-branch main"),
        ({"method": "hardreset", "branches": ["v*"]}, "--upstream-branch main"),
    ],
)
def test_a_rule_for_one_branch_never_rewrites_another(patched, rule, flags):
    patched.configure(**rule)
    result = patched.sync(*flags.split(), expect="proposed")
    assert result["after"] == result["before"] == patched.fork.tip(result["branch"])
    assert f"--method {rule['method']}" in result["warnings"][0]


@pytest.mark.parametrize(
    ("rule", "flags"),
    [
        ({}, "--branch main"),
        ({"branches": ["m*"]}, "--upstream-branch main"),
        ({"branch": "main"}, "--branch other --method hardreset"),
    ],
)
def test_a_reset_that_is_meant_for_the_branch_happens(patched, rule, flags):
    patched.configure(method="hardreset", **rule)
    result = patched.sync(*flags.split(), expect="synced")
    assert (result["after"], result["warnings"]) == (patched.upstream.tip(), [])


def test_following_rewrites_is_not_lent_to_another_branch(plain_scene):
    scene = plain_scene
    scene.fork.repo.git("branch", "other")
    scene.configure(branch="main", follow_rewrites=True)
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync("--branch", "other", expect="synced")
    scene.upstream.commit("Add a lexer instead", {"lexer.txt": "1"}, parents=[scene.root])
    scene.sync_writing_nothing("--branch", "other", expect="held")


def test_undo_does_not_guess_a_branch_that_the_rule_does_not_sync(patched):
    synced = patched.sync("--method", "merge", expect="synced")["after"]
    patched.configure(branches=["release/*"])
    refused = invoke("undo", patched.fork.name)
    assert (refused.exit_code, patched.fork.tip()) == (2, synced)
    assert "--branch" in refused.stderr
    patched.configure(branches=["*"])
    patched.undo(expect="synced")


def test_a_plain_remote_goes_on_from_the_upstream_branch_of_its_last_sync(patched):
    release = patched.upstream.commit("Cut", {"a": "1"}, branch="release", parents=[patched.root])
    patched.sync("--upstream-branch", "release", expect="proposed")
    assert invoke("sync", patched.fork.name, "--branch", "other").exit_code == 1
    ran = invoke("sync", patched.fork.name, "--method", "merge", "--json")
    (result,) = json.loads(ran.stdout)["results"]
    assert (result["outcome"], result["upstream_commit"]) == ("synced", release)


def test_find_does_not_judge_the_fork_by_an_id_that_upstream_lacks(patched):
    shown = invoke("find", "#578", "--fork", patched.fork.name, "--upstream", patched.upstream.name)
    assert "No change with this id" in shown.stdout
    assert "does not have it" not in shown.stdout
