"""A throw-away Gitea on loopback, which can be stopped and started again with its data."""

import os
import secrets
from configparser import ConfigParser

import requests

from tests.support.needs import need_path, need_program
from tests.support.servers import Server
from tests.support.waiting import PATIENCE, wait_until

BOT, ADMINISTRATOR, REVIEWER = "sync-bot", "maintainer", "reviewer"
_SWITCHED_OFF = ("cron.update_checker", "mailer", "federation", "mirror", "actions", "packages")


class GiteaServer(Server):
    """`tokens` holds one for each of the three users."""

    def __init__(self, signs=False):
        super().__init__()
        self._signs = signs
        self._program = need_path("MIRRORBOT_GITEA")
        self.url = f"http://127.0.0.1:{self.port}"
        self.tokens = {}

    def call(self, method, path, body=None, *, user=ADMINISTRATOR, check=True):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        url = f"{self.url}/api/v1{path}"
        reply = requests.request(method, url, json=body, headers=headers, timeout=PATIENCE)
        assert reply.ok or not check, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply

    def requests_by(self, user):
        """(method, target) of each request so far."""
        # The log is written in the background, so wait for a request of our own to show.
        marker = f"/version?{secrets.token_hex(8)}"
        self.call("GET", marker)
        log = self.folder / "log" / "access.log"
        wait_until(lambda: marker in log.read_text(), "the access log")
        lines = map(str.split, log.read_text().splitlines())
        return [tuple(words[1:]) for words in lines if words[:1] == [user]]

    def _install(self):
        self._write_settings()
        settings = ["--work-path", self.folder, "--config", self.folder / "app.ini"]
        self._gitea = [self._program, *settings]
        self._command = [*self._gitea, "web"]
        # Every git hook starts the program anew, which is quicker with less garbage collection.
        self._environment = {"HOME": str(self.folder), "USER": self.user.pw_name, "GOGC": "400"}
        self._environment["PATH"] = f"{self._program.parent}{os.pathsep}{os.defpath}"
        self._run([*self._gitea, "migrate"])
        for user in (ADMINISTRATOR, BOT, REVIEWER):
            flags = [f"--username={user}", f"--email={user}@example.invalid", "--random-password"]
            flags += ["--must-change-password=false", f"--admin={user == ADMINISTRATOR}"]
            output = self._run([*self._gitea, "admin", "user", "create", *flags, "--access-token"])
            [self.tokens[user]] = [word for word in output.split() if len(word) == 40]

    def _write_settings(self):
        settings = ConfigParser(interpolation=None)
        settings.optionxform = str
        settings.read_dict({name: {"ENABLED": False} for name in _SWITCHED_OFF})
        settings.read_dict(
            {
                "server": {
                    "HTTP_ADDR": "127.0.0.1",
                    "HTTP_PORT": self.port,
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
        if self._signs:
            key = self.folder / "signing-key"
            self._run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key])
            settings["repository.signing"] = {
                "SIGNING_FORMAT": "ssh",
                "SIGNING_KEY": f"{key}.pub",
                "SIGNING_NAME": "Gitea",
                "SIGNING_EMAIL": "gitea@example.invalid",
                "INITIAL_COMMIT": "never",
                "MERGES": "always",
            }
        with open(self.folder / "app.ini", "w") as file:
            settings.write(file)
        self.hand_over(self.folder / "app.ini")

    def _answers(self):
        try:
            return self.call("GET", "/version", check=False).ok
        except requests.ConnectionError:
            return False
