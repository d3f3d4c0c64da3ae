"""What gets synced: paths, branches, tags, how far, and what git alone would leave behind."""

import json
import os
import shutil
from pathlib import Path

import pytest

from mirrorbot.errors import MirrorbotError
from mirrorbot.sync.refs import filling
from mirrorbot.sync.selection import map_branches
from tests.support.cli import invoke
from tests.support.repos import EPOCH
from tests.support.scene import LINES, PROPOSAL, Scene, edited

KEEP = ("--keep", ".github/workflows/**")
CI = ".github/workflows/ci.yml"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1\n"


@pytest.fixture
def with_workflows(plain, tmp_path):
    return Scene(plain, tmp_path, {"code.txt": LINES, CI: LINES, ".github/workflows/old.yml": "1"})


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "replay", "hardreset"])
def test_kept_paths_stay_as_the_fork_has_them(with_workflows, method):
    scene, flags = with_workflows, ("--method", method, *KEEP)
    scene.fork.commit("Our workflow", {CI: edited(l1="ours")})
    theirs = {CI: edited(l1="theirs"), ".github/workflows/new.yml": "1"}
    scene.upstream.commit("Rework CI", {**theirs, ".github/workflows/old.yml": None, "a": "1"})
    before = scene.fork.repo.git("rev-parse", "main:.github")
    result = scene.sync(*flags, expect="synced")
    assert len(result["kept_paths"]) == 3
    scene.upstream.commit("Rework it again", {CI: "2", "b": "1"})
    assert scene.sync(*flags, expect="synced")["dropped"] == []
    for branch in ("main", PROPOSAL):
        assert scene.fork.repo.git("rev-parse", f"{branch}:.github") == before
    assert {"a", "b"} <= scene.fork.repo.files()
    scene.sync_writing_nothing(*flags, expect="up-to-date")


def test_a_kept_edit_does_not_leak_into_a_file_renamed_out(with_workflows):
    with_workflows.fork.commit("Our workflow", {CI: edited(l1="ours")})
    with_workflows.upstream.commit("Move CI", {CI: None, "ci/main.yml": LINES})
    with_workflows.sync("--method", "merge", *KEEP, expect="synced")
    assert with_workflows.fork.repo.read("ci/main.yml") + "\n" == LINES


def test_auto_goes_on_landing_after_its_own_keep_commits(with_workflows):
    for word in ("first", "second"):
        with_workflows.upstream.commit(f"The {word} change", {CI: word, word: "1"})
        with_workflows.sync(*KEEP, expect="synced")
    assert with_workflows.fork.repo.read(CI) + "\n" == LINES


def test_a_conflicting_proposal_is_upstream_plus_one_restoring_commit(with_workflows):
    scene = with_workflows
    scene.fork.commit("Ours", {"code.txt": edited(l1="ours")})
    tip = scene.upstream.commit("Theirs", {"code.txt": edited(l1="theirs"), CI: "theirs"})
    scene.sync(*KEEP, expect="conflict")
    assert scene.fork.repo.git("rev-parse", f"{PROPOSAL}^@") == tip
    assert scene.fork.repo.git("diff", "--name-only", tip, PROPOSAL) == CI
    assert invoke("resolve", scene.fork.name).exit_code == 0
    assert Path("project-resolve", CI).read_text() == LINES


@pytest.mark.parametrize(
    ("to", "expected"),
    [("v1.9", 0), ("v1.*", 1), ("v*", 3), ("2023-11-16", 1), ("main~1", 3), ("{2}", 2)],
)
def test_syncing_up_to_a_point(plain_scene, to, expected):
    upstream, commits = plain_scene.upstream, []
    for day, tag in enumerate(["v1.9", "v1.10", "v2.0-rc1", "v2.0", "nightly"], 1):
        commits.append(upstream.commit(f"Cut {tag}", {"version": tag}, when=EPOCH + day * 86_400))
        upstream.repo.git("tag", "-a", "-m", tag, tag, commits[-1])
    plain_scene.sync("--to", to.format(*commits), expect="synced")
    assert plain_scene.fork.tip() == commits[expected]


