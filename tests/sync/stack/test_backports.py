"""`mirrorbot backport`, and the syncs that follow one."""

import json

import pytest

from tests.support.cli import invoke
from tests.support.digests import Office
from tests.support.repos import Repo, run_git
from tests.support.resolving import follow_instructions
from tests.support.scene import LINES, edited

pytestmark = pytest.mark.thorough

AUTHOR = "Other Author <other@example.invalid>"


def backport(scene, change, *flags, expect):
    arguments = (change, scene.fork.name, "--upstream", scene.upstream.name, "--json", *flags)
    ran = invoke("backport", *arguments)
    (result,) = json.loads(ran.stdout)["results"]
    assert result["outcome"] == expect, result["reason"]
    assert ran.exit_code == {"failed": 1, "conflict": 3, "held": 3}.get(expect, 0)
    return result


def titles(result):
    return [each["title"] for each in result["backported"]]


def merge(scene, result):
    scene.fork.repo.git("update-ref", "refs/heads/main", result["proposal_commit"])


def code(scene, revision="main"):
    return scene.fork.repo.read("code.txt", revision) + "\n"


def test_a_change_comes_with_only_the_commits_that_it_needs(plain_scene):
    scene, upstream = plain_scene, plain_scene.upstream
    tip = scene.fork.commit("Ours", {"ours": "1"})
    upstream.commit("Add a helper", {"helper": "1\n"})
    upstream.commit("Elsewhere in the file", {"code.txt": edited(l20="far")})
    upstream.commit("Prepare", {"code.txt": edited(l20="far", l1="draft"), "helper": "2\n"})
    upstream.commit("Unrelated", {"other": "1"})
    files = {"code.txt": edited(l20="far", l1="fixed")}
    fix = upstream.commit("Fix it\n\nPiperOrigin-RevId: 7001", files, author=AUTHOR)
    refs = scene.fork.repo.refs()
    assert titles(backport(scene, "7001", "--dry-run", expect="proposed"))[-1] == "Fix it"
    too_many = backport(scene, "7001", "--limit", "1", expect="held")
    assert (len(titles(too_many)), scene.fork.repo.refs()) == (3, refs)

    result = backport(scene, "7001", expect="proposed")
    head = result["proposal_commit"]
    assert titles(result) == ["Add a helper", "Prepare", "Fix it"]
    assert "conflicts in helper" in result["backported"][0]["reason"]
    assert (scene.fork.tip(), code(scene, head)) == (tip, edited(l1="fixed"))
    said = scene.fork.repo.git("log", "-1", "--format=%an%n%(trailers)", head)
    assert said.startswith("Other Author\nPiperOrigin-RevId: 7001\n(cherry picked from commit ")
    assert fix in said
    assert backport(scene, "7001", expect="proposed")["actions"] == []
    assert json.loads(invoke("status", "--json").stdout or "{}").get("mirrors", []) == []
    merge(scene, result)
    assert "already has" in backport(scene, fix, expect="up-to-date")["reason"]


def test_a_pull_request_comes_whole_beside_a_standing_sync(github_scene):
    scene, upstream = github_scene, github_scene.upstream
    scene.fork.commit("Ours", {"ours": "1"})
    upstream.commit("Begin", {"new": "1\n", "scrap": "1\n"}, branch="topic", parents=[scene.root])
    topic = upstream.commit("Finish", {"new": "2\n", "scrap": None}, branch="topic")
    main = upstream.commit("Unrelated", {"other": "1"})
    message = "Merge pull request #12 from someone/topic\n\nAdd a thing"
    upstream.commit(message, {"new": "2\n"}, parents=[main, topic])
    standing = scene.sync(expect="proposed")
    result = backport(scene, "#12", expect="proposed")
    assert titles(result) == ["Begin", "Finish"]
    assert scene.fork.repo.files(result["proposal_commit"]) == {"README", "code.txt", "new", "ours"}
    assert [pull.state for pull in scene.fork.pulls()] == ["open", "open"]
    assert result["pull_request"] != standing["pull_request"]
    scene.sync_writing_nothing(expect="proposed")
    scene.fork.merge_pull(result["pull_request"], "squash")
    backport(scene, "#12", expect="up-to-date")


