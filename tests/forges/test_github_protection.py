"""Protection that GitHub itself would let the token pass, or is slow to report."""

import pytest

from mirrorbot.errors import NeedsPerson, TryLater
from mirrorbot.forges.protocol import Outdated, Readiness
from tests.fakes.github.state import Review
from tests.support.cli import invoke


@pytest.fixture
def scene(on_github):
    on_github.open()
    return on_github


@pytest.fixture
def as_admin(fake):
    fake.tokens[fake.token].admin = True


@pytest.mark.parametrize("method", ["auto", pytest.param("merge", marks=pytest.mark.thorough)])
def test_an_admins_sync_waits_for_a_review_while_github_is_computing(
    github, fake, source, as_admin, method
):
    upstream = github.create("upstream/project", source)
    fork = github.fork(upstream)
    fork.protect(reviews=1)
    upstream.commit("New", {"new.txt": "1\n"})

    def keep_computing():
        fork.state.pulls[0].computing = 99

    slow = fake.inject(keep_computing, match=r"GET .*/pulls/1$", times=99)
    invoke("sync", fork.name, "--method", method)
    assert slow.fired
    assert fork.tip() == source.tip()

    fake.faults.clear()
    fork.state.pulls[0].computing = 2
    fork.review_pull(1)
    invoke("sync", fork.name, "--method", method)
    assert "new.txt" in fork.repo.files()


def test_an_unknown_verdict_holds_only_a_protected_branch(scene):
    scene.fork.state.pulls[0].computing = 99
    assert scene.readiness() == Readiness()
    scene.fork.protect(reviews=1)
    assert scene.readiness().awaiting == ("GitHub's verdict on whether it may be merged",)


@pytest.mark.parametrize("style", ["merge", "fast-forward"])
@pytest.mark.parametrize("rule", [{"reviews": 1}, {"checks": ["build"]}, {"queue": "MERGE"}])
def test_landing_never_uses_an_admins_exemption(scene, as_admin, style, rule):
    scene.fork.protect(**rule)
    with pytest.raises(NeedsPerson, match="blocked"):
        scene.land(style)
    scene.fork.state.pulls[0].computing = 99
    with pytest.raises(TryLater, match="mergeable yet"):
        scene.land(style)
    assert scene.fork.tip() == scene.start


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("state", "ruleset", "admin", "outdated"),
    [
        ("behind", False, False, True),
        ("blocked", True, False, True),
        ("unknown", True, False, True),
        ("blocked", False, True, True),
        ("unknown", False, True, True),
        # Nothing tells this token that the checks are strict, until the review is in.
        ("blocked", False, False, False),
    ],
)
def test_sees_that_a_head_is_outdated_whatever_the_verdict(
    scene, fake, state, ruleset, admin, outdated
):
    fake.tokens[fake.token].admin = admin
    scene.fork.protect(checks=["ci"], reviews=int(state == "blocked"), strict=True, ruleset=ruleset)
    scene.fork.set_status(scene.commit, "ci", "success")
    scene.fork.state.pulls[0].computing = 99 * (state == "unknown")
    assert not scene.readiness().outdated
    scene.fork.commit("Our patch", {"ours.txt": "1"})
    assert scene.readiness().outdated == outdated
    with pytest.raises(Outdated if outdated else NeedsPerson):
        scene.land()


def test_a_base_that_moves_just_before_the_merge_outdates_the_head(scene, fake):
    scene.fork.protect(checks=["ci"], strict=True)
    scene.fork.set_status(scene.commit, "ci", "success")
    fake.inject(lambda: scene.fork.commit("Our patch", {"ours.txt": "1"}), match="PUT")
    with pytest.raises(Outdated):
        scene.land()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("required", "ruleset", "admin", "holds"),
    [
        (1, True, False, False),
        (2, True, False, True),
        (1, False, True, False),
        (2, False, True, True),
        (2, False, False, True),
    ],
)
def test_an_earlier_approval_does_not_make_up_the_number(
    scene, fake, required, ruleset, admin, holds
):
    fake.tokens[fake.token].admin = admin
    scene.fork.protect(reviews=required, ruleset=ruleset)
    scene.fork.state.pulls[0].reviews.append(Review("maintainer", "APPROVED", scene.start))
    scene.fork.review_pull(1)
    assert ["maintainer" in blocker for blocker in scene.readiness().blockers] == [True] * holds
