import os
import signal
import socket

import pytest
from hypothesis import settings

from tests.support import repos
from tests.support.needs import need_path

pytest_plugins = [
    "tests.support.hosts",
    "tests.support.scene",
    "tests.support.servers",
    "tests.support.app_scene",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell's background jobs ignore SIGINT, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_OUTSIDE_VARIABLES = ("GITHUB_", "GH_", "GITEA_", "GIT_", "SLACK_")


@pytest.fixture(scope="session", autouse=True)
def _isolated_machine(tmp_path_factory):
    """No test sees the user's tokens or git config, or connects beyond loopback."""
    connect = socket.socket.connect

    def connect_to_loopback(self, address):
        if self.family != socket.AF_UNIX:
            assert address[0].startswith("127.") or address[0] in ("::1", "localhost"), address
        return connect(self, address)

    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_OUTSIDE_VARIABLES) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        git_config = tmp_path_factory.mktemp("git") / "config"
        git_config.write_text("[core]\nfsync = none\n")  # No test outlives a power cut.
        patch.setenv("GIT_CONFIG_GLOBAL", str(git_config))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test Author")
            patch.setenv(f"GIT_{role}_EMAIL", "author@example.invalid")
        patch.setattr(socket.socket, "connect", connect_to_loopback)
        yield


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("MIRRORBOT_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    repos.reset_clock()


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """`history("jax")` is that real history. It is shared, so clone it before writing to it."""
    folder = tmp_path_factory.mktemp("histories")

    def unpack(name):
        bundle = need_path("MIRRORBOT_HISTORIES") / f"{name}.bundle"
        if not (folder / name).exists():
            repos.run_git(folder, "clone", "-q", "--mirror", str(bundle), name)
            repos.run_git(folder / name, "symbolic-ref", "HEAD", "refs/heads/main")
        return repos.Repo(folder / name)

    return unpack
