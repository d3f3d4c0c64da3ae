"""Which forks the App finds, and by which rules it syncs them."""

import json
from pathlib import Path

import pytest

from tests.fakes.github.app import key_pair
from tests.support.app_scene import pull_yml
from tests.support.cli import invoke

PULL_YML, OUR_YML = ".github/pull.yml", ".github/mirrorbot.yml"


def statuses():
    rows = json.loads(invoke("status", "--json").stdout)["mirrors"]
    return {row["mirror"]: row["outcome"] for row in rows}


def test_no_config_fast_forwards_a_copy_with_no_upload_and_never_resets(app):
    copy, patched = app.fork("acme/copy"), app.fork("acme/patched", {"ours": "1"})
    app.create("acme/not-a-fork")
    own, tip = patched.tip(), app.move_upstream()
    assert app.outcomes() == {"acme/copy": "synced", "acme/patched": "proposed"}
    assert (copy.tip(), patched.tip()) == (tip, own)
    assert any(
        each.method == "PATCH" and "copy/git/refs" in each.path for each in app.fake.requests
    )
    assert statuses() == {"acme/copy": "synced", "acme/patched": "proposed"}


def test_every_page_of_installations_and_repositories_is_read(app):
    app.fake.validates, app.fake._description = False, None
    refs = app.upstream.state.refs()
    for number in range(130):
        app.fake.fork(app.upstream.state, f"acme/fork-{number}", first_refs=refs)
    for number in range(100):
        app.fake.app.install(f"idle-{number}", suspended=True)
    app.fake.app.install("last")
    app.fork("last/project")
    outcomes = app.outcomes()
    assert [*outcomes.values()].count("up-to-date") == 131
    assert outcomes["last/project"] == "up-to-date"


@pytest.mark.parametrize("with_200", [False, True])
def test_a_query_that_times_out_is_halved(app, with_200):
    app.fake.times_out_with_200 = with_200
    for number in range(5):
        app.fork(f"acme/fork-{number}")
    app.fake.repositories_per_query = 2
    assert list(app.outcomes().values()) == ["up-to-date"] * 5


@pytest.mark.parametrize("refused", [False, True])
def test_a_hidden_parent_is_followed_with_a_token_of_its_own(app, refused):
    app.fake.refuses_hidden_parents = refused
    fork = app.fork()
    app.upstream.state.private = True
    tip = app.move_upstream()
    rule = {"fork": "acme/project", "upstream": "upstream/project"}
    app.configure(rule | {"upstream_token": app.fake.add_token()})
    assert (app.outcome(), fork.tip()) == ("synced", tip)


def test_patterns_exclusions_and_named_forks(app):
    app.fake.app.install("other")
    for name in ("acme/a", "acme/named", "other/plain"):
        app.fork(name, {"ours": "1"})
    for name in ("acme/old-b", "other/configured"):
        app.fork(name, {PULL_YML: pull_yml("none")})
    app.move_upstream()
    app.configure(
        {"fork": "acme/*", "exclude": ["old-*"], "method": "merge"},
        {"fork": "acme/named", "name": "special", "method": "none"},
    )
    expected = {"acme/a": "synced", "special": "proposed", "other/configured": "proposed"}
    assert app.outcomes() == expected


def test_the_rules_of_a_fork_that_is_gone_are_told_apart(app):
    fork = app.fork(files={OUR_YML: "mirrors: [{branch: main}, {branch: dev}]"})
    invoke("sync")
    app.fake.repositories.pop(fork.name)
    rows = [line.split("\t")[:3] for line in invoke("sync").stdout.splitlines()]
    assert sorted(rows) == [[f"acme/project:{name}", "-", "skipped"] for name in ("dev", "main")]


def test_a_pattern_that_the_app_cannot_serve_fails(app):
    app.configure({"fork": "acne/*"})
    assert app.outcomes(status=1) == {"acne/*": "failed"}
    assert "not installed on acne" in app.reason()


