"""What sync relies on, from every kind of host."""

import pytest

from mirrorbot.errors import MirrorbotError, NeedsPerson, TryLater
from mirrorbot.forges.protocol import Outdated, Readiness
from tests.forges.scene import HEAD, Scene, git_as_bot, locate


@pytest.fixture
def scene(forge_host, source):
    return Scene(forge_host, source, forked=False)


@pytest.fixture
def proposed(scene):
    scene.open()
    return scene


def test_git_reads_and_writes_with_the_located_credentials(host, source):
    hosted = host.create("acme/private", source, private=True)
    endpoint = locate(hosted.name)
    assert (endpoint.forge is not None) == host.has_forge
    assert source.tip() in git_as_bot(source, endpoint.remote, "ls-remote").stdout
    hosted.commit("A person's work", branch="theirs")
    assert host.writes() == 0

    commit = source.commit("Next")
    pushed = git_as_bot(source, endpoint.remote, "push", "main", "main:refs/mirrorbot/synced/main")
    assert pushed.returncode == 0, pushed.stderr
    assert hosted.tip() == hosted.repo.refs()["refs/mirrorbot/synced/main"] == commit
    assert host.writes() == 1


def test_protection_refuses_a_direct_push(host, source):
    hosted, start = host.create("acme/project", source), source.tip()
    hosted.protect(reviews=1)
    source.commit("Next")
    pushed = git_as_bot(source, locate(hosted.name).remote, "push", "main")
    assert "protected branch" in pushed.stderr
    assert hosted.tip() == start


def test_describes_a_fork_and_leads_to_its_parent(forge_host, source):
    scene = Scene(forge_host, source)
    facts = scene.forge.describe()
    assert (facts.default_branch, facts.private, facts.archived) == ("main", False, False)
    parent = locate(facts.parent)
    assert parent.remote.url == scene.upstream.url
    assert parent.forge.describe().parent is None
    assert parent.forge.describe().network == facts.network


def test_a_wrong_token_and_a_wrong_name_say_so(scene):
    with pytest.raises(MirrorbotError, match="rejected the token"):
        locate(scene.fork.name, "not-the-token").forge.describe()
    with pytest.raises(MirrorbotError, match=r"cannot find .*/missing.*Check the name"):
        locate(scene.fork.name.replace("/project", "/missing")).forge.describe()


def test_opens_one_pull_request_and_edits_it(scene):
    assert scene.listed() == []
    pull = scene.open("Title ✓", "<!-- mark -->\nBody")
    assert (pull.state, pull.head_commit, pull.merge_commit) == ("open", scene.commit, None)
    assert scene.listed() == [pull]
    assert scene.open("Again") == pull

    scene.forge.edit_pull_request(pull.number, "New title", "New body")
    assert [(seen.title, seen.body) for seen in scene.fork.pulls()] == [("New title", "New body")]


def test_lists_only_this_proposal_with_the_open_one_first(proposed):
    fork, first = proposed.fork, proposed.pull
    fork.commit("Other", branch="other", parents=[proposed.commit])
    proposed.forge.open_pull_request("other", "main", "Not ours", "", draft=False)
    fork.close_pull(first.number)
    second = proposed.open()
    fork.close_pull(second.number)
    fork.edit_pull(first.number, state="open")
    listed = [(pull.number, pull.state) for pull in proposed.listed()]
    assert listed == [(first.number, "open"), (second.number, "closed")]


@pytest.mark.parametrize("ending", ["closed", "merged"])
def test_an_ended_pull_request_keeps_its_head_when_the_branch_moves_on(proposed, ending):
    if ending == "closed":
        proposed.fork.close_pull(1)
    else:
        proposed.fork.merge_pull(1, "squash")
    proposed.advance()
    [pull] = proposed.listed()
    assert (pull.state, pull.head_commit) == (ending, proposed.commit)
    assert pull.merge_commit == (proposed.fork.tip() if ending == "merged" else None)


def test_decorating_adds_to_what_is_there_and_warns_of_bad_names(proposed):
    proposed.fork.label_pull(1, "theirs")
    proposed.fork.label_pull(1, "sync/conflict")
    assert proposed.forge.decorate(1, assignees=["reviewer"]) == []
    warnings = proposed.forge.decorate(
        1,
        labels=["⤵️ sync"],
        remove_labels=["sync/conflict", "never there"],
        assignees=["nobody-a", "maintainer"],
        reviewers=["nobody-b", "reviewer", "acme/nobody-c"],
    )
    assert len(warnings) == 3
    assert all(f"nobody-{end}" in text for end, text in zip("abc", warnings, strict=True))
    [seen] = proposed.fork.pulls()
    assert (sorted(seen.assignees), seen.reviewers) == (["maintainer", "reviewer"], ["reviewer"])
    [pull] = proposed.listed()
    assert pull.labels == {"theirs", "⤵️ sync"}


