"""A sync lands however busy upstream and the fork are, and says so when it cannot."""

import time

import pytest

from tests.support.resolving import clash, follow_instructions
from tests.support.scene import PROPOSAL, edited

pytestmark = pytest.mark.thorough

MERGE = ("--method", "merge")
HOUR = 3600


@pytest.fixture
def clock(monkeypatch):
    """`clock(seconds)` lets that much time pass."""
    real, passed = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(passed))
    return passed.append


def checked(scene, flags=MERGE, title="Add a parser", **protection):
    """Put up a patched fork's proposal, whose check is running. Returns its head."""
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    scene.upstream.commit(title, {"parser.txt": "1"})
    if protection:
        scene.fork.protect("main", checks=["build"], **protection)
    else:
        scene.fork.set_status(scene.fork.tip(), "build", "success")
    (result,) = scene.run("sync", *flags)
    assert not scene.fork.repo.files() & {"parser.txt"}
    scene.fork.set_status(result["proposal_commit"], "build", "pending")
    return result["proposal_commit"]


def body(scene):
    return scene.fork.pulls()[-1].body


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay", "hardreset"])
def test_a_run_lands_the_standing_proposal_and_proposes_the_rest(github_scene, method):
    scene, flags = github_scene, ("--method", method)
    head, first, old_tip = checked(scene, flags), scene.upstream.tip(), scene.fork.tip()
    newer = scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    scene.wipe_disk()
    result = scene.sync(*flags, expect="waiting")
    assert (scene.fork.tip(PROPOSAL), result["upstream_commit"], result["behind"]) == (
        head,
        first,
        2,
    )

    scene.fork.set_status(head, "build", "success")
    scene.fork.set_status(newer, "build", "pending")
    scene.wipe_disk()
    result = scene.sync(*flags, expect="waiting")
    files = scene.fork.repo.files()
    assert ("parser.txt" in files, "lexer.txt" in files) == (True, False)
    assert (result["before"], result["after"]) == (old_tip, scene.fork.tip())
    assert (result["merged_after"], result["upstream_commit"]) == ([first], newer)
    assert (result["landed_pull_request"], result["pull_request"], result["behind"]) == (1, 2, 1)

    scene.fork.set_status(scene.fork.tip(PROPOSAL), "build", "success")
    scene.sync(*flags, expect="synced")
    assert "lexer.txt" in scene.fork.repo.files()


def test_the_proposal_is_the_merge_and_lands_as_it_is(forge_scene):
    scene = forge_scene
    head = checked(scene, title="Add a parser [skip ci]", strict=True)
    parents, message = scene.fork.repo.git("log", "-1", "--format=%P%n%B", head).split("\n", 1)
    assert parents.split() == [scene.fork.tip(), scene.upstream.tip()]
    assert "skip ci" not in message
    scene.fork.set_status(head, "build", "success")
    scene.sync(*MERGE, expect="synced")
    assert (scene.fork.tip(), scene.fork.pulls()[0].state) == (head, "merged")


def test_proposal_upstream_proposes_the_bare_commit_and_says_why_it_cannot_land(forge_scene):
    scene = forge_scene
    scene.configure(proposal="upstream")
    head = checked(scene, strict=True)
    assert head == scene.upstream.tip()
    scene.fork.set_status(head, "build", "success")
    assert scene.sync(*MERGE, expect="held")["cause"] == "out-of-date"
    assert "up to date with main" in body(scene)


def test_a_plain_copy_does_not_wait_for_checks_that_upstream_has_silenced(github_scene):
    scene = github_scene
    scene.fork.set_status(scene.root, "build", "success")
    tip = scene.upstream.commit("Release 1.0 [skip ci]", {"version": "1"})
    assert "[skip ci]" in scene.sync(expect="synced")["warnings"][0]
    assert scene.fork.tip() == tip


def test_a_required_check_that_was_silenced_holds_until_upstream_moves(github_scene, clock):
    scene = github_scene
    scene.fork.protect("main", checks=["build"])
    scene.upstream.commit("Release 1.0 [skip ci]", {"version": "1"})
    scene.sync(expect="waiting")
    clock(HOUR)
    assert scene.sync(expect="held")["cause"] == "checks-never-started"
    tip = scene.upstream.commit("Go on", {"version": "2"})
    assert scene.sync(expect="waiting")["proposal_commit"] == tip


def test_the_grace_period_runs_out_although_upstream_moves(github_scene, clock):
    scene = github_scene
    scene.fork.commit("Add CI", {".github/workflows/ci.yml": "on: push"})
    first = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(*MERGE, expect="waiting")
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    clock(HOUR)
    assert scene.sync(*MERGE, expect="waiting")["merged_after"] == [first]


