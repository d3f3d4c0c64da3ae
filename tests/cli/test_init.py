from pathlib import Path

import pytest

from mirrorbot.settings.load import load_config
from tests.support.cli import invoke
from tests.support.repos import run_git


def written(path="mirrorbot.yml"):
    (mirror,) = load_config(path).mirrors
    return mirror


def checkout(**remotes):
    run_git(Path.cwd(), "init", "-q")
    for name, url in remotes.items():
        run_git(Path.cwd(), "remote", "add", name, url)


@pytest.mark.parametrize("branch", ["main", "2.10", "null", "#1", "a'b\"c", "${HOME}", "发布"])
def test_arguments_come_back_as_given(branch):
    result = invoke("init", "acme/x", "--upstream", "up/x", "--branch", branch, "--method", "Merge")
    assert result.exit_code == 0
    mirror = written()
    assert (mirror.fork, mirror.upstream) == ("acme/x", "up/x")
    assert (mirror.branch, mirror.method) == (branch, "merge")


@pytest.mark.parametrize(("fork", "upstream"), [("origin", "upstream"), ("fork", "origin")])
def test_remotes_are_used_without_their_passwords(fork, upstream):
    checkout(**{fork: "git@github.com:acme/x.git", upstream: "https://u:hunter22@git.test/x"})
    result = invoke("init")
    assert (written().fork, written().upstream) == ("acme/x", "https://git.test/x")
    assert "hunter22" not in Path("mirrorbot.yml").read_text() + result.output


def test_paths_still_lead_there_from_another_folder(tmp_path):
    Path("etc").mkdir()
    Path("repos/up").mkdir(parents=True)
    invoke("init", "./fork.git", "--upstream", "repos/up", "--config", "etc/bot.yml")
    mirror = written("etc/bot.yml")
    assert (mirror.fork, mirror.upstream) == (f"{tmp_path}/fork.git", f"{tmp_path}/repos/up")


def test_with_nothing_to_go_on_it_writes_a_config_to_fill_in():
    assert "Put your fork in it" in invoke("init").stdout
    assert invoke("check").exit_code == 0


@pytest.mark.parametrize("name", ["mirrorbot.yml", "mirrorbot.yaml"])
def test_it_never_overwrites_or_shadows(name):
    Path(name).write_text("mine")
    result = invoke("init", "acme/x")
    assert (result.exit_code, "already exists" in result.stderr) == (2, True)
    assert [path.read_text() for path in Path().glob("mirrorbot.*")] == ["mine"]


def test_a_bad_argument_writes_nothing():
    assert invoke("init", "acme/x", "--branch", "a b").exit_code == 2
    assert not Path("mirrorbot.yml").exists()


@pytest.mark.parametrize(
    ("variable", "server", "upstream"),
    [
        ("GITHUB_SERVER_URL", "https://github.com", "up/x"),
        ("GITHUB_SERVER_URL", "https://github.example.com", "https://github.com/up/x"),
        ("GITHUB_API_URL", "https://github.example.com/api/v3", "https://github.com/up/x"),
    ],
)
def test_a_url_is_shortened_only_if_the_name_means_the_same(
    monkeypatch, variable, server, upstream
):
    monkeypatch.setenv(variable, server)
    invoke("init", "acme/x", "--upstream", "https://github.com/up/x")
    assert written().upstream == upstream


def test_an_enterprise_server_may_mirror_a_repository_under_its_public_name(monkeypatch):
    arguments = ("init", "up/x", "--upstream", "https://github.com/up/x")
    assert invoke(*arguments).exit_code == 2
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.example.com")
    assert invoke(*arguments).exit_code == 0
    assert (written().fork, written().upstream) == ("up/x", "https://github.com/up/x")