def test_a_fork_with_no_ci_is_ready_and_asking_writes_nothing(proposed):
    writes = proposed.host.writes()
    assert proposed.readiness() == Readiness()
    assert proposed.host.writes() == writes


def test_reports_the_latest_result_of_each_check(proposed):
    results = [("build", "failure"), ("build", "success"), ("lint", "error"), ("test", "pending")]
    for name, state in results:
        proposed.fork.set_status(proposed.commit, name, state)
    assert proposed.readiness() == Readiness(("build",), ("test",), ("lint",), expects_checks=True)


def test_expects_checks_that_the_base_had(proposed):
    proposed.fork.set_status(proposed.start, "build", "success")
    assert proposed.readiness() == Readiness(expects_checks=True)


def test_expects_checks_that_the_last_proposal_had(proposed):
    proposed.fork.set_status(proposed.commit, "build", "success")
    proposed.land()
    proposed.commit = proposed.advance()
    proposed.open()
    assert proposed.readiness() == Readiness(expects_checks=True)


def test_a_required_check_holds_the_landing_until_it_passes(proposed):
    proposed.fork.protect(checks=["build"])
    assert proposed.readiness() == Readiness(required=("build",), expects_checks=True)
    with pytest.raises(NeedsPerson, match="status check"):
        proposed.land()
    proposed.fork.set_status(proposed.commit, "build", "success")
    assert proposed.land() == proposed.fork.tip() != proposed.start


@pytest.mark.parametrize("style", ["merge", "fast-forward"])
def test_a_required_review_holds_the_landing_until_it_is_given(proposed, style):
    proposed.fork.protect(reviews=1)
    [blocker] = proposed.readiness().blockers
    assert "an approving review" in blocker
    with pytest.raises(NeedsPerson, match="approv"):
        proposed.land(style)
    proposed.fork.review_pull(1)
    assert proposed.readiness() == Readiness(reviewed=True)
    assert proposed.land(style) == proposed.fork.tip() != proposed.start
    assert proposed.fork.pulls()[0].state == "merged"


def test_an_approval_covers_only_the_head_that_it_was_given_on(proposed):
    proposed.fork.protect(reviews=1)
    proposed.fork.review_pull(1)
    proposed.commit = proposed.advance()
    readiness = proposed.readiness()
    assert not readiness.reviewed
    assert "approved an earlier commit" in readiness.blockers[0]
    proposed.fork.review_pull(1)
    assert proposed.readiness() == Readiness(reviewed=True)


def test_an_earlier_approval_holds_nothing_where_none_is_required(proposed):
    proposed.fork.review_pull(1)
    proposed.commit = proposed.advance()
    assert proposed.readiness() == Readiness()


@pytest.mark.parametrize("strict", [True, False])
def test_only_strict_protection_refuses_a_head_that_lacks_the_tip(scene, strict):
    own = scene.fork.commit("Our patch", {"ours.txt": "1\n"})
    scene.fork.protect(checks=["build"], strict=strict)
    scene.open()
    scene.fork.set_status(scene.commit, "build", "success")
    readiness = scene.forge.readiness(scene.pull, scene.commit, "main", has_workflows=False)
    assert (readiness.blockers, readiness.base_tip) == ((), own)
    if strict:
        with pytest.raises(Outdated, match="up to date with main"):
            scene.land()
        scene.commit = scene.fork.commit("Merge", branch=HEAD, parents=[own, scene.commit])
        scene.fork.set_status(scene.commit, "build", "success")
    assert not scene.readiness().outdated
    assert scene.land("fast-forward" if strict else "merge") == scene.fork.tip() != own


@pytest.mark.parametrize("style", ["merge", "fast-forward"])
def test_protection_that_wants_signatures_refuses_an_unsigned_head(proposed, style):
    proposed.fork.protect(signed=True)
    with pytest.raises(NeedsPerson):
        proposed.land(style)
    assert proposed.fork.tip() == proposed.start


