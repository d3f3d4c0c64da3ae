"""The search for the first upstream commit that breaks the fork."""

import math

import pytest

from tests.support.scene import PROPOSAL, edited

pytestmark = pytest.mark.thorough

VERIFY = {"verify": "! grep -r broken state", "sandbox": "off"}


def history(scene, count=8, bad=5, **settings):
    """Upstream's commits, of which number `bad` breaks the fork."""
    scene.configure(**{"method": "merge", "bisect": True} | settings)
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours"), "state/ours": "fine"})
    return [
        scene.upstream.commit(
            f"Step {n} (#{n + 100})", {f"state/{n}": "broken" if n == bad else "fine"}
        )
        for n in range(count)
    ]


def run_ci(scene, commit=None):
    """Report on the proposal, as the fork's CI would."""
    repo = scene.fork.repo
    commit = commit or scene.fork.tip(PROPOSAL)
    is_broken = any(repo.read(path, commit) == "broken" for path in repo.files(commit))
    scene.fork.set_status(commit, "build", "failure" if is_broken else "success")


def search(scene, most):
    """Sync from a fresh disk, with CI in between, until there is nothing to wait for."""
    for _ in range(most):
        scene.wipe_disk()
        (result,) = scene.run("sync")
        if result["outcome"] != "waiting":
            return result
        assert [pull.state for pull in scene.fork.pulls()].count("open") == 1
        run_ci(scene)
    raise AssertionError(f"still waiting after {most} passes: {result['reason']}")


def passes_for(count):
    return int(math.log2(count)) + 4


def test_statuses_find_the_commit_and_what_passes_lands(forge_scene):
    scene = forge_scene
    commits = history(scene)
    scene.fork.protect("main", checks=["build"], strict=True)
    result = search(scene, passes_for(8))
    assert (result["outcome"], result["first_bad_commit"]) == ("held", commits[5])
    assert result["merged_after"] == [commits[4]]
    assert all(word in result["reason"] for word in ("Step 5", "105", "build"))
    (pull,) = (pull for pull in scene.fork.pulls() if pull.state == "open")
    assert commits[5][:10] in pull.body
    scene.sync_writing_nothing(expect="held")

    scene.upstream.commit("Roll it back", {"state/5": None})
    assert scene.sync(expect="held")["first_bad_commit"] == commits[5]
    run_ci(scene)
    assert scene.sync(expect="synced")["first_bad_commit"] is None


@pytest.mark.parametrize("settings", [{"to": "main"}, {"method": "auto"}])
def test_a_search_may_land_nothing(github_scene, settings):
    scene = github_scene
    commits, tip = history(scene, bad=2, **settings), scene.fork.tip()
    scene.fork.protect("main", checks=["build"])
    scene.run("sync")
    run_ci(scene)
    result = search(scene, passes_for(8) - 1)
    assert (result["first_bad_commit"], scene.fork.tip()) == (commits[2], tip)
    scene.sync_writing_nothing(expect="held")


def test_a_flaky_failure_blames_nobody(github_scene):
    scene = github_scene
    history(scene, count=2, bad=None)
    scene.fork.protect("main", checks=["build"])
    scene.fork.set_status(scene.sync(expect="waiting")["proposal_commit"], "build", "failure")
    result = search(scene, passes_for(2))
    assert (result["outcome"], result["first_bad_commit"], result["behind"]) == ("synced", None, 0)


def test_a_fork_that_fails_by_itself_blames_nobody(github_scene):
    scene = github_scene
    history(scene)
    run_ci(scene, scene.fork.commit("Break it", {"state/ours": "broken"}))
    result = search(scene, 2)
    assert (result["cause"], result["first_bad_commit"]) == ("fork-fails-too", None)


def test_a_persons_push_ends_the_search(github_scene):
    scene = github_scene
    history(scene)
    scene.fork.protect("main", checks=["build"])
    scene.sync(expect="waiting")
    run_ci(scene)
    assert scene.sync(expect="waiting")["cause"] == "bisecting"
    fix = scene.fork.commit("Let me see", {"state/mine": "broken"}, branch=PROPOSAL)
    run_ci(scene)
    result = scene.sync(expect="held")
    assert (result["cause"], result["proposal_commit"]) == ("checks-failed", fix)


def test_a_probe_that_someone_closed_stays_closed(github_scene):
    scene = github_scene
    history(scene)
    scene.fork.protect("main", checks=["build"])
    for _ in range(2):
        scene.sync(expect="waiting")
        run_ci(scene)
    scene.fork.close_pull(1)
    scene.sync_writing_nothing(expect="skipped")


