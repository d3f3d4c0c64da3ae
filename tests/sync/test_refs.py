"""Which refs are followed, and what becomes of odd and deleted ones."""

import pytest

from mirrorbot.errors import UsageError
from mirrorbot.settings.load import make_mirror
from mirrorbot.settings.model import Config
from mirrorbot.sync import run
from mirrorbot.sync.selection import follows, makes_branch
from tests.support.gitea_host import GiteaRepository

STABLE = ["v*", "!*-*"]


def rule(**settings):
    return make_mirror(Config(), fork="a/b", **settings)


def delete_branch(hosted, branch):
    if isinstance(hosted, GiteaRepository):
        hosted.call("DELETE", f"/branches/{branch}")
    else:
        hosted.repo.git("branch", "-D", branch)


def by_branch(scene, *flags):
    return {result["branch"]: result for result in scene.run("sync", *flags)}


def test_a_fork_follows_stable_releases_only(plain_scene):
    upstream = plain_scene.upstream
    tips = {tag: upstream.commit(tag, {"version": tag}) for tag in ("v1", "v2-rc1", "other")}
    for tag, commit in tips.items():
        upstream.repo.git("tag", tag, commit)
    flags = [word for flag in ("--to", "--tags") for glob in STABLE for word in (flag, glob)]
    plain_scene.sync(*flags, expect="synced")
    assert plain_scene.fork.repo.tip() == tips["v1"]
    assert plain_scene.fork.repo.refs("refs/tags") == {"refs/tags/v1": tips["v1"]}


@pytest.mark.parametrize(
    ("settings", "followed", "ignored"),
    [
        ({"tags": STABLE}, "refs/tags/v1", "refs/tags/v1-rc1"),
        ({"to": STABLE[::-1]}, "refs/tags/v1", "refs/tags/v1-rc1"),
        ({"to": "stable~1"}, "refs/heads/stable", "refs/heads/other"),
        ({"releases": {"tags": STABLE, "branch": "x/{tag}"}}, "refs/tags/v1", "refs/heads/v1"),
        ({"branches": ["r/*:x/*", "!r/old*"]}, "refs/heads/r/1", "refs/heads/r/old1"),
        ({"branches": "*"}, "refs/heads/topic", "refs/heads/mirrorbot/main"),
    ],
)
def test_which_pushes_matter(settings, followed, ignored):
    assert follows(rule(**settings), followed, "main")
    assert not follows(rule(**settings), ignored, "main")


def test_an_exclusion_goes_by_upstreams_name():
    mirror = rule(branches=["r/*:x/*", "!r/old*"])
    assert [makes_branch(mirror, name) for name in ("x/1", "x/old1", "r/1")] == [True, False, False]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"tags": "!*-*"}, "only exclusions"),
        ({"to": "!*-*"}, "only exclusions"),
        ({"to": ["v*", "last-clean"]}, "by itself"),
        ({"to": {"tag": "v1"}}, "a list of tag globs"),
        ({"branches": ["*", "!a:b"]}, "upstream's name alone"),
        ({"branches": ["*", "!"]}, "not a valid name"),
    ],
)
def test_a_wrong_list_is_explained(settings, advice):
    with pytest.raises(UsageError, match=advice):
        rule(**settings)


def test_tags_that_would_shadow_or_clash_are_reported_and_the_rest_copied(plain_scene):
    odd = ["main", "refs/heads/main", "heads/main", "origin/main", "mirrorbot/main", "v1/final"]
    plain_scene.fork.repo.git("tag", "v1")
    for name in [*odd, "v2"]:
        plain_scene.upstream.repo.git("update-ref", f"refs/tags/{name}", plain_scene.root)
    warnings = plain_scene.sync("--tags", "*", expect="synced")["warnings"]
    assert sorted(warning.split()[2] for warning in warnings) == sorted(odd)
    assert set(plain_scene.fork.repo.refs("refs/tags")) == {"refs/tags/v1", "refs/tags/v2"}


@pytest.mark.thorough
def test_a_shadowing_tag_that_both_sides_have_changes_nothing(plain_scene):
    tip = plain_scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    for side in (plain_scene.upstream, plain_scene.fork):
        for name in ("main", "refs/heads/main", "refs/heads/mirrorbot/main"):
            side.repo.git("update-ref", f"refs/tags/{name}", plain_scene.root)
    plain_scene.sync(expect="synced")
    assert plain_scene.fork.repo.tip() == tip
    assert set(plain_scene.fork.repo.refs("refs/tags").values()) == {plain_scene.root}


