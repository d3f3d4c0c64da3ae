import json
import os
import pty
import shlex
import subprocess
from pathlib import Path

import click
import pytest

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


def test_the_demo_shows_the_changelog_and_the_outcome(tmp_path):
    shown = invoke("demo")
    assert shown.exit_code == 0
    assert "Rolled back, not shipped: Prefer column-major layouts" in shown.stdout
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


def test_the_outcome_comes_last_with_a_command_that_runs(plain_scene):
    plain_scene.fork.commit("Ours", {"README": "ours"})
    plain_scene.upstream.commit("Theirs", {"README": "theirs"})
    ran = invoke("sync", plain_scene.fork.name, "--upstream", plain_scene.upstream.name)
    assert "\tconflict\t" in ran.stdout.splitlines()[-1]
    assert invoke(*shlex.split(ran.stderr.partition(": mirrorbot ")[2])).exit_code == 0
    assert "<<<<<<<" in Path("project-resolve/README").read_text()