def test_a_change_that_upstream_rolled_back_comes_with_a_warning(plain_scene):
    fix = plain_scene.upstream.commit("Fix it", {"code.txt": edited(l1="fixed")})
    plain_scene.upstream.commit("Second thoughts", {"code.txt": LINES})
    assert "rolled" in backport(plain_scene, fix, expect="proposed")["warnings"][0]
    assert "not found" in backport(plain_scene, "#99", expect="failed")["reason"]


def test_kept_paths_stay_out_and_are_named(plain_scene):
    plain_scene.configure(keep=["README"])
    plain_scene.fork.commit("Ours", {"README": "ours\n"})
    fix = plain_scene.upstream.commit("Fix it", {"README": "theirs\n", "fix": "1"})
    result = backport(plain_scene, fix, expect="proposed")
    assert result["kept_paths"] == ["README"]
    assert plain_scene.fork.repo.read("README", result["proposal_commit"]) == "ours"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay"])
def test_the_original_neither_conflicts_nor_doubles(plain_scene, method):
    scene, upstream = plain_scene, plain_scene.upstream
    scene.fork.commit("Ours", {"ours": "1"})
    fix = upstream.commit("Fix it", {"code.txt": edited(l1="fixed", l10="line 10\nadded")})
    merge(scene, backport(scene, fix, expect="proposed"))
    final = edited(l1="fixed again", l10="line 10\nadded", l11="next to it")
    upstream.commit("Go on", {"code.txt": final})
    assert scene.sync("--method", method, expect="synced")["conflicts"] == []
    assert code(scene) == final
    assert scene.fork.repo.subjects().count("Fix it") == (2 if method == "merge" else 1)


def test_a_backport_that_the_fork_reverted_does_not_hide_the_original(plain_scene):
    fix = plain_scene.upstream.commit("Fix it", {"code.txt": edited(l1="fixed")})
    merge(plain_scene, backport(plain_scene, fix, expect="proposed"))
    plain_scene.fork.commit("Not yet", {"code.txt": LINES})
    (warning,) = plain_scene.sync("--method", "merge", expect="synced")["warnings"]
    assert f"reverted its copy of {fix[:10]}, and this brings the change back" in warning
    assert code(plain_scene) == edited(l1="fixed")


def test_a_conflict_is_resolved_once(plain_scene):
    scene = plain_scene
    scene.fork.commit("Ours", {"code.txt": edited(l1="ours")})
    scene.upstream.commit("Unrelated", {"other": "1"})
    fix = scene.upstream.commit("Fix it", {"code.txt": edited(l1="theirs")}, author=AUTHOR)
    result = backport(scene, fix, expect="conflict")
    assert titles(result) == ["Fix it"]
    follow_instructions(scene, "--backport", fix[:10], content=edited(l1="both"))
    result = backport(scene, fix, expect="proposed")
    head = result["proposal_commit"]
    assert scene.fork.repo.git("log", "--format=%an", f"main..{head}") == "Other Author"
    merge(scene, result)
    assert scene.sync("--method", "merge", expect="synced")["conflicts"] == []
    assert code(scene) == edited(l1="both")


def test_verify_judges_a_backport(plain_scene):
    plain_scene.configure(verify="test ! -e broken", sandbox="off")
    fix = plain_scene.upstream.commit("Break it", {"broken": "1"})
    assert backport(plain_scene, fix, expect="held")["cause"] == "verify-failed"