@pytest.mark.parametrize("memory", ["history", pytest.param("markers", marks=pytest.mark.thorough)])
def test_a_deleted_branch_is_told_and_pruned_unless_it_has_the_forks_work(plain_scene, memory):
    upstream, fork = plain_scene.upstream, plain_scene.fork
    fork.repo.git("branch", "ours")
    for branch in ("copy", "patched"):
        tip = upstream.commit("Topic", {"t": "1"}, branch=branch, parents=[plain_scene.root])
        if memory == "history":
            fork.repo.git("fetch", "-q", upstream.name, f"{branch}:{branch}")
    copy = upstream.repo.tip("copy")
    plain_scene.configure(branches="*")
    by_branch(plain_scene)
    patch = fork.commit("Our patch", {"own": "1"}, branch="patched", parents=[tip])
    upstream.repo.git("branch", "-D", "copy", "patched")
    if memory == "markers":
        plain_scene.wipe_disk()

    refs, told = fork.repo.refs(), by_branch(plain_scene)
    assert {name for name in told if told[name]["cause"] == "upstream-branch-deleted"} == {
        "copy",
        "patched",
    }
    plain_scene.configure(branches="*", prune=True)
    assert by_branch(plain_scene, "--dry-run")["copy"]["actions"]
    assert fork.repo.refs() == refs

    pruned = by_branch(plain_scene)
    assert "1 commit of the fork's own" in pruned["patched"]["reason"]
    assert [fork.repo.tip(b) for b in ("copy", "patched", "ours")] == [
        None,
        patch,
        plain_scene.root,
    ]
    assert plain_scene.backups() == {pruned["copy"]["backup_ref"]: copy}
    upstream.repo.git("branch", "copy")
    assert by_branch(plain_scene)["copy"]["outcome"] == "synced"


@pytest.mark.thorough
@pytest.mark.parametrize("method", ["merge", "squash"])
def test_the_bots_own_commits_do_not_save_a_branch_but_a_persons_proposal_does(scene, method):
    for branch in ("copy", "fixed"):
        scene.upstream.push(scene.upstream.repo, branch=branch)
    scene.configure(branches=["*", "!main"], method=method, prune=True)
    by_branch(scene)
    for branch in ("copy", "fixed"):
        scene.upstream.commit("Topic", {"t": "1"}, branch=branch)
    by_branch(scene)
    fix = scene.fork.commit("Fix", {"fix": "1"}, branch="mirrorbot/fixed", parents=[scene.root])
    for branch in ("copy", "fixed"):
        delete_branch(scene.upstream, branch)
    by_branch(scene)
    heads = scene.fork.repo.refs("refs/heads")
    assert set(heads) == {f"refs/heads/{name}" for name in ("main", "fixed", "mirrorbot/fixed")}
    assert heads["refs/heads/mirrorbot/fixed"] == fix


@pytest.mark.thorough
def test_a_branch_that_is_gone_on_both_sides_is_told_once(plain_scene):
    plain_scene.upstream.repo.git("branch", "topic")
    plain_scene.configure(branches="*")
    by_branch(plain_scene)
    for side in (plain_scene.upstream, plain_scene.fork):
        side.repo.git("branch", "-D", "topic")
    assert by_branch(plain_scene)["topic"]["cause"] == "upstream-branch-deleted"
    assert set(by_branch(plain_scene)) == {"main"}


@pytest.mark.thorough
def test_the_only_branch_of_a_rule_fails_when_deleted_and_a_default_branch_stays(plain_scene):
    plain_scene.upstream.commit("Topic", {"t": "1"}, branch="topic", parents=[plain_scene.root])
    plain_scene.configure(upstream_branch="topic", prune=True)
    plain_scene.sync(expect="synced")
    plain_scene.upstream.repo.git("branch", "-D", "topic")
    assert "deleted its branch topic" in plain_scene.sync_writing_nothing(expect="failed")["reason"]


@pytest.mark.thorough
@pytest.mark.parametrize("method", ["auto", "squash", "hardreset"])
def test_skipping_an_unchanged_branch_gives_what_a_full_sync_would(
    plain_scene, monkeypatch, method
):
    upstream, fork, skipped = plain_scene.upstream, plain_scene.fork, []
    find = run.find_unchanged

    def compare():
        monkeypatch.setattr(run, "find_unchanged", lambda *_: {})
        full = plain_scene.run("sync", "--dry-run")
        monkeypatch.setattr(
            run, "find_unchanged", lambda *a: skipped.append(find(*a)) or skipped[-1]
        )
        assert plain_scene.run("sync", "--dry-run") == full or not skipped[-1]

    plain_scene.configure(method=method)
    for event in (
        lambda: None,
        lambda: fork.commit("Our patch", {"own": "1"}),
        lambda: upstream.commit("Add a parser", {"parser.txt": "1"}),
        lambda: plain_scene.run("sync"),
        lambda: fork.commit("Our next patch", {"own": "2"}),
        lambda: upstream.repo.git("update-ref", "refs/heads/main", plain_scene.root),
    ):
        event()
        compare()
    assert sum(map(bool, skipped)) >= 2
