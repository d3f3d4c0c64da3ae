import json
import os
import pty
import shlex
import subprocess
from pathlib import Path
from string import ascii_lowercase

import click
import pytest
from click.shell_completion import ShellComplete

from mirrorbot.cli import cli
from tests.support.cli import COMMAND, invoke


def leaf_commands(group=cli, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from leaf_commands(command, (*words, name))
        else:
            yield (*words, name)


def on_a_terminal(*arguments):
    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=terminal, stderr=terminal, env=environment
    ):
        os.close(terminal)
        with os.fdopen(reader, "rb", buffering=0) as screen:
            shown = b""
            try:
                while chunk := screen.read(4096):
                    shown += chunk
            except OSError:
                pass  # How Linux says that the other end has closed.
    return shown.decode()


@pytest.mark.parametrize("words", list(leaf_commands()), ids=" ".join)
def test_help_has_examples(words):
    assert f"mirrorbot {' '.join(words)}" in invoke(*words, "--help").stdout.partition("Example")[2]


def test_no_summary_is_cut_off_in_the_list_of_commands():
    assert "..." not in invoke("--help").stdout.partition("Commands:")[2]


def test_the_demo_shows_the_changelog_and_the_outcome(tmp_path):
    shown = invoke("demo")
    assert shown.exit_code == 0
    assert "Rolled back, not shipped: Prefer column-major layouts" in shown.stdout
    assert "data/shuffle.py (sure: upstream-took-it)" in shown.stdout
    assert "vendor/device.cc:2: run_legacy is removed" in shown.stdout
    assert "\tsynced\t" in shown.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_terminal_gets_progress_and_a_table_and_commit_text_stays_text(plain_scene):
    plain_scene.fork.commit("[bold]Ours\x1b]0;title\x07", {"README": "ours"})
    plain_scene.upstream.commit("Theirs", {"README": "theirs"})
    shown = on_a_terminal("sync", plain_scene.fork.name, "--upstream", plain_scene.upstream.name)
    assert all(word in shown for word in ("Working", "Outcome", "───", "README (content)"))
    assert "\x1b]0;" not in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["sync"], "mirrorbot init"),
        (["sync", "a/b", "--method", "fast"], "hardreset"),
        (["sync", "a/b", "--branch", "two..dots"], "branch"),
        (["sync", "--config", "absent.yml"], "absent.yml"),
        (["find", "two words", "--fork", "a/b"], "changelist"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words):
    ran = invoke(*arguments)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert words in ran.stderr


def test_naming_a_fork_uses_its_rule_and_flags_go_over_it(plain_scene):
    scene = plain_scene
    scene.fork.commit("Our patch", {"README": "ours"})
    scene.upstream.commit("Theirs", {"README": "theirs", "parser.txt": "1"})
    scene.configure(keep=["README"], method="none")
    relative = Path(scene.fork.name).relative_to(Path.cwd())

    def outcome(*flags):
        (result,) = json.loads(invoke("sync", relative, "--json", *flags).stdout)["results"]
        return result["outcome"]

    assert (outcome(), outcome("--method", "Merge")) == ("proposed", "synced")