def test_a_forks_own_file_goes_over_the_pattern(app):
    fork = app.fork(files={OUR_YML: "method: none"})
    app.configure({"fork": "acme/*", "method": "merge", "labels": ["fleet"]})
    app.move_upstream()
    assert app.outcome() == "proposed"
    assert fork.pulls()[0].labels == ["fleet"]


@pytest.mark.parametrize("own_file", [None, "_extends: .github", "_extends: shared"])
def test_the_owners_config_and_extends(app, own_file):
    for name in ("acme/.github", "acme/shared"):
        app.create(name, {PULL_YML: pull_yml("merge")}, private=True)
    fork = app.fork(files={PULL_YML: own_file} if own_file else {"ours": "1"})
    tip = app.move_upstream()
    assert app.outcomes() == {"acme/project": "synced"}
    assert tip in fork.repo.commits("main")


def test_a_file_that_graphql_cannot_give_as_text_is_fetched_whole(app):
    app.fork(files={PULL_YML: pull_yml("merge").encode("utf-16")})
    app.move_upstream()
    assert app.outcome() == "synced"


def test_chained_rules_run_in_order_in_one_pass(app):
    rules = pull_yml("merge") + "- {base: dev, upstream: main, mergeMethod: merge}\n"
    fork = app.fork(files={PULL_YML: rules})
    fork.push(fork.repo, "main", "dev")
    assert set(app.outcomes().values()) == {"up-to-date"}
    tip = app.move_upstream()
    assert app.outcomes() == {"acme/project:main": "synced", "acme/project:dev": "synced"}
    assert tip in fork.repo.commits("dev")
    assert app.outcomes("acme/project:dev") == {"acme/project:dev": "up-to-date"}


def test_a_broken_config_fails_that_fork_until_it_is_mended(app):
    broken, good = app.fork("acme/broken", {PULL_YML: "rules:\n- target: main"}), app.fork()
    before, tip = broken.tip(), app.move_upstream()
    for _ in range(2):
        result = app.sync(status=1)["acme/broken"]
        assert f"acme/broken/{PULL_YML}:2" in result["reason"]
    assert (broken.tip(), good.tip(), broken.pulls()) == (before, tip, [])
    assert "pull.yml:2" in invoke("sync", "acme/broken").stderr
    assert statuses()["acme/broken"] == "failed"

    broken.commit("Mend the config", {PULL_YML: pull_yml()})
    assert app.outcomes()["acme/broken"] == "synced"


@pytest.mark.parametrize("permission", ["contents", "pull_requests"])
def test_what_cannot_be_read_is_not_taken_for_absent(app, permission):
    parent = app.create("acme/parent", private=True)
    app.fork(parent=parent)
    del app.installation.permissions[permission]
    assert app.outcomes(status=1)["acme/project"] == "failed"
    assert "not accessible" in app.results[0]["reason"]


@pytest.mark.parametrize("upstream_dropped_it", [False, True])
def test_an_inherited_hard_reset_is_held(app, upstream_dropped_it):
    app.upstream.commit("Tell forks to reset", {PULL_YML: pull_yml("hardreset")})
    patched, copy = app.fork(files={"ours": "1"}), app.fork("acme/copy")
    if upstream_dropped_it:
        app.upstream.commit("Leave forks alone", {PULL_YML: None})
    own, tip = patched.tip(), app.move_upstream()
    assert app.outcomes(status=3) == {"acme/project": "held", "acme/copy": "synced"}
    assert (patched.tip(), copy.tip()) == (own, tip)
    assert app.outcome("acme/project", status=3) == "held"