def test_a_clock_that_is_put_back_does_not_stretch_the_grace_period(github_scene, clock):
    scene = github_scene
    scene.fork.commit("Add CI", {".github/workflows/ci.yml": "on: push"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    for passed, outcome in ((100 * HOUR, "waiting"), (-100 * HOUR, "waiting"), (HOUR, "synced")):
        clock(passed)
        scene.sync(*MERGE, expect=outcome)


def test_checks_that_never_end_hold_the_mirror_and_a_review_never_expires(github_scene, clock):
    scene = github_scene
    head = checked(scene, reviews=1)
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    clock(25 * HOUR)
    result = scene.sync(*MERGE, expect="held")
    assert (result["cause"], result["proposal_commit"]) == ("wait-limit", head)
    assert "Still waiting for build after 24 hours" in body(scene)
    scene.sync_writing_nothing(*MERGE, expect="held")

    head = scene.sync(*MERGE, "--redo", expect="waiting")["proposal_commit"]
    scene.fork.set_status(head, "build", "success")
    clock(100 * HOUR)
    assert scene.sync(*MERGE, expect="held")["cause"] == "needs-review"
    assert "review" in body(scene)
    scene.fork.set_status(head, "build", "pending")  # A rerun starts a new wait.
    scene.sync(*MERGE, expect="waiting")


def test_a_red_proposal_follows_upstream_but_not_in_silence(github_scene, clock):
    scene = github_scene
    head = checked(scene)
    for day, outcome in enumerate(["waiting", "held"]):
        scene.fork.set_status(head, "build", "failure")
        tip = scene.upstream.commit("Try to mend it", {"parser.txt": f"day {day}"})
        result = scene.sync(*MERGE, expect=outcome)
        assert (result["upstream_commit"], "build" in result["warnings"][0]) == (tip, True)
        head = result["proposal_commit"]
        clock(25 * HOUR)
    scene.fork.set_status(head, "build", "success")
    scene.sync(*MERGE, expect="synced")


@pytest.mark.parametrize(("method", "outcome"), [("auto", "proposed"), ("merge", "held")])
def test_a_proposal_follows_upstream_until_someone_approves_it(forge_scene, method, outcome):
    scene, flags = forge_scene, ("--method", method)
    head = checked(scene, flags, reviews=1)
    second = scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    assert scene.run("sync", *flags)[0]["proposal_commit"] == head
    scene.fork.set_status(head, "build", "success")
    head = scene.run("sync", *flags)[0]["proposal_commit"]
    scene.fork.set_status(head, "build", "success")
    assert scene.sync(*flags, expect=outcome)["upstream_commit"] == second

    scene.fork.review_pull(1)
    scene.upstream.commit("Add a linker", {"linker.txt": "1"})
    (result,) = scene.run("sync", *flags)
    assert result["proposal_commit" if method == "auto" else "after"] == head
    assert "linker.txt" not in scene.fork.repo.files()


def test_a_proposal_for_a_person_names_its_failing_checks(github_scene):
    github_scene.fork.set_status(checked(github_scene, ()), "build", "failure")
    assert "failing: build" in github_scene.sync(expect="proposed")["reason"]
    assert "failing: build" in body(github_scene)


def test_an_approval_does_not_pass_to_the_next_head(forge_scene):
    scene = forge_scene
    head = checked(scene, reviews=1)
    scene.fork.review_pull(1)
    scene.fork.set_status(head, "build", "failure")
    scene.upstream.commit("Mend the parser", {"parser.txt": "2"})
    head = scene.sync(*MERGE, expect="waiting")["proposal_commit"]
    scene.fork.set_status(head, "build", "success")
    assert scene.sync(*MERGE, expect="held")["cause"] == "needs-review"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_the_checked_commit_lands_although_the_fork_has_moved(forge_scene, method):
    scene, flags = forge_scene, ("--method", method)
    head = checked(scene, flags)
    scene.fork.commit("More of ours", {"ours.txt": "1"})
    assert scene.sync(*flags, expect="waiting")["proposal_commit"] == head
    scene.fork.set_status(head, "build", "success")
    scene.sync(*flags, expect="synced")
    assert {"ours.txt", "parser.txt"} <= scene.fork.repo.files()
    scene.sync_writing_nothing(*flags, expect="up-to-date")


def test_checks_are_expected_on_the_proposal_that_replaces_a_red_one(github_scene):
    scene = github_scene
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    head = scene.sync("--method", "none", expect="proposed")["proposal_commit"]
    scene.fork.set_status(head, "build", "failure")
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    scene.sync(*MERGE, expect="waiting")
    scene.wipe_disk()
    scene.sync_writing_nothing(*MERGE, expect="waiting")


def test_a_merge_that_only_an_attribute_keeps_clean_is_not_left_to_the_forge(github_scene):
    scene = github_scene
    scene.fork.commit("Take both", {".gitattributes": "parser.txt merge=union\n"})
    scene.fork.set_status(checked(scene), "build", "success")
    scene.fork.commit("Our own parser", {"parser.txt": "ours\n"})
    scene.fork.set_status(
        scene.sync(*MERGE, expect="waiting")["proposal_commit"], "build", "success"
    )
    scene.sync(*MERGE, expect="synced")
    assert scene.fork.repo.read("parser.txt") == "ours\n1"


def test_a_proposal_that_no_longer_merges_is_built_again(github_scene):
    head = checked(github_scene)
    github_scene.fork.commit("Our own parser", {"parser.txt": "ours"})
    github_scene.fork.set_status(head, "build", "success")
    github_scene.sync(*MERGE, expect="conflict")


@pytest.mark.parametrize("method", ["merge", "replay"])
def test_checks_that_the_fork_keeps_outdating_are_reported_and_then_land(forge_scene, method):
    scene, flags = forge_scene, ("--method", method)
    head = checked(scene, flags, **({"strict": True} if method == "merge" else {}))
    for number, outcome in enumerate(["waiting", "waiting", "held"]):
        scene.fork.set_status(head, "build", "success")
        scene.fork.commit("More of ours", {f"ours-{number}.txt": "1"})
        result = scene.sync(*flags, expect=outcome)
        head = result["proposal_commit"]
        assert f"ours-{number}.txt" in scene.fork.repo.files(head)
    assert result["cause"] == "checks-outdated"
    scene.fork.set_status(head, "build", "success")
    assert scene.sync(*flags, expect="synced")["after"] == head


def test_a_commit_taken_off_the_branch_does_not_return_with_the_proposal(github_scene):
    head = checked(github_scene)
    github_scene.fork.repo.git("update-ref", "refs/heads/main", github_scene.root)
    github_scene.fork.set_status(head, "build", "success")
    rebuilt = github_scene.sync(*MERGE, expect="waiting")["proposal_commit"]
    github_scene.fork.set_status(rebuilt, "build", "success")
    github_scene.sync(*MERGE, expect="synced")
    assert "ours" not in github_scene.fork.repo.read("code.txt")


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_nor_does_it_return_with_a_persons_resolution(plain_scene, method):
    scene = plain_scene
    ours, _, _ = clash(scene)
    scene.fork.commit("Add a password", {"password": "1\n"})
    scene.sync("--method", method, expect="conflict")
    follow_instructions(scene, content=edited(l1="both"))
    scene.fork.repo.git("update-ref", "refs/heads/main", ours)
    assert "(Add a password)" in scene.sync("--method", method, expect="held")["reason"]
    scene.fork.commit("Take it out", {"password": None}, branch=PROPOSAL)
    scene.sync("--method", method, expect="synced")
    assert "password" not in scene.fork.repo.files()


def test_a_forged_state_cannot_land_what_was_not_checked(github_scene):
    scene, name = github_scene, "refs/mirrorbot/state/main"
    head = checked(scene)
    repo = scene.fork.repo
    other = scene.fork.commit("Slip it in", {"slip.txt": "1"}, branch="aside", parents=[head])
    state = repo.git("log", "-1", "--format=%B", name)
    forged = state.replace(f'"merge", "landed": "{head}"', f'"reset", "landed": "{other}"')
    assert forged != state
    repo.git("update-ref", name, repo.git("commit-tree", f"{name}^{{tree}}", "-m", forged))
    scene.fork.set_status(head, "build", "success")
    assert scene.sync(*MERGE, expect="synced")["after"] == head


def test_a_failed_search_for_names_is_told_and_stops_nothing(plain_scene, monkeypatch):
    monkeypatch.setattr("mirrorbot.risks.search.search", None)
    plain_scene.fork.commit("Our patch", {"ours.txt": "1"})
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    assert "names at risk" in plain_scene.sync(*MERGE, expect="synced")["warnings"][0]


def test_a_refused_landing_is_told_in_the_pull_request_and_follows_upstream(github_scene):
    scene = github_scene
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.fork.protect("main", linear=True)
    for name in ("parser.txt", "lexer.txt"):
        tip = scene.upstream.commit(f"Add {name}", {name: "1"})
        assert scene.sync(*MERGE, expect="held")["upstream_commit"] == tip
    assert "refuse" in body(scene)


def test_a_held_sync_says_so_in_its_old_pull_request(github_scene):
    scene = github_scene
    checked(scene)
    scene.upstream.commit("Start again", {"again.txt": "1"}, parents=[scene.root])
    scene.sync(*MERGE, expect="held")
    assert all(words in body(scene) for words in ("rewrote its history", "Add a parser"))
    assert "Waiting for" not in body(scene)
    scene.sync_writing_nothing(*MERGE, expect="held")


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_kept_workflows_need_no_permission(github_scene, monkeypatch, method):
    scene, flags = github_scene, ("--method", method, "--keep", ".github/workflows/")
    token = scene.host.fake.add_token(without=["workflows"])
    monkeypatch.setenv("GITHUB_TOKEN", token)
    scene.configure(check_grace="0s")
    for word in ("first", "second"):
        files = {".github/workflows/ci.yml": word, "code.txt": edited(l1=word)}
        scene.upstream.commit(f"Say {word}", files)
        scene.wipe_disk()
        assert scene.sync(*flags, expect="synced")["new_commits"] == 1
    scene.wipe_disk()
    scene.undo(expect="synced")
    scene.sync(*flags, expect="held")
    scene.sync(*flags, "--redo", expect="synced")
    scene.upstream.commit("Start again", {"again.txt": "1"}, parents=[scene.root])
    scene.wipe_disk()
    assert scene.sync(*flags, expect="held")["cause"] == "upstream-rewritten"