def test_completion_works_in_bash():
    script = """
        eval "$(_MIRRORBOT_COMPLETE=bash_source mirrorbot)"
        COMP_WORDS=(mirrorbot sync --method re) COMP_CWORD=3
        _mirrorbot_completion mirrorbot
        echo "${COMPREPLY[*]}"
    """
    environment = os.environ | {"PATH": f"{Path(COMMAND[0]).parent}:{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=environment)
    assert ran.stdout.split() == ["rebase", "replay"]


def test_forks_synced_by_hand_are_known_from_any_folder(plain_scene, monkeypatch):
    plain_scene.upstream.commit("Add a parser\n\nPiperOrigin-RevId: 101", {"parser.txt": "1"})
    monkeypatch.chdir(plain_scene.fork.name)
    assert invoke("sync", ".", "--upstream", "../../upstream/project.git").exit_code == 0
    monkeypatch.chdir(plain_scene.folder)
    assert invoke("find", "101").stdout.startswith(f"{plain_scene.fork.name}\tmain\thas it")
    invoke("undo", plain_scene.fork.name)
    (row,) = json.loads(invoke("status", "--json").stdout)["mirrors"]
    assert (row["fork"], row["outcome"]) == (plain_scene.fork.name, "held")


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_the_outcome_comes_last_with_a_command_that_runs(plain_scene, flags):
    fork, upstream = plain_scene.fork, plain_scene.upstream
    ours = {"README": "ours", "kept": "ours"}
    fork.commit("Ours", ours, branch="vendor", parents=[plain_scene.root])
    target = upstream.commit("Theirs", {"README": "theirs", "kept": "theirs"})
    upstream.commit("Too new", {"README": "too new"})
    flags += ("--branch", "vendor", "--to", target, "--keep", "kept")
    ran = invoke("sync", fork.name, "--upstream", upstream.name, *flags)
    _, _, outcome, reason = ran.stdout.splitlines()[-1].split("\t")
    command = reason.split("`")[1]
    assert (outcome, ran.stderr) == ("conflict", f"To resolve it: {command}\n")
    assert invoke(*shlex.split(command)[1:]).exit_code == 0
    assert "=======\ntheirs" in Path("project-resolve/README").read_text()
    assert Path("project-resolve/kept").read_text() == "ours"


def test_a_large_conflict_fits_two_screens_and_full_shows_the_rest(plain_scene):
    paths = [f"part{number}/code.txt" for number in range(14)]
    plain_scene.fork.commit("Ours", dict.fromkeys(paths, "ours"))
    commits = [
        plain_scene.upstream.commit(f"Fix the {letter}-tree", dict.fromkeys(paths, letter))
        for letter in ascii_lowercase[:20]
    ]
    arguments = ("sync", plain_scene.fork.name, "--upstream", plain_scene.upstream.name)
    brief = invoke(*arguments, "--dry-run").stdout
    assert len(brief.splitlines()) < 60
    assert all(words in brief for words in (*paths, "20 commits", "19 more", "shows the changelog"))
    full = invoke(*arguments, "--dry-run", "--full").stdout
    assert all(full.count(f"upstream {commit[:10]}") == len(paths) for commit in commits)


def test_branch_picks_the_rule_whose_globs_make_it(plain_scene):
    scene = plain_scene
    scene.fork.repo.git("branch", "vendor/1")
    release = scene.upstream.commit("Cut", {"a": "1"}, branch="release/1", parents=[scene.root])
    scene.upstream.commit("Not for the release", {"b": "1"})
    names = {"fork": scene.fork.name, "upstream": scene.upstream.name}
    rules = [
        {"name": "betas", "branches": ["beta/*"]},
        {"name": "default"},
        {"name": "releases", "branches": ["release/*:vendor/*"]},
    ]
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [names | rule for rule in rules]}))
    assert scene.sync("--branch", "vendor/1", expect="synced")["after"] == release
    assert scene.sync("--branch", "main", expect="synced")["mirror"] == "default"


def test_a_repository_that_is_only_watched_is_not_taken_for_a_fork(plain_scene):
    scene = plain_scene
    watch = {"name": "news", "upstream": scene.fork.name}
    Path("mirrorbot.yml").write_text(json.dumps({"mirrors": [watch]}))
    tip = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    scene.sync(expect="synced")
    refused = invoke("undo", "news")
    assert (refused.exit_code, scene.fork.tip()) == (2, tip)
    assert "only watched" in refused.stderr


@pytest.mark.parametrize(
    ("config", "offered"),
    [
        ("mirrors: [fork: acme/jax, fork: acme/tf, fork: other/jax]", ["acme/jax", "acme/tf"]),
        ("[", ["dir"]),
    ],
)
@pytest.mark.parametrize("words", ["sync", "undo", "resolve", "find 1 --fork"])
def test_completion_offers_the_configs_mirrors(config, offered, words):
    Path("mirrorbot.yml").write_text(config)
    completer = ShellComplete(cli, {}, "mirrorbot", "_MIRRORBOT_COMPLETE")
    items = completer.get_completions(words.split(), "ac")
    assert [item.value if item.type == "plain" else item.type for item in items] == offered


def test_completion_offers_the_forks_that_the_app_found(app):
    app.fork("acme/found")
    app.sync()
    completer = ShellComplete(cli, {}, "mirrorbot", "_MIRRORBOT_COMPLETE")
    assert [item.value for item in completer.get_completions(["sync"], "acme/f")] == ["acme/found"]


def test_undo_names_a_variable_that_is_not_set(plain_scene):
    plain_scene.configure(branch="${NO_SUCH_BRANCH}")
    assert "NO_SUCH_BRANCH from the environment" in invoke("undo", plain_scene.fork.name).stderr
