"""One command in its sandbox: what it sees, what comes back, and what is left."""

import os
import socket
import sys
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import pytest

from mirrorbot.commands.folders import Interrupted
from mirrorbot.commands.model import ConflictedFile, Request
from mirrorbot.commands.running import run_command
from mirrorbot.commands.sandbox import Confinement
from mirrorbot.errors import NeedsPerson
from mirrorbot.git.repository import Repository, TreeEntry
from mirrorbot.home import Home
from mirrorbot.redaction import remember_secret
from mirrorbot.settings.model import Config, Mirror
from tests.support.commands import Sleepers, checkouts
from tests.support.needs import need_program
from tests.support.repos import Repo

pytestmark = pytest.mark.real

LOCK = "deps/a b.lock"


@pytest.fixture
def run(tmp_path):
    need_program("bwrap")
    repo = Repo.create(tmp_path / "repo.git")
    repo.commit("Start", {"code.txt": "code\n", LOCK: "marked\n"})
    cache = Repository(repo.path)
    sides = [cache.write_object("blob", side) for side in (b"base\n", b"fork\n", b"upstream\n")]
    conflicted = ConflictedFile(LOCK, tuple(TreeEntry("100644", blob) for blob in sides))

    def run(command, *, sandbox=None, resolves=False, config=None, **options):
        request = Request("main", repo.git("rev-parse", "main^{tree}"), 0, (conflicted,) * resolves)
        home = Home.from_environment()
        confinement = Confinement.of(Mirror(sandbox=sandbox), config or Config(), home)
        try:
            return run_command(command, request, confinement, home, nullcontext(cache), **options)
        finally:
            assert not checkouts()

    return run


def test_it_runs_in_a_clean_checkout_that_it_may_change(run):
    assert run('grep code code.txt\ntest -z "$(git status -s)"\ntouch new ~/new /tmp/new').passed


def test_a_failing_line_fails_the_command_and_the_end_is_kept(run):
    remember_secret("a-secret-value")
    report = run("seq 100000\nprintf '10%%\\r\\033[31ma-secret-value\\033[0m\\377\\n' >&2\nexit 3")
    assert report.output.splitlines()[-3:] == ["100000", "***\ufffd", "[exit status 3]"]
    assert len(report.output.splitlines()) == 41
    assert not run("false\ntrue").passed


def test_it_sees_nothing_of_ours_even_inside_a_readable_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "private-variable")
    config = tmp_path / "etc/mirrorbot.yml"
    (tools := config.parent / "tools").mkdir(parents=True)
    (home := Path(os.environ["MIRRORBOT_HOME"])).mkdir()
    for file in (config, config.parent / "mirrorbot.env", home / "mirrorbot.db"):
        file.write_text("private-file\n")
    (tools / "tool").write_text("shared-tool\n")
    (tmp_path / "open").write_text("shared-file\n")
    files = f"{config} {config.parent}/*.env {home}/*.db {tools}/tool {tmp_path}/open"
    command = f"cat {files} /proc/[0-9]*/environ; env; false"
    hidden = run(command, config=Config(file=config)).output
    assert "private-" not in hidden
    assert "shared-" not in hidden
    sandbox = {"readable": [tmp_path, tools], "env": {"MODE": "shared-variable"}}
    widened = run(command, config=Config(file=config), sandbox=sandbox).output
    assert "private-" not in widened
    assert all(f"shared-{kind}" in widened for kind in ("tool", "file", "variable"))


def test_the_config_file_stays_hidden_when_its_folder_is_shared(run, tmp_path):
    (config := tmp_path / "mirrorbot.yml").write_text("private-file\n")
    options = {"config": Config(file=config), "sandbox": {"readable": [tmp_path]}}
    assert run(f"test -d {tmp_path}/repo.git && ! grep private {config}", **options).passed