def test_reads_the_checks_of_a_commit_that_is_in_no_pull_request(scene):
    scene.fork.protect(checks=["build"])
    scene.fork.set_status(scene.start, "lint", "failure")
    assert scene.forge.checks(scene.start, "main") == Readiness(
        failing=("lint",), required=("build",), expects_checks=True, base_tip=scene.start
    )


def test_requested_changes_block_until_that_person_approves(proposed):
    proposed.fork.review_pull(1, approve=False)
    assert proposed.readiness().blockers == ("the changes requested by reviewer",)
    proposed.fork.review_pull(1)
    assert proposed.readiness().blockers == ()


def test_a_draft_stays_a_draft_and_does_not_land(scene):
    assert scene.open("Sync", draft=True).title == "Sync"
    scene.forge.edit_pull_request(1, "Later", "Body")
    assert [(pull.title, pull.draft) for pull in scene.listed()] == [("Later", True)]
    assert "draft" in scene.readiness().blockers[0]
    with pytest.raises(NeedsPerson):
        scene.land()


@pytest.mark.parametrize("style", ["merge", "squash", "rebase"])
def test_lands_beside_the_forks_own_work(scene, style):
    own = scene.fork.commit("Our patch", {"ours.txt": "1\n"})
    scene.open()
    tip = scene.land(style)
    repo = scene.fork.repo
    assert tip == repo.tip()
    assert repo.files() == {"README.md", "feature.txt", "ours.txt"}
    parents, message = repo.git("log", "-1", "--format=%P%n%B").split("\n", 1)
    assert parents.split() == ([own, scene.commit] if style == "merge" else [own])
    assert message == ("Add a feature" if style == "rebase" else "Sync upstream\n\nKey: value")
    assert [(pull.state, pull.merge_commit) for pull in scene.listed()] == [("merged", tip)]


def test_fast_forwards_to_exactly_the_commit(proposed):
    assert proposed.land("fast-forward") == proposed.commit == proposed.fork.tip()
    proposed.forge.close_pull_request(1)
    assert proposed.fork.pulls()[0].state == "merged"


def test_lands_a_commit_pushed_a_moment_ago(proposed):
    proposed.commit = proposed.advance()
    proposed.land()
    assert proposed.commit in proposed.fork.repo.commits("main")


@pytest.mark.parametrize("style", ["merge", "fast-forward"])
def test_lands_nothing_when_someone_pushed_after_the_check(proposed, style):
    proposed.advance()
    with pytest.raises(TryLater, match="proposal moved"):
        proposed.land(style)
    assert proposed.fork.tip() == proposed.start


@pytest.mark.parametrize("style", ["merge", "fast-forward"])
def test_lands_nothing_when_the_base_moved_into_the_way(proposed, style):
    own = proposed.fork.commit("Our patch", {"feature.txt": "ours\n"})
    assert proposed.readiness().blockers == ()
    with pytest.raises(TryLater):
        proposed.land(style)
    assert proposed.fork.tip() == own


def test_a_fast_forward_waits_when_the_base_has_moved_on(proposed):
    own = proposed.fork.commit("Our patch", {"ours.txt": "1\n"})
    with pytest.raises(TryLater, match="main moved"):
        proposed.land("fast-forward")
    assert proposed.land("merge") == proposed.fork.tip() != own


def test_closes_a_pull_request_once(proposed):
    proposed.forge.close_pull_request(1)
    writes = proposed.host.writes()
    proposed.forge.close_pull_request(1)
    assert (proposed.fork.pulls()[0].state, proposed.host.writes()) == ("closed", writes)


def test_closing_after_a_push_to_the_base_leaves_nothing_open(proposed):
    proposed.fork.push(proposed.fork.repo, proposed.commit)
    proposed.forge.close_pull_request(1)
    assert proposed.fork.pulls()[0].state != "open"


def test_advances_a_branch_only_within_a_network_and_only_forwards(forge_host, source):
    scene = Scene(forge_host, source)
    commit = scene.upstream.commit("New upstream", {"new.txt": "1\n"})
    shares_objects = scene.forge.describe().network is not None
    for branch in ("main", "new/branch"):
        assert scene.forge.advance_branch(branch, commit) == shares_objects
        assert (scene.fork.tip(branch) == commit) == shares_objects
    assert not scene.forge.advance_branch(HEAD, commit)
    assert not scene.forge.advance_branch("main", "1" * 40)
    assert scene.fork.tip(HEAD) == scene.commit
