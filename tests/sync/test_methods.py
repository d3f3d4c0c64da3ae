import pytest

from tests.support.scene import PROPOSAL, edited


def diverge(scene):
    patch = scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    news = [
        scene.upstream.commit("Add a parser\n\nPiperOrigin-RevId: 101", {"parser.txt": "1\n"}),
        scene.upstream.commit("Tune the first line", {"code.txt": edited(l1="theirs")}),
    ]
    return patch, news


def test_auto_fast_forwards_a_plain_copy(scene):
    tip = scene.upstream.commit("Add a parser", {"parser.txt": "1\n"})
    result = scene.sync(expect="synced")
    assert (result["before"], result["after"], scene.fork.tip()) == (scene.root, tip, tip)
    assert all(pull.state == "merged" for pull in scene.fork.pulls())
    assert tip in scene.fork.repo.refs("refs/mirrorbot/synced").values()
    scene.sync_writing_nothing(expect="up-to-date")


@pytest.mark.parametrize("method", ["auto", "none"])
def test_a_patched_fork_waits_for_a_person(scene, method):
    patch, news = diverge(scene)
    result = scene.sync("--method", method, expect="proposed")
    assert (scene.fork.tip(), result["upstream_commit"]) == (patch, news[-1])
    assert scene.fork.repo.git("log", "-1", "--format=%P", PROPOSAL).split() == [patch, news[-1]]
    assert (result["new_commits"], result["behind"]) == (2, 2)
    scene.sync_writing_nothing("--method", method, expect="proposed")
    scene.person_lands("merge")
    result = scene.sync_writing_nothing("--method", method, expect="up-to-date")
    assert result["merged_after"] == [news[-1]]


def test_merge_keeps_both_histories(scene):
    patch, news = diverge(scene)
    result = scene.sync("--method", "merge", expect="synced")
    assert result["after"] == scene.fork.tip()
    assert {patch, *news} <= scene.fork.repo.commits("main")
    assert scene.fork.repo.read("code.txt") + "\n" == edited(l1="theirs", l20="ours")
    scene.sync_writing_nothing("--method", "merge", expect="up-to-date")


@pytest.mark.parametrize("method", ["auto", "merge", "squash", "rebase", "replay", "hardreset"])
def test_a_dry_run_writes_nothing_and_predicts_the_real_one(github_scene, method):
    patch, _ = diverge(github_scene)
    outcome = "proposed" if method == "auto" else "synced"
    dry = github_scene.sync_writing_nothing("--method", method, "--dry-run", expect=outcome)
    assert (dry["after"], dry["dry_run"]) == (patch, True)
    real = github_scene.sync("--method", method, expect=outcome)
    assert len(dry["actions"]) == len(real["actions"])


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_linear_methods_neither_repeat_nor_conflict(scene, method):
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    titles = ["Start with a", "Go on with b", "Finish with c"]
    for title in titles:
        scene.upstream.commit(title, {"code.txt": edited(l1=title)})
        scene.wipe_disk()
        assert scene.sync("--method", method, expect="synced")["new_commits"] == 1
    repo = scene.fork.repo
    assert repo.read("code.txt") + "\n" == edited(l1=titles[-1], l20="ours")
    assert not repo.commits("--merges", "main")
    copies = [subject for subject in reversed(repo.subjects()) if subject in titles]
    assert copies == (titles if method == "rebase" else [])
    scene.sync_writing_nothing("--method", method, expect="up-to-date")


def test_the_tracked_file_is_enough_when_the_refs_are_lost(plain_scene):
    scene = plain_scene
    diverge(scene)
    scene.sync("--method", "squash", expect="synced")
    for name in [*scene.fork.repo.refs("refs/mirrorbot"), f"refs/heads/{PROPOSAL}"]:
        scene.fork.repo.git("update-ref", "-d", name)
    scene.fork.repo.git("branch", "-m", "main", "trunk")
    scene.wipe_disk()
    scene.upstream.commit("Tune it again", {"code.txt": edited(l1="again")})
    assert scene.sync("--method", "squash", expect="synced")["new_commits"] == 1


def test_a_merge_proposal_that_people_keep_squashing_is_recognised(scene):
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    for word in ("first", "second", "third"):
        tip = scene.upstream.commit(f"Say {word}", {"code.txt": edited(l1=word)})
        assert scene.sync(expect="proposed")["new_commits"] == 1
        scene.fork.commit(f"Note the {word} round", {"notes.txt": word})
        scene.person_lands("squash")
        scene.wipe_disk()
        assert scene.sync_writing_nothing(expect="up-to-date")["merged_after"] == [tip]
    scene.fork.commit("Change what upstream wrote", {"code.txt": edited(l1="mine", l20="ours")})
    scene.sync_writing_nothing(expect="up-to-date")


def test_picking_part_of_a_proposal_is_not_taken_for_landing_it(plain_scene):
    diverge(plain_scene)
    plain_scene.sync(expect="proposed")
    plain_scene.fork.commit("Add a parser", {"parser.txt": "1\n"})
    assert plain_scene.sync(expect="proposed")["new_commits"] == 2


def test_a_sync_that_someone_reset_away_is_not_believed(plain_scene):
    patch, _ = diverge(plain_scene)
    plain_scene.sync("--method", "squash", expect="synced")
    plain_scene.fork.repo.git("update-ref", "refs/heads/main", patch)
    assert plain_scene.sync("--method", "squash", expect="synced")["new_commits"] == 2