def test_another_forks_commit_cannot_be_reached_through_the_shared_cache(plain_scene):
    other = plain_scene.host.fork(plain_scene.upstream, "other/project")
    private = other.commit("Private work", {"private.txt": "1"})
    assert invoke("sync", other.name, "--upstream", plain_scene.upstream.name).exit_code == 0
    assert (
        "not found" in plain_scene.sync_writing_nothing("--to", private, expect="failed")["reason"]
    )


def test_tags_are_copied_and_a_moved_one_is_left_alone(scene):
    def tag(name, commit):
        scene.upstream.repo.git("tag", "-f", "-a", "-m", name, name, commit)

    if scene.host.kind == "gitea":
        pytest.skip("the harness reads Gitea's repositories but cannot tag them")
    tag("v1", scene.root)
    tag("nightly", scene.root)
    scene.sync("--tags", "v*", expect="synced")
    copied = scene.fork.repo.refs("refs/tags")
    assert copied == scene.upstream.repo.refs("refs/tags/v1")
    tag("v1", scene.upstream.commit("Side", {"a": "1"}, branch="side", parents=[scene.root]))
    assert "v1" in scene.sync_writing_nothing("--tags", "v*", expect="up-to-date")["warnings"][0]


def test_branch_globs_create_map_and_never_delete(plain_scene):
    scene, upstream = plain_scene, plain_scene.upstream
    scene.configure(branches=["main", "release/*:vendor/*"])
    for name in ("release/1", "release/2", "other"):
        upstream.commit(f"Cut {name}", {"version": name}, branch=name, parents=[scene.root])

    def outcomes():
        return {result["branch"]: result["outcome"] for result in scene.run("sync")}

    assert outcomes() == {"main": "up-to-date", "vendor/1": "synced", "vendor/2": "synced"}
    upstream.repo.git("branch", "-D", "release/1")
    tip = upstream.commit("Backport", {"fix": "1"}, branch="release/2")
    assert outcomes() == {"main": "up-to-date", "vendor/1": "skipped", "vendor/2": "synced"}
    assert (bool(scene.fork.tip("vendor/1")), scene.fork.tip("vendor/2")) == (True, tip)
    scene.fork.repo.git("branch", "-D", "vendor/2")
    assert outcomes()["vendor/2"] == "skipped"


def test_two_branches_cannot_map_to_one():
    assert map_branches(["r?.*-lts:lts/*"], ["r1.15-lts", "r2"]) == {"lts/15": "r1.15-lts"}
    with pytest.raises(MirrorbotError, match="both"):
        map_branches(["a*:x*", "b*:x*"], ["a1", "b1"])


def test_chained_rules_run_in_order_in_one_pass(scene):
    fork = scene.fork
    fork.commit("Vendor patch", {"ours.txt": "1"}, branch="vendor", parents=[scene.root])
    rules = [
        {"fork": fork.name, "upstream": scene.upstream.name, "branch": "main"},
        {"fork": fork.name, "upstream": fork.name, "branch": "vendor", "upstream_branch": "main"},
    ]
    rules[1]["method"] = "merge"
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": rules}))
    tip = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    rehearsed = json.loads(invoke("sync", "--json", "--dry-run").stdout)["results"]
    assert "earlier rule" in rehearsed[1]["warnings"][0]
    results = json.loads(invoke("sync", "--json").stdout)["results"]
    assert [result["outcome"] for result in results] == ["synced", "synced"]
    assert tip in fork.repo.commits("vendor")


def test_an_empty_fork_is_filled_in_stages(scene, monkeypatch):
    for name in "abcd":
        tip = scene.upstream.commit(f"Add {name}", {name: os.urandom(4000)})
    scene.fork = scene.host.create("acme/empty")
    monkeypatch.setattr(filling, "STAGE_BYTES", 10_000)
    result = scene.sync(expect="synced")
    assert sum(action.startswith("upload") for action in result["actions"]) == 1
    assert scene.fork.tip() == tip
    assert not scene.fork.repo.refs("refs/mirrorbot/filling")
    scene.sync_writing_nothing(expect="up-to-date")


def test_filling_warns_of_a_head_that_names_no_branch(plain_scene):
    plain_scene.fork = plain_scene.host.create("acme/empty")
    plain_scene.fork.repo.git("symbolic-ref", "HEAD", "refs/heads/master")
    assert "symbolic-ref" in plain_scene.sync(expect="synced")["warnings"][0]
    assert "created it" in plain_scene.undo(expect="skipped")["reason"]


