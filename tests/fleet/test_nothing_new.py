"""The shortcut for "nothing new" is taken when it may be, and never hides work or an error."""

import shutil
from pathlib import Path

import pytest

from mirrorbot.delivery import posting
from mirrorbot.delivery.composing import compose
from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from tests.support.app_scene import pull_yml
from tests.support.cli import invoke

pytestmark = pytest.mark.thorough

PULL_YML, OUR_YML = ".github/pull.yml", ".github/mirrorbot.yml"
PROPOSAL = "mirrorbot/main"


@pytest.fixture
def proposed(app):
    """A patched fork with a standing proposal, which the last pass made."""
    fork = app.fork(files={"ours": "1"})
    app.move_upstream()
    assert app.outcome() == "proposed"
    return fork


def test_a_copy_needs_no_memory_and_is_reported_as_a_full_run_would(app, tmp_path):
    app.fork()
    assert app.quiet_outcome() == "up-to-date"
    short = app.results
    shutil.rmtree(tmp_path / "home")
    app.sync("acme/project")
    assert short == app.results


@pytest.mark.parametrize(
    ("files", "first", "then", "status"),
    [
        ({PULL_YML: pull_yml("none")}, "proposed", "proposed", 0),
        ({PULL_YML: pull_yml("squash")}, "synced", "up-to-date", 0),
        ({OUR_YML: "method: replay"}, "synced", "up-to-date", 0),
        ({"news.txt": "ours\n"}, "conflict", "conflict", 3),
    ],
)
def test_the_pass_after_work_is_quiet_and_true(app, files, first, then, status):
    app.fork(files=files)
    app.move_upstream()
    assert app.outcome(status=status) == first
    for _ in range(2):
        assert app.quiet_outcome(status) == then
    assert len(app.fake.requests) == 4, "installations, a token, repositories and one query"
    (short,) = app.results
    app.sync("acme/project", status=status)
    assert [short] == app.results


def test_quiet_passes_move_the_last_success_and_add_no_runs(app, proposed):
    with Store.open(Config(), Home.from_environment()) as store:
        (before,) = store.mirrors.states()
        app.quiet_outcome()
        (after,) = store.mirrors.states()
        assert after.succeeded_at > before.succeeded_at
        assert len(store.mirrors.runs("acme/project")) == 1


@pytest.mark.parametrize(
    ("act", "outcome", "status"),
    [
        (lambda app, fork: fork.merge_pull(1, "merge"), "up-to-date", 0),
        (lambda app, fork: fork.merge_pull(1, "squash"), "up-to-date", 0),
        (lambda app, fork: fork.close_pull(1), "skipped", 0),
        (lambda app, fork: fork.label_pull(1, "MirrorBot:Hold"), "held", 3),
        (lambda app, fork: fork.commit("Disagree", {"news.txt": "no\n"}), "conflict", 3),
        (lambda app, fork: fork.commit("Configure", {OUR_YML: "method: merge"}), "synced", 0),
        (lambda app, fork: app.create("acme/.github", {PULL_YML: pull_yml()}), "synced", 0),
        (lambda app, fork: app.configure(defaults={"method": "merge"}), "synced", 0),
    ],
)
def test_what_people_do_is_noticed_once(app, proposed, act, outcome, status):
    act(app, proposed)
    assert app.outcome(status=status) == outcome
    assert app.quiet_outcome(status) == outcome.replace("synced", "up-to-date")


def test_unlabelling_reopening_and_pushing_to_the_proposal(app, proposed):
    proposed.label_pull(1, "mirrorbot:hold")
    app.sync(status=3)
    proposed.edit_pull(1, labels=[], state="closed")
    assert app.outcome() == "skipped"
    proposed.edit_pull(1, state="open")
    assert app.outcome() == "proposed"
    proposed.commit("Touch it up", {"more": "1"}, branch=PROPOSAL)
    assert "a person's work" in app.sync()["acme/project"]["reason"]
    app.move_upstream()
    assert app.outcome(status=3) == "held"


def test_a_person_who_acts_during_the_run_spoils_its_fingerprint(app):
    fork = app.fork(files={"ours": "1"})
    app.move_upstream()
    app.configure(defaults={"labels": ["sync"]})
    app.fake.inject(lambda: fork.close_pull(1), match="write PATCH .*/pulls/1")
    assert app.outcome() == "proposed"
    assert app.outcome() == "skipped"


def test_a_change_behind_extends(app):
    shared = app.create("elsewhere/shared", {PULL_YML: pull_yml("none")})
    app.fork(files={PULL_YML: "_extends: elsewhere/shared"})
    app.move_upstream()
    app.sync()
    assert app.quiet_outcome() == "proposed"
    shared.commit("Merge from now on", {PULL_YML: pull_yml("merge")})
    assert app.outcome() == "synced"


def test_a_changed_template_rewrites_the_pull_request(app, tmp_path):
    fork = app.fork(files={"ours": "1"})
    app.move_upstream()
    (tmp_path / "words").mkdir()
    app.configure(templates="words")
    app.sync()
    (tmp_path / "words/proposal-title.txt.j2").write_text("Our own title")
    app.sync()
    assert fork.pulls()[0].title == "Our own title"


def test_failed_waiting_and_held_mirrors_run_again_though_no_ref_moved(app):
    fork = app.fork(files={OUR_YML: "method: merge"})
    fork.protect("main", checks=["ci"])
    app.move_upstream()
    app.fake.inject("fail", match="write POST .*/pulls$")
    assert app.outcome(status=1) == "failed"
    assert app.outcome() == "waiting"
    fork.set_status(fork.tip(PROPOSAL), "ci", "failure")
    assert app.outcome(status=3) == "held"
    fork.set_status(fork.tip(PROPOSAL), "ci", "success")
    assert app.outcome() == "synced"