@pytest.mark.parametrize("method", ["merge", "squash", "replay"])
def test_with_verify_one_sync_finishes_the_search(plain_scene, method):
    scene = plain_scene
    commits = history(scene, method=method, **VERIFY)
    result = scene.sync(expect="held")
    assert (result["first_bad_commit"], result["merged_after"]) == (commits[5], [commits[4]])
    assert "state/5:broken" in result["output"]
    assert {"state/4", "state/5"} & scene.fork.repo.files() == {"state/4"}
    scene.wipe_disk()
    assert scene.sync_writing_nothing(expect="held")["first_bad_commit"] == commits[5]


def test_verify_finishes_the_search_without_waiting_for_the_forges_checks(github_scene):
    scene = github_scene
    commits = history(scene, **VERIFY)
    scene.fork.protect("main", checks=["build"])
    result = scene.sync(expect="held")
    assert (result["first_bad_commit"], result["upstream_commit"]) == (commits[5], commits[4])
    scene.upstream.commit("Go on", {"state/8": "fine"})
    assert scene.sync(expect="held")["upstream_commit"] == commits[4]
    run_ci(scene)
    result = scene.sync(expect="held")
    assert (result["first_bad_commit"], result["merged_after"]) == (commits[5], [commits[4]])


def test_the_tip_is_tried_again_once_the_fork_is_mended(plain_scene):
    scene = plain_scene
    verify = "test -e state/mended || ! grep -r broken state"
    commits = history(scene, count=3, bad=1, **VERIFY | {"method": "auto", "verify": verify})
    result = scene.sync(expect="held")
    assert (result["first_bad_commit"], result["upstream_commit"]) == (commits[1], commits[0])
    scene.fork.commit("Mend it", {"state/mended": "1"})
    assert scene.sync(expect="proposed")["upstream_commit"] == commits[2]


def test_the_search_starts_again_if_the_tip_fails_after_a_rollback(plain_scene):
    scene = plain_scene
    commits = history(scene, count=2, bad=1, **VERIFY)
    assert scene.sync(expect="held")["first_bad_commit"] == commits[1]
    rollback = scene.upstream.commit("Think better of it", {"state/1": None})
    culprit = scene.upstream.commit("Break it anew", {"state/new": "so very broken, in a new way"})
    result = scene.sync(expect="held")
    assert (result["first_bad_commit"], result["merged_after"]) == (culprit, [rollback])


def test_a_flaky_verify_is_searched_for_once(plain_scene, tmp_path):
    scene, fails_once = plain_scene, f"! mkdir {tmp_path}/has-run"
    commits = history(scene, count=2, bad=None, **VERIFY | {"method": "auto", "verify": fails_once})
    result = scene.sync(expect="proposed")
    assert (result["upstream_commit"], result["first_bad_commit"]) == (commits[1], None)
    scene.sync_writing_nothing(expect="proposed")


def test_a_commit_that_was_rolled_back_is_not_blamed_for_a_later_one(plain_scene):
    scene = plain_scene
    history(scene, count=5, bad=1, **VERIFY)
    scene.upstream.commit("Think better of it", {"state/1": None})
    culprit = scene.upstream.commit(
        "Break it anew", {"state/new": "so very broken, in another way"}
    )
    assert scene.sync(expect="held")["first_bad_commit"] == culprit


@pytest.mark.parametrize("is_certain", [True, False])
def test_commits_that_conflict_are_stepped_round(plain_scene, is_certain):
    scene = plain_scene
    history(scene, count=1, bad=None, **VERIFY)
    scene.upstream.commit("Clash", {"code.txt": edited(l20="theirs")})
    scene.upstream.commit("Maybe break it", {"state/a": "fine" if is_certain else "broken"})
    scene.upstream.commit("Make peace", {"code.txt": edited()})
    culprit = scene.upstream.commit("Break it", {"state/b": "broken"})
    result = scene.sync(expect="held")
    assert result["first_bad_commit"] == (culprit if is_certain else None)
    assert is_certain or "One of the 3 upstream commits" in result["reason"]


@pytest.mark.parametrize(("method", "verb"), [("merge", "Merged"), ("replay", "Replayed")])
def test_the_probes_that_one_run_lands_are_told_as_one(plain_scene, method, verb):
    history(plain_scene, bad=7, method=method, **VERIFY)
    reason = plain_scene.sync(expect="held")["reason"]
    assert (reason.count(verb), "7 upstream commits" in reason) == (1, True), reason


def test_nobody_is_asked_to_merge_a_probe(github_scene):
    scene = github_scene
    history(scene, count=4, bad=2, method="auto")
    scene.fork.protect("main", checks=["build"])
    scene.run("sync")
    run_ci(scene)
    scene.sync(expect="waiting")
    assert "waits for you" not in scene.fork.pulls()[-1].body
    run_ci(scene)
    search(scene, passes_for(4))
    assert "one step of a search" not in scene.fork.pulls()[-1].body