def test_find_names_the_files_that_keep_skipped(with_workflows):
    scene = with_workflows
    commit = scene.upstream.commit("Rework CI", {CI: "theirs", "a": "1"})
    scene.sync(*KEEP, expect="synced")
    scene.configure()
    assert f"skipped its changes to {CI})" in invoke("find", commit).stdout


def test_submodule_pointers_merge_like_any_entry(plain_scene):
    def point(hosted, digit):
        repo = hosted.repo
        entries = [e for e in repo.git("ls-tree", "main").splitlines() if not e.endswith("\tlib")]
        listing = "\n".join([*entries, f"160000 commit {digit * 40}\tlib"])
        tree = repo.git("mktree", stdin=listing.encode())
        repo.git(
            "update-ref",
            "refs/heads/main",
            repo.git("commit-tree", tree, "-p", "main", "-m", digit),
        )

    plain_scene.fork.commit("Our patch", {"ours.txt": "1"})
    point(plain_scene.upstream, "1")
    plain_scene.sync("--method", "merge", expect="synced")
    assert "1" * 40 in plain_scene.fork.repo.git("ls-tree", "main")
    point(plain_scene.upstream, "2")
    point(plain_scene.fork, "3")
    (conflict,) = plain_scene.sync("--method", "merge", expect="conflict")["conflicts"]
    assert (conflict["path"], conflict["kind"]) == ("lib", "submodule")


def test_large_files_hold_the_mirror_without_git_lfs(plain_scene, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("GIT_EXEC_PATH", plain_scene.fork.repo.git("--exec-path"))
    plain_scene.upstream.commit("Use LFS", {".gitattributes": "*.bin filter=lfs\n"})
    plain_scene.sync(expect="synced")
    plain_scene.upstream.commit("Add weights", {"weights.bin": POINTER})
    assert "git-lfs" in plain_scene.sync_writing_nothing(expect="held")["reason"]


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_a_blobless_cache_leaves_out_the_files_it_does_not_need(plain, tmp_path, method):
    scene = Scene(plain, tmp_path, {"code.txt": LINES, "untouched.txt": "never needed"})
    for side in (scene.upstream, scene.fork):
        side.repo.git("config", "uploadpack.allowFilter", "true")
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    scene.upstream.commit("Theirs", {"code.txt": edited(l1="theirs"), "new.txt": "1"})
    scene.sync("--method", method, "--blobless", expect="synced")
    assert scene.fork.repo.read("code.txt") + "\n" == edited(l1="theirs", l20="ours")
    scene.fork.repo.git("fsck")
    (cache,) = (tmp_path / "home/caches").glob("*.git")
    held = type(scene.fork.repo)(cache).git("cat-file", "--batch-all-objects", "--batch-check")
    assert scene.fork.repo.git("rev-parse", "main:untouched.txt") not in held


def test_an_upstream_that_is_itself_a_clone(plain_scene):
    tip = plain_scene.fork.commit("Add a parser", {"parser.txt": "1"})
    plain_scene.fork.commit("Add a lexer", {"lexer.txt": "1"})
    flags = ("--upstream", plain_scene.clone(), "--to", "HEAD~1", "--json")
    (result,) = json.loads(invoke("sync", plain_scene.upstream.name, *flags).stdout)["results"]
    assert result["after"] == tip, result["reason"]


def found(change):
    results = json.loads(invoke("find", change, "--json").stdout)["results"]
    return {each["branch"]: (each["in_fork"], each["in_upstream"]) for each in results}


def test_find_goes_on_past_a_branch_that_the_fork_lacks(plain_scene):
    plain_scene.configure(branches=["*"])
    plain_scene.upstream.repo.git("branch", "dev")
    assert found(plain_scene.root) == {"dev": ("absent", "present"), "main": ("present", "present")}


@pytest.mark.parametrize("key", ["branch", "upstream_branch"])
def test_find_looks_in_the_branch_that_is_watched(plain_scene, key):
    upstream = plain_scene.upstream
    commit = upstream.commit("Try it", {"a": "1"}, branch="dev", parents=[plain_scene.root])
    Path("mirrorbot.yml").write_text(
        json.dumps({"mirrors": [{"upstream": upstream.name, key: "dev"}]})
    )
    assert found(commit) == {"dev": (None, "present")}