def test_only_writable_folders_can_be_written(run, tmp_path):
    folders = {key: tmp_path / key for key in ("readable", "writable")}
    for folder in folders.values():
        folder.mkdir()
    sandbox = {key: [folder] for key, folder in folders.items()}
    run(f"touch {tmp_path}/readable/new {tmp_path}/writable/new", sandbox=sandbox)
    assert list(tmp_path.glob("*/new")) == [tmp_path / "writable/new"]
    assert run("test ! -w /usr/bin && test ! -w /etc/passwd").passed


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_there_only_if_asked_for(run, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"{need_program('bash')} -c ': </dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        assert run(connect, sandbox={"network": network}).passed is network


@pytest.mark.parametrize("sandbox", [None, "off"])
def test_a_resolver_has_the_three_versions_as_files_and_in_the_index(run, sandbox):
    folders = '"$MIRRORBOT_BASE/$1" "$MIRRORBOT_FORK/$1" "$MIRRORBOT_UPSTREAM/$1"'
    command = f'git checkout -q --theirs "$1" && cat {folders} >> "$1"'
    report = run(command, resolves=True, sandbox=sandbox)
    assert report.contents == (b"upstream\nbase\nfork\nupstream\n",)


@pytest.mark.parametrize(
    "command",
    [
        "true",
        'rm "$1"',
        'rm "$1"; mkfifo "$1"',
        'rm "$1"; mkdir "$1"',
        'ln -sf "{outside}/$1" "$1"',
        "rm -r deps; ln -s {outside}/deps deps",
        "cd ..; mv checkout moved; ln -s {outside} checkout",
        'echo a-secret-value > "$1"',
    ],
)
def test_only_a_regular_file_that_it_wrote_comes_back(run, tmp_path, command):
    remember_secret("a-secret-value")
    (tmp_path / "outside/deps").mkdir(parents=True)
    (tmp_path / "outside" / LOCK).write_text("private\n")
    report = run(command.format(outside=tmp_path / "outside"), resolves=True)
    assert (report.passed, report.contents) == (True, (None,))
    assert (tmp_path / "outside" / LOCK).exists()


@pytest.mark.parametrize("sandbox", [None, "off"])
def test_nothing_outlives_a_command_that_ends_or_is_stopped(run, sandbox):
    sleepers = Sleepers()
    assert run(f"{sleepers.daemon}; mkdir -p a/b; chmod 0 a", sandbox=sandbox).passed
    assert not sleepers.alive()
    with pytest.raises(Interrupted):
        run(sleepers.command, sandbox=sandbox, should_stop=lambda: sleepers.alive() == 2)
    assert not sleepers.alive()


def test_a_timeout_fails_and_says_so(run):
    sleepers = Sleepers()
    report = run(sleepers.command, sandbox={"timeout": timedelta(seconds=2)})
    assert (report.passed, sleepers.alive()) == (False, 0)
    assert "timed out after 2 seconds" in report.output


def test_a_folder_that_a_power_cut_left_is_swept(run):
    Path(os.environ["MIRRORBOT_HOME"], "caches/checkouts/old/checkout").mkdir(parents=True)
    assert run("true").passed


@pytest.mark.parametrize(
    ("program", "says"),
    [(None, "is not installed"), ("echo no namespaces >&2; exit 1", "no namespaces")],
)
def test_it_refuses_without_a_working_bubblewrap(run, tmp_path, monkeypatch, program, says):
    (tools := tmp_path / "bin").mkdir()
    for name in ("git", "env"):
        (tools / name).symlink_to(need_program(name))
    if program:
        (tools / "bwrap").write_text(f"#!/bin/sh\n{program}\n")
        (tools / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    command = f'{sys.executable} -c \'open("{tmp_path}/ran", "w")\''
    with pytest.raises(NeedsPerson, match=f"{says}.*sandbox: off"):
        run(command)
    assert not (tmp_path / "ran").exists()
    assert run(command, sandbox="off").passed
    assert (tmp_path / "ran").exists()


def test_a_missing_folder_is_a_refusal_and_no_verdict(run, tmp_path):
    with pytest.raises(NeedsPerson, match="gone does not exist"):
        run("true", sandbox={"readable": [tmp_path / "gone"]})