def test_rebase_flattens_branches_that_upstream_resolved(plain_scene):
    scene, upstream = plain_scene, plain_scene.upstream
    scene.fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    author = "Other Author <other@example.invalid>"
    left = upstream.commit("Go left", {"code.txt": edited(l1="left")}, author=author)
    right = upstream.commit("Go right", {"code.txt": edited(l1="right")}, parents=[scene.root])
    upstream.commit("Meet", {"code.txt": edited(l1="middle")}, parents=[left, right])
    scene.sync("--method", "rebase", expect="synced")
    repo = scene.fork.repo
    assert repo.read("code.txt") + "\n" == edited(l1="middle", l20="ours")
    assert "Go left Other Author" in repo.git("log", "--format=%s %an", "main")
    assert "<<<<<<<" not in repo.git("log", "-p", "main")


def test_replay_restacks_patches_and_names_those_upstream_took(scene):
    fork, upstream = scene.fork, scene.upstream
    stays = fork.commit("Our patch", {"code.txt": edited(l20="ours")})
    edited_later = fork.commit("Add a tool", {"tool.txt": "1\n"})
    half = fork.commit("Add half a feature", {"half.txt": "1\n"})
    old_tip = fork.tip()
    upstream.commit("Take the tool", {"tool.txt": "1\n"})
    upstream.commit("Extend the tool", {"tool.txt": "1\n2\n"})
    tip = upstream.commit("Add the whole feature", {"half.txt": "1\n", "other.txt": "1\n"})
    result = scene.sync("--method", "replay", expect="synced")
    assert fork.repo.git("log", "--format=%s", f"{tip}..main") == "Our patch"
    assert [each["commit"] for each in result["dropped"]] == [edited_later, half]
    assert {each["matched_by"] for each in result["taken"]} == {"patch-id", "content"}
    assert scene.backups() == {result["backup_ref"]: old_tip}
    assert stays not in fork.repo.commits("main")
    assert all(pull.state != "open" for pull in fork.pulls())
    scene.sync_writing_nothing("--method", "replay", expect="up-to-date")


def test_replay_keeps_a_patch_that_upstream_took_and_rolled_back(plain_scene):
    scene = plain_scene
    scene.fork.commit("Add a tool", {"tool.txt": "1\n"})
    taken = scene.upstream.commit("Take the tool", {"tool.txt": "1\n"})
    scene.upstream.commit(f"Undo it\n\nThis reverts commit {taken}.", {"tool.txt": None})
    result = scene.sync("--method", "replay", expect="synced")
    assert (result["dropped"], result["taken"]) == ([], [])
    assert "tool.txt" in scene.fork.repo.files()


def test_replay_holds_rather_than_lose_an_edit_made_in_a_merge(plain_scene):
    fork = plain_scene.fork
    side = fork.commit("Side work", {"side.txt": "1"}, branch="side", parents=[plain_scene.root])
    main = fork.commit("Our patch", {"ours.txt": "1"})
    merge = fork.commit("Merge", {"side.txt": "1", "slipped-in.txt": "1"}, parents=[main, side])
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    result = plain_scene.sync_writing_nothing("--method", "replay", expect="held")
    assert merge[:10] in result["reason"]


def test_hardreset_backs_up_and_lists_what_it_drops(scene):
    patch, news = diverge(scene)
    result = scene.sync("--method", "hardreset", expect="synced")
    assert scene.fork.tip() == news[-1]
    assert result["dropped"] == [{"commit": patch, "title": "Our patch"}]
    assert list(scene.backups().values()) == [patch]
    scene.sync_writing_nothing("--method", "hardreset", expect="up-to-date")


def test_no_pull_request_uses_git_alone(github_scene):
    patch, news = diverge(github_scene)
    github_scene.sync("--method", "merge", "--no-pull-request", expect="synced")
    assert {patch, *news} <= github_scene.fork.repo.commits("main")
    assert github_scene.fork.pulls() == []


@pytest.mark.thorough
def test_the_tracked_file_never_replaces_a_file_named_like_its_folder(plain_scene):
    plain_scene.fork.commit("Our notes", {".mirrorbot": "notes"})
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    result = plain_scene.sync_writing_nothing("--method", "squash", expect="held")
    assert ".mirrorbot" in result["reason"]


@pytest.mark.thorough
def test_auto_does_not_call_a_merge_commit_a_fast_forward(plain_scene):
    scene = plain_scene
    scene.upstream.commit("One", {"a": "1"})
    assert scene.sync(expect="synced")["reason"].startswith("Fast-forwarded")
    scene.upstream.commit("Two", {"b": "1"}, branch="next", parents=[scene.root])
    scene.upstream.repo.git("symbolic-ref", "HEAD", "refs/heads/next")
    assert scene.sync(expect="synced")["reason"].startswith("Merged")
    assert scene.fork.repo.commits("--merges", "main") == {scene.fork.tip()}


@pytest.mark.thorough
@pytest.mark.parametrize("files", [{}, {"fix": "1"}], ids=["empty", "picked already"])
def test_a_proposal_that_changes_no_file_does_not_arrive_with_just_any_commit(github_scene, files):
    scene = github_scene
    scene.fork.commit("Our fix", {"fix": "1"})
    scene.upstream.commit("Their fix", files)
    scene.sync(expect="proposed")
    scene.fork.commit("Unrelated work", {"ours": "1"})
    scene.undo(expect="skipped")
    assert scene.sync(expect="proposed")["behind"] == 1
    scene.person_lands("squash")
    scene.sync_writing_nothing(expect="up-to-date")
