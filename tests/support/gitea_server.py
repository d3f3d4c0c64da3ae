"""A throw-away Gitea on loopback, which can be stopped and started again with its data."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from configparser import ConfigParser
from pathlib import Path

import requests

from tests.support.needs import need_path

BOT, ADMINISTRATOR, REVIEWER = "sync-bot", "maintainer", "reviewer"
_SWITCHED_OFF = ("cron.update_checker", "mailer", "federation", "mirror", "actions", "packages")
_PATIENCE = 120


def wait_until(condition, what):
    deadline = time.monotonic() + _PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class GiteaServer:
    """A context manager. `tokens` holds one for each of the three users."""

    def __init__(self):
        self._program = need_path("MIRRORBOT_GITEA")
        # Gitea will not run as root, and nobody else can enter pytest's folders.
        self._user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self._folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.tokens = {}

    def __enter__(self):
        try:
            self._install()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        with open(self._folder / "output.log", "ab") as output:
            self._process = self._spawn("web", stdout=output)
        wait_until(self._is_up, "Gitea to start")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait(_PATIENCE)
            self._process = None

    def call(self, method, path, body=None, *, user=ADMINISTRATOR, check=True):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        url = f"{self.url}/api/v1{path}"
        reply = requests.request(method, url, json=body, headers=headers, timeout=_PATIENCE)
        assert reply.ok or not check, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply

    def requests_by(self, user):
        """(method, target) of each request so far."""
        # The log is written in the background, so wait for a request of our own to show.
        marker = f"/version?{secrets.token_hex(8)}"
        self.call("GET", marker)
        log = self._folder / "log" / "access.log"
        wait_until(lambda: marker in log.read_text(), "the access log")
        lines = map(str.split, log.read_text().splitlines())
        return [tuple(words[1:]) for words in lines if words[:1] == [user]]

    def _install(self):
        self._write_settings()
        for path in (self._folder, self._folder / "app.ini"):
            os.chown(path, self._user.pw_uid, self._user.pw_gid)
        self._run("migrate")
        for user in (ADMINISTRATOR, BOT, REVIEWER):
            flags = [f"--username={user}", f"--email={user}@example.invalid", "--random-password"]
            flags += ["--must-change-password=false", f"--admin={user == ADMINISTRATOR}"]
            output = self._run("admin", "user", "create", *flags, "--access-token")
            [self.tokens[user]] = [word for word in output.split() if len(word) == 40]
        self.start()

    def _write_settings(self):
        settings = ConfigParser(interpolation=None)
        settings.optionxform = str
        settings.read_dict({name: {"ENABLED": False} for name in _SWITCHED_OFF})
        settings.read_dict(
            {
                "server": {
                    "HTTP_ADDR": "127.0.0.1",
                    "HTTP_PORT": self._port,
                    "ROOT_URL": f"{self.url}/",
                    "OFFLINE_MODE": True,
                    "DISABLE_SSH": True,
                    "LFS_START_SERVER": True,
                    "GRACEFUL_HAMMER_TIME": "1s",
                },
                "database": {"DB_TYPE": "sqlite3", "SQLITE_JOURNAL_MODE": "WAL"},
                "security": {"INSTALL_LOCK": True},
                "picture": {"DISABLE_GRAVATAR": True, "ENABLE_FEDERATED_AVATAR": False},
                "repository": {"DISABLE_MIGRATIONS": True},
                "indexer": {"ISSUE_INDEXER_TYPE": "db"},
                "webhook": {"ALLOWED_HOST_LIST": "loopback"},
                "log": {
                    "LEVEL": "Warn",
                    "logger.access.MODE": "access",
                    "ACCESS_LOG_TEMPLATE": "{{.Identity}} {{.Ctx.Req.Method}} {{.Ctx.Req.URL}}",
                },
                "log.access": {
                    "MODE": "file",
                    "LEVEL": "Info",
                    "FLAGS": "none",
                    "FILE_NAME": "access.log",
                    "LOG_ROTATE": False,
                },
            }
        )
        with open(self._folder / "app.ini", "w") as file:
            settings.write(file)

    def _spawn(self, *arguments, stdout):
        folder, user = self._folder, self._user
        path = f"{self._program.parent}{os.pathsep}{os.defpath}"
        identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        return subprocess.Popen(
            [self._program, "--work-path", folder, "--config", folder / "app.ini", *arguments],
            cwd=folder,
            # Every git hook starts the program anew, which is quicker with less garbage collection.
            env={"HOME": str(folder), "USER": user.pw_name, "PATH": path, "GOGC": "400"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            **(identity if os.getuid() == 0 else {}),
        )

    def _run(self, *arguments):
        process = self._spawn(*arguments, stdout=subprocess.PIPE)
        output = process.communicate(timeout=_PATIENCE)[0].decode()
        assert process.returncode == 0, output
        return output

    def _is_up(self):
        assert self._process.poll() is None, (self._folder / "output.log").read_text()
        try:
            return self.call("GET", "/version", check=False).ok
        except requests.ConnectionError:
            return False