@pytest.mark.thorough
@pytest.mark.parametrize("arguments", [(), ("acme/project",)])
@pytest.mark.parametrize("written_by", ["fork", "upstream"])
def test_resolvers_count_only_if_the_fork_wrote_them(app, written_by, arguments):
    own = ".github/mirrorbot.yml"
    rules = "method: merge\nresolutions: land-sure\nresolvers: [{paths: '*', take: upstream}]\n"
    if written_by == "upstream":
        app.upstream.commit("Tell forks to yield", {own: rules})
    fork = app.fork(files={own: rules, "code.txt": "ours\n"})
    app.upstream.commit("Move on", {own: None, "code.txt": "theirs\n"})
    if written_by == "fork":
        assert app.outcome(*arguments) == "synced"
    else:
        assert app.outcome(*arguments, status=3) == "conflict"
        assert "Ignored `resolvers` and `resolutions`" in app.results[0]["warnings"][-1]
    assert fork.repo.read("code.txt") == ("theirs" if written_by == "fork" else "ours")


def test_a_forks_own_hard_reset_runs(app):
    fork = app.fork(files={PULL_YML: pull_yml("hardreset")})
    own, tip = fork.tip(), app.move_upstream()
    assert app.outcome() == "synced"
    assert fork.tip() == tip
    assert own in fork.repo.refs("refs/mirrorbot/backup").values()
    assert PULL_YML in app.results[0]["warnings"][0]


@pytest.mark.parametrize(("is_forked", "outcome"), [(True, "held"), (False, "synced")])
def test_a_reset_in_a_forked_dot_github_repository_is_inherited(app, is_forked, outcome):
    rules = {PULL_YML: pull_yml("hardreset")}
    if is_forked:
        app.fork("acme/.github", parent=app.create("upstream/.github", rules))
    else:
        app.create("acme/.github", rules)
    app.fork(files={"ours": "1"})
    app.move_upstream()
    assert app.outcomes(status=3 * is_forked)["acme/project"] == outcome


def test_upstreams_old_file_is_inherited_whatever_its_line_endings(app):
    app.upstream.commit("Tell forks to reset", {PULL_YML: pull_yml("hardreset") + "\n"})
    app.fork(files={PULL_YML: (pull_yml("hardreset") + "\n").replace("\n", "\r\n")})
    app.upstream.commit("Leave forks alone", {PULL_YML: None})
    assert app.outcome(status=3) == "held"


@pytest.mark.parametrize(
    ("happening", "says"),
    [
        (lambda app, fork: setattr(fork.state, "archived", True), "is archived"),
        (lambda app, fork: setattr(app.installation, "suspended", True), "is suspended"),
        (lambda app, fork: app.fake.repositories.pop(fork.name), "was deleted"),
        (lambda app, fork: app.fake.move(fork.state, "new/name"), "transferred to new/name"),
        (lambda app, fork: app.fake.app.installations.clear(), "not installed on acme"),
        (lambda app, fork: setattr(app.installation, "repositories", set()), "does not include"),
        (lambda app, fork: app.configure({"fork": "acme/*", "exclude": "pro*"}), "excludes it"),
    ],
)
def test_a_fork_that_can_no_longer_run_is_skipped_with_the_reason(app, happening, says):
    fork = app.fork()
    assert app.outcome() == "up-to-date"
    happening(app, fork)
    app.move_upstream()
    assert app.outcomes() == {"acme/project": "skipped"}
    assert says in app.reason()
    assert statuses() == {"acme/project": "skipped"}
    assert app.host.writes() == 0
    assert len(app.sync()) == says.startswith("is "), "what has gone is reported once"


def test_a_renamed_fork_goes_on_under_its_new_name_unless_the_config_names_it(app):
    fork = app.fork()
    app.sync()
    app.fake.move(fork.state, "acme/renamed")
    assert app.outcomes() == {"acme/project": "skipped", "acme/renamed": "up-to-date"}
    app.configure({"fork": "acme/project"})
    assert "renamed or transferred to acme/renamed" in app.sync(status=1)["acme/project"]["reason"]


def test_mirrors_outside_the_app_run_in_the_same_pass_even_when_its_key_is_wrong(app, plain):
    app.fork()
    copy = plain.create("copy", app.upstream.repo)
    app.configure({"fork": "acme/*"}, {"fork": copy.name, "upstream": app.upstream.url})
    assert set(app.outcomes().values()) == {"up-to-date"}
    Path("app.pem").write_text(key_pair("another")[0])
    tip = app.move_upstream()
    results = app.sync(status=1)
    assert "rejected the App's credentials" in results["acme/project"]["reason"]
    assert copy.tip() == tip


