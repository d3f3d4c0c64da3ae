"""What people do to the pull request and its branch comes first."""

import pytest

from tests.support.scene import PROPOSAL, kept_commits


@pytest.fixture
def proposed(forge_scene):
    forge_scene.fork.commit("Our patch", {"ours.txt": "1"})
    forge_scene.upstream.commit("Add a parser\n\nPiperOrigin-RevId: 101", {"parser/a.txt": "1"})
    forge_scene.sync(expect="proposed")
    return forge_scene


def test_one_pull_request_follows_upstream(proposed):
    tip = proposed.upstream.commit("Thank @someone\n\nFixes #7", {"lexer/b.txt": "1"})
    result = proposed.sync(expect="proposed")
    (pull,) = proposed.fork.pulls()
    assert result["pull_request"] == pull.number
    assert pull.title.startswith("[mirrorbot] main from upstream")
    assert pull.title.endswith(":main (2 changes)")
    assert "101" in pull.body
    assert f"/commit/{tip}" in pull.body
    assert "@someone" not in pull.body


def test_only_the_marked_part_is_edited(proposed):
    (pull,) = proposed.fork.pulls()
    body = f"Above\r\n{pull.body.replace(chr(10), chr(13) + chr(10))}\r\nBelow"
    proposed.fork.edit_pull(pull.number, title="Our own title", body=body)
    proposed.sync_writing_nothing(expect="proposed")
    proposed.upstream.commit("Add a lexer", {"lexer/b.txt": "1"})
    proposed.sync(expect="proposed")
    (pull,) = proposed.fork.pulls()
    assert pull.title == "Our own title"
    assert pull.body.startswith("Above\r\n<!--")
    assert pull.body.endswith("-->\r\nBelow")
    assert "Add a lexer" in pull.body


def test_a_closed_proposal_returns_only_with_a_new_upstream_commit(proposed):
    proposed.fork.close_pull(proposed.fork.pulls()[0].number)
    proposed.wipe_disk()
    proposed.sync_writing_nothing(expect="skipped")
    proposed.upstream.commit("Add a lexer", {"lexer/b.txt": "1"})
    proposed.sync(expect="proposed")
    assert [pull.state for pull in proposed.fork.pulls()] == ["closed", "open"]


def test_the_hold_label_pauses_everything(proposed):
    proposed.fork.label_pull(proposed.fork.pulls()[0].number, "mirrorbot:hold")
    proposed.upstream.commit("Add a lexer", {"lexer/b.txt": "1"})
    result = proposed.sync_writing_nothing("--method", "merge", expect="held")
    assert "mirrorbot:hold" in result["reason"]


def test_labels_and_reviewers_are_added_once_and_a_bad_name_only_warns(github_scene):
    scene = github_scene
    scene.configure(
        labels=["sync"],
        conflict_label="stuck",
        assignees=["maintainer"],
        reviewers=["reviewer", "nobody-at-all"],
        conflict_reviewers=["maintainer"],
        draft=True,
        lock=True,
    )
    scene.fork.commit("Our patch", {"README": "ours"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    result = scene.sync(expect="proposed")
    (pull,) = scene.fork.pulls()
    assert (pull.labels, pull.assignees, pull.reviewers) == (["sync"], ["maintainer"], ["reviewer"])
    assert (pull.draft, pull.locked) == (True, True)
    assert "nobody-at-all" in result["warnings"][0]
    scene.sync_writing_nothing(expect="proposed")

    scene.fork.edit_pull(pull.number, labels=["mine"])
    scene.upstream.commit("Reword the README", {"README": "theirs"})
    scene.sync(expect="conflict")
    assert scene.fork.pulls()[0].labels == ["mine", "stuck"]
    assert "maintainer" in scene.fork.pulls()[0].reviewers
    scene.upstream.commit("Word it as the fork does", {"README": "ours"})
    scene.sync(expect="proposed")
    assert scene.fork.pulls()[0].labels == ["mine"]


@pytest.mark.parametrize("method", ["none", "hardreset"])
def test_a_persons_push_is_never_overwritten(scene, method):
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="proposed")
    fix = scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)
    scene.sync("--method", method, expect="proposed")
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    scene.wipe_disk()
    result = scene.sync("--method", method, expect="held")
    assert scene.fork.tip(PROPOSAL) == fix
    assert (result["new_commits"], result["behind"]) == (1, 2)


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_persons_fix_lands_and_frees_the_branch(scene, method):
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="proposed")
    fix = scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)
    scene.upstream.commit("Add a lexer", {"lexer.txt": "1"})
    result = scene.sync("--method", method, expect="synced")
    assert (result["new_commits"], result["behind"]) == (2, 0)
    assert {"ours.txt", "parser.txt", "build.txt", "lexer.txt"} <= scene.fork.repo.files()
    assert fix in kept_commits(scene.fork.repo)


def test_commits_that_a_person_squashed_are_backed_up_before_the_branch_moves(scene):
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="proposed")
    fix = scene.fork.commit("Fix the build", {"build.txt": "1"}, branch=PROPOSAL)
    scene.person_lands("squash")
    scene.upstream.commit("Improve the parser", {"parser.txt": "2"})
    assert scene.sync(expect="proposed")["new_commits"] == 1
    assert list(scene.backups().values()) == [fix]


def test_a_squash_is_recognised_after_its_branch_is_deleted(github_scene):
    scene = github_scene
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="proposed")
    scene.fork.commit("Adapt the parser", {"parser.txt": "adapted"}, branch=PROPOSAL)
    scene.person_lands("squash")
    scene.fork.repo.git("branch", "-D", PROPOSAL)
    scene.wipe_disk()
    scene.sync_writing_nothing(expect="up-to-date")


def test_a_branch_that_a_person_made_first_is_left_alone(plain_scene):
    theirs = plain_scene.fork.commit(
        "Mine", {"a": "1"}, branch=PROPOSAL, parents=[plain_scene.root]
    )
    plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    plain_scene.sync_writing_nothing(expect="held")
    assert plain_scene.fork.tip(PROPOSAL) == theirs


@pytest.mark.thorough
def test_a_kept_path_that_a_persons_proposal_changes_is_not_called_skipped(plain_scene):
    scene = plain_scene
    scene.upstream.commit("Reword", {"README": "theirs"})
    scene.sync("--method", "none", expect="proposed")
    scene.fork.commit("A fix", {"fix": "1"}, branch=PROPOSAL)
    result = scene.sync("--method", "merge", "--keep", "README", expect="synced")
    assert (scene.fork.repo.read("README"), result["kept_paths"]) == ("theirs", [])


def test_an_undo_that_is_refused_or_fails_still_prints_its_result(github_scene):
    scene = github_scene
    tip = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="synced")
    scene.fork.protect("main")
    assert scene.undo(expect="held")["cause"] == "refused"
    assert "nowhere" in scene.undo("--branch", "nowhere", expect="failed")["reason"]
    assert scene.fork.tip() == tip