def test_last_clean_goes_on_to_its_conflict(app):
    app.fork(files={OUR_YML: "{method: merge, to: last-clean}", "clash": "ours\n"})
    app.move_upstream()
    app.move_upstream("clash")
    assert app.outcome() == "synced"
    assert app.outcome(status=3) == "conflict"


def test_branches_that_are_not_the_default(app):
    app.upstream.push(app.upstream.repo, "main", "stable")
    fork = app.fork(files={PULL_YML: pull_yml(base="release", upstream="upstream:stable")})
    fork.push(fork.repo, "main", "release")
    app.sync()
    app.move_upstream()
    assert app.quiet_outcome() == "up-to-date"
    assert len(app.fake.requests) == 4
    app.move_upstream(branch="stable")
    assert app.outcome() == "synced"


def test_branch_globs_tags_and_tag_targets(app):
    upstream = app.upstream.repo
    tags = "".join(f"create refs/tags/a-{number} main\n" for number in range(150))
    upstream.git("update-ref", "--stdin", stdin=tags.encode())
    upstream.git("tag", "-a", "v1", "-m", "One")
    wide, pinned = app.fork("acme/wide"), app.fork("acme/pinned")
    app.configure(
        {"fork": "acme/wide", "branches": ["main", "r*"], "tags": ["v*"]},
        {"fork": "acme/pinned", "to": "v*"},
    )
    app.sync()
    assert app.quiet_outcome() == "up-to-date"
    tip = app.move_upstream()
    assert app.outcomes() == {"acme/wide": "synced", "acme/pinned": "up-to-date"}
    assert app.quiet_outcome() == "up-to-date"

    upstream.git("tag", "-a", "v2", "-m", "Two")
    assert set(app.outcomes().values()) == {"synced"}
    assert pinned.tip() == tip
    assert "refs/tags/v2" in wide.repo.refs()
    upstream.git("branch", "r2")
    app.sync()
    assert wide.tip("r2") == tip
    wide.repo.git("tag", "-d", "v1")
    app.sync()
    assert "refs/tags/v1" in wide.repo.refs()


def test_an_upstream_outside_github_is_listed_once_for_all_its_forks(app, plain):
    outside = plain.create("outside", app.upstream.repo)
    forks = [app.fork(f"acme/fork-{number}") for number in range(3)]
    app.configure({"fork": "acme/*", "upstream": outside.name})
    assert set(app.outcomes().values()) == {"up-to-date"}
    assert not app.fake.log("refs", "fetch")
    tip = outside.commit("Move on", {"far": "1"})
    app.sync()
    assert [fork.tip() for fork in forks] == [tip] * 3
    shutil.rmtree(outside.repo.path)
    assert set(app.outcomes(status=1).values()) == {"failed"}


@pytest.mark.parametrize(
    "mishap",
    [
        lambda app: app.fake.repositories.pop("upstream/project"),
        lambda app: app.fake.move(app.upstream.state, "upstream/renamed"),
        lambda app: app.upstream.repo.git("branch", "-m", "main", "trunk"),
        lambda app: app.fake.inject("fail", match="graphql", times=99),
    ],
)
def test_a_level_fork_still_fails_when_upstream_cannot_be_seen(app, mishap):
    app.fork()
    app.configure({"fork": "acme/*", "upstream": "upstream/project", "upstream_branch": "main"})
    assert app.quiet_outcome() == "up-to-date"
    mishap(app)
    assert app.outcome(status=1) == "failed"


def test_quiet_passes_let_a_branch_that_is_no_longer_synced_grow_old(app):
    fork = app.fork()
    fork.repo.git("branch", "old", "main")
    for branch in ("old", "main"):
        app.configure({"fork": "acme/project", "branch": branch})
        app.sync()
    with Store.open(Config(), Home.from_environment()) as store:
        main, old = store.mirrors.states()
        assert app.quiet_outcome() == "up-to-date"
        main_now, old_now = store.mirrors.states()
    assert main_now.checked_at > main.checked_at
    assert old_now == old


def test_a_digest_that_a_crash_cut_off_goes_out_with_the_next_quiet_pass(app, monkeypatch):
    app.fork(files={"ours": "1"})
    app.configure(digests=[{"markdown": "digest.md", "after_sync": True}])
    app.sync()
    app.move_upstream()

    def crash_once_recorded(digest, branches, *others):
        if any(branch.state.position.proposed for branch in branches):
            raise SystemExit(9)
        return compose(digest, branches, *others)

    with monkeypatch.context() as patch:
        patch.setattr(posting, "compose", crash_once_recorded)
        assert invoke("sync").exit_code == 9
    assert not Path("digest.md").exists()
    assert app.outcome() == "proposed"
    assert app.quiet_outcome() == "proposed"
    assert Path("digest.md").read_text().count("Write news.txt") == 1


def test_a_deleted_branch_is_told_at_each_pass_and_an_excluded_one_wakes_nothing(app):
    app.upstream.repo.git("branch", "topic")
    app.fork()
    app.configure({"fork": "acme/project", "branches": ["*", "!wip/*"]})
    app.move_upstream(branch="wip/1", parents=[app.upstream.tip()])
    assert app.quiet_outcome() == "up-to-date"
    app.upstream.repo.git("branch", "-D", "topic")
    for needs_git in (True, False):
        app.sync()
        causes = {result["branch"]: result["cause"] for result in app.results}
        assert causes == {"main": None, "topic": "upstream-branch-deleted"}
        assert any(not each.is_api for each in app.fake.requests) is needs_git