@pytest.mark.parametrize("key", ["", "not a key", key_pair()[0][:300]])
def test_a_key_that_is_no_key(app, key):
    Path("app.pem").write_text(key)
    app.sync(status=1)
    assert "not an RSA private key" in app.reason()


def test_a_key_on_one_line_in_a_variable(app, monkeypatch):
    app.fork()
    monkeypatch.setenv("KEY", key_pair()[0].replace("\n", "\\n"))
    Path("mirrorbot.yml").write_text("app:\n  id: 42\n  private_key: ${KEY}\n")
    assert app.outcome() == "up-to-date"


def test_a_dry_run_writes_and_records_nothing(app, tmp_path):
    app.fork("acme/level")
    app.move_upstream()
    app.fork("acme/new")
    assert all(result["dry_run"] for result in app.sync("--dry-run").values())
    assert app.host.writes() == 0
    assert not (tmp_path / "home/mirrorbot.db").exists()


def test_the_other_commands_work_on_discovered_private_forks(app, tmp_path):
    app.upstream = app.create("acme/parent", private=True)
    fork = app.fork(files={OUR_YML: "method: merge"})
    app.sync()
    before, tip = fork.tip(), app.move_upstream("feature.txt")
    assert "can be reached" in invoke("check", "--online").stdout
    assert app.outcome("acme/project") == "synced"
    (finding,) = json.loads(invoke("find", tip, "--json").stdout)["results"]
    assert (finding["mirror"], finding["in_fork"]) == ("acme/project", "present")
    assert "Write feature.txt" in invoke("digest").stdout.replace("\\", "")

    assert invoke("undo", "acme/project").exit_code == 0
    assert fork.tip() == before
    assert app.outcome(status=3) == "held"
    fork.commit("Disagree", {"feature.txt": "ours\n"})
    assert app.outcome("--redo", status=3) == "conflict"
    assert invoke("resolve", "acme/project", "--into", tmp_path / "work").exit_code in (0, 3)
    assert "<<<<<<<" in (tmp_path / "work/feature.txt").read_text()


def test_check_online_names_missing_permissions_and_broken_configs(app):
    app.fork(files={PULL_YML: "rules: ["})
    del app.installation.permissions["workflows"]
    ran = invoke("check", "--online")
    assert ran.exit_code == 1
    assert "lacks `workflows=write`" in ran.stderr
    assert f"acme/project/{PULL_YML}" in ran.stderr


@pytest.mark.parametrize("typo", ["acme/porject", "amce/project"])
def test_a_mistyped_name_fails_at_the_terminal_and_nowhere_else(app, typo):
    app.fork()
    app.configure(digests=[{"markdown": "digest.md", "after_sync": True}])
    app.sync()
    assert app.outcome(typo, status=1) == "failed"
    assert statuses() == {"acme/project": "up-to-date"}
    assert not Path("digest.md").exists()


@pytest.mark.thorough
def test_a_pull_file_that_pull_bot_runs_goes_on_syncing_and_names_its_slips(app):
    app.fork(parent=app.upstream, name="other/project")
    second = '- {base: main, upstream: "other:main", mergeMethod: merge}\n'
    fork = app.fork(files={PULL_YML: f"{pull_yml()}{second}schedule: daily\n"})
    tip, held = app.move_upstream(), "acme/project:main from other/project:main"
    for outcome in ("synced", "up-to-date", "up-to-date"):
        assert app.outcomes(status=3) == {"acme/project": outcome, held: "held"}
        assert any(":5: unknown key `schedule`" in each for each in app.results[0]["warnings"])
    assert tip in fork.repo.commits("main")
    assert "pull.yml:4: the rule on line 3 syncs the same branch" in app.results[1]["reason"]
    assert "unknown key `schedule`" in invoke("check", "--online").stderr
