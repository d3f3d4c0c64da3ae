"""An owner that refuses every token still lets anyone read what is public."""

import pytest


def test_a_public_upstream_is_read_without_the_token(github_scene, fake):
    fake.allow_lists.add("upstream")
    tip = github_scene.upstream.commit("News", {"news.txt": "1"})
    github_scene.sync(expect="synced")
    assert github_scene.fork.tip() == tip


@pytest.mark.parametrize("side", ["upstream", "fork"])
def test_a_private_upstream_or_the_fork_fails_with_githubs_reason(github_scene, fake, side):
    github_scene.upstream.state.private = side == "upstream"
    fake.allow_lists.add(getattr(github_scene, side).state.owner)
    assert "IP allow list" in github_scene.sync(expect="failed")["reason"]


@pytest.mark.thorough
@pytest.mark.parametrize("rule", [{}, {"upstream": "upstream/project", "blobless": True}])
def test_the_app_follows_it_too(app, rule):
    forks = [app.fork(f"acme/{name}", {name: "ours"}) for name in "ab"]
    app.fake.allow_lists.add("upstream")
    app.configure({"fork": "acme/*", "method": "merge", **rule})
    for _ in range(2):
        tip = app.move_upstream()
        assert list(app.outcomes().values()) == ["synced"] * 2
        assert all(tip in fork.repo.commits("main") for fork in forks)


def test_the_app_names_the_policy_for_a_private_upstream(app):
    app.fork()
    app.upstream.state.private = True
    app.fake.allow_lists.add("upstream")
    app.configure({"fork": "acme/project", "upstream": "upstream/project"})
    assert app.outcome(status=1) == "failed"
    assert "IP allow list" in app.reason()