def test_a_sync_warns_of_a_backport_that_upstream_has_rolled_back(plain_scene):
    scene, upstream = plain_scene, plain_scene.upstream
    fix = upstream.commit("Fix it", {"code.txt": edited(l1="fixed")})
    merge(scene, backport(scene, fix, expect="proposed"))
    upstream.commit("Tidy up", {"code.txt": edited()})
    (warning,) = scene.sync("--method", "merge", expect="synced")["warnings"]
    assert f"rolled back {fix[:10]}, but the fork keeps its copy" in warning
    assert code(scene) == edited(l1="fixed")


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay"])
@pytest.mark.parametrize("flags", [["-x"], []])
def test_a_cherry_pick_that_outlives_its_rollback_is_not_said_to_be_unshipped(
    tmp_path, method, flags
):
    office = Office(tmp_path)
    fork = office.add_fork(method=method)
    office.sync_and_digest()
    fix = office.upstream.commit("Speed up the parser", {"core/base.py": "2"})
    run_git(tmp_path, "clone", "-q", str(fork), "work")
    work = Repo(tmp_path / "work")
    work.git("fetch", "-q", str(office.upstream), "main")
    work.git("cherry-pick", *flags, fix)
    work.git("push", "-q")
    revert = f'Revert "Speed up the parser"\n\nThis reverts commit {fix}.'
    office.upstream.commit(revert, {"core/base.py": "1"})
    (result,) = json.loads(office.run("sync", "--json").stdout)["results"]
    office.ship("Add a lexer")  # Under some methods, only now is there anything to land.
    entry = office.sync_and_digest()
    assert fork.read("core/base.py") == "2"
    (warning,) = result["warnings"]
    assert f"rolled back {fix[:10]}, but the fork keeps its copy" in warning
    assert "Rolled back after the fork took it: Speed up" in entry
    assert "not shipped" not in entry


def test_a_patch_that_upstream_takes_and_backs_out_stays_with_a_warning(plain_scene):
    scene = plain_scene
    patch = scene.fork.commit("Fix it", {"code.txt": edited(l1="fixed")})
    run_git(scene.folder, "clone", "-q", str(scene.upstream.repo), "work")
    work = Repo(scene.folder / "work")
    work.git("fetch", "-q", str(scene.fork.repo), "main")
    work.git("cherry-pick", patch)
    work.git("revert", "--no-edit", "HEAD")
    work.git("push", "-q")
    (warning,) = scene.sync("--method", "merge", expect="synced")["warnings"]
    assert "the fork keeps its copy" in warning
    assert code(scene) == edited(l1="fixed")


def test_a_backport_whose_original_has_arrived_is_no_patch_and_cost_no_conflict(plain_scene):
    scene, upstream = plain_scene, plain_scene.upstream
    scene.fork.commit("Ours", {"code.txt": edited(l20="ours")})
    fix = upstream.commit("Fix it", {"code.txt": edited(l1="fixed")})
    merge(scene, backport(scene, fix, expect="proposed"))
    upstream.commit("Fix it better", {"code.txt": edited(l1="better")})
    assert scene.sync("--method", "merge", expect="synced")["warnings"] == []
    ran = invoke("patches", scene.fork.name, "--upstream", upstream.name, "--json")
    found = json.loads(ran.stdout)
    assert ([each["title"] for each in found["patches"]], found["costly_files"]) == (["Ours"], [])


@pytest.mark.parametrize(("undoer", "outcome"), [("fork", "proposed"), ("upstream", "up-to-date")])
def test_the_part_of_a_change_that_the_fork_undid_comes_back(plain_scene, undoer, outcome):
    scene = plain_scene
    fix = scene.upstream.commit("Fix both", {"code.txt": edited(l1="fixed", l20="fixed")})
    scene.sync(expect="synced")
    getattr(scene, undoer).commit("Undo one", {"code.txt": edited(l1="fixed")})
    if undoer == "upstream":
        scene.sync(expect="synced")
    result = backport(scene, fix, expect=outcome)
    if undoer == "fork":
        assert code(scene, result["proposal_commit"]) == edited(l1="fixed", l20="fixed")


def change_in_two_parts(scene):
    parts = (("Part one", {"code.txt": edited(l1="theirs")}), ("Part two", {"README": "theirs\n"}))
    return [scene.upstream.commit(f"{t}\n\nPiperOrigin-RevId: 123456789", f) for t, f in parts]


def found(scene):
    flags = ("--fork", scene.fork.name, "--upstream", scene.upstream.name, "--json")
    (finding,) = json.loads(invoke("find", "123456789", *flags).stdout)["results"]
    return finding["in_fork"], finding["missing_commits"]


def test_half_of_a_change_is_never_taken_for_the_whole(plain_scene):
    scene = plain_scene
    scene.fork.commit("Ours", {"README": "ours\n"})
    one, two = change_in_two_parts(scene)
    backport(scene, "123456789", expect="conflict")
    branch = f"mirrorbot/backport-{one[:10]}/main"
    copy = f"Part one\n\nPiperOrigin-RevId: 123456789\n(cherry picked from commit {one})"
    files = {"code.txt": edited(l1="theirs")}
    scene.fork.commit(copy, files, branch=branch, parents=[scene.fork.tip()], when=when(scene, one))
    half = backport(scene, "123456789", expect="proposed")
    assert titles(half) == ["Part one"]
    assert f"no copy of {two[:10]}" in half["warnings"][0]
    merge(scene, half)
    assert found(scene) == ("absent", [two])
    rest = backport(scene, "123456789", expect="conflict")
    assert (titles(rest), two[:10] in rest["reason"]) == (["Part two"], True)


def when(scene, commit):
    return int(scene.upstream.repo.git("log", "-1", "--format=%at", commit))


def test_a_merged_proposal_that_lacks_the_first_part_says_how_to_get_it(plain_scene):
    scene = plain_scene
    scene.fork.commit("Ours", {"code.txt": edited(l1="ours")})
    one, _ = change_in_two_parts(scene)
    backport(scene, "123456789", expect="conflict")
    branch = f"mirrorbot/backport-{one[:10]}/main"
    scene.fork.commit("Half", {"README": "theirs\n"}, branch=branch, parents=[scene.fork.tip()])
    merge(scene, backport(scene, "123456789", expect="proposed"))
    assert f"no copy of {one[:10]}" in backport(scene, "123456789", expect="held")["reason"]
    scene.fork.repo.git("update-ref", "-d", f"refs/heads/{branch}")
    assert titles(backport(scene, "123456789", expect="conflict")) == ["Part one"]


def test_parts_with_one_id_and_title_are_told_apart_by_their_files(plain_scene):
    scene, message = plain_scene, "Fix an overflow\n\nPiperOrigin-RevId: 123456789"
    one, two = (scene.upstream.commit(message, {name: "1\n"}) for name in "ab")
    scene.fork.commit(f"{message}\n(cherry picked from commit {one})", {"a": "1\n"})
    assert found(scene) == ("absent", [two])
    ran = invoke("sync", scene.fork.name, "--upstream", scene.upstream.name, "--dry-run")
    assert ("Fix an overflow" in ran.stdout, "already has" in ran.stdout) == (True, False)


def test_a_change_that_a_person_squashed_and_adapted_is_whole(plain_scene):
    change_in_two_parts(plain_scene)
    files = {"code.txt": edited(l1="adapted"), "README": "adapted\n"}
    plain_scene.fork.commit("Bring the fix\n\nPiperOrigin-RevId: 123456789", files)
    assert found(plain_scene) == ("present", [])


@pytest.mark.parametrize("method", ["merge", "squash", "replay"])
def test_the_digest_knows_a_backport_whose_lines_upstream_has_edited_since(tmp_path, method):
    office = Office(tmp_path)
    fork = office.add_fork(method=method)
    fork.commit("Ours", {"ours": "1"})
    office.config["digests"][0]["length"] = "full"
    office.sync_and_digest()
    fix = office.upstream.commit("Fix it", {"core/base.py": "2"})
    (result,) = json.loads(office.run("backport", fix, str(fork), "--json").stdout)["results"]
    fork.git("update-ref", "refs/heads/main", result["proposal_commit"])
    office.upstream.commit("Fix it better", {"core/base.py": "3"})
    patches = json.loads(office.run("patches", str(fork), "--json").stdout)["patches"]
    assert [patch["status"] for patch in patches] == ["carried", "taken"]
    entry = office.sync_and_digest()
    assert "Commits dropped" not in entry
    # A replay has taken the copy off the branch.
    assert ("the fork already has" in entry) == (method != "replay")
