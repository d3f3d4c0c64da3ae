"""A service for the web app to look at: a real store and real git, and a queue that only lists."""

import hashlib
import hmac
import itertools
import json
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from pydantic import SecretStr

from mirrorbot.forges.access import TokenAccess
from mirrorbot.home import Home
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.service.running import Health
from mirrorbot.service.web.app import create_app
from mirrorbot.settings.model import App, Config, Mirror, Web
from mirrorbot.store import Store
from mirrorbot.sync.context import SyncContext
from tests.support.cli import COMMAND
from tests.support.waiting import wait_until

TOKEN = "the-token-of-the-page"
SECRET = "the-secret-of-the-hook"
SAME_ORIGIN = {"Sec-Fetch-Site": "same-origin"}

_delivery_numbers = itertools.count()


class Desk:
    def __init__(self, *mirrors, token=None, secret=None, host="127.0.0.1", port=0):
        self.config = Config(
            app=App(id=1, webhook_secret=secret), web=Web(host=host, port=port, token=token)
        )
        self.home = Home.from_environment()
        self.scheduled = list(mirrors)
        self.queued, self.forced, self.accounts = [], [], []
        self.alive, self.problems = True, ()
        self.activities, self.started_at = {}, 0

    def mirrors(self):
        return self.scheduled

    def context(self):
        return SyncContext(self.config, TokenAccess(self.config), self.home)

    def request_sync(self, mirrors, *, force=False):
        self.queued += mirrors
        self.activities = dict.fromkeys(mirrors, "queued") | self.activities
        self.forced += mirrors if force else []

    def request_discovery(self, account=None):
        self.accounts.append(account)

    def next_run(self, mirror):
        return datetime.now(UTC) + timedelta(minutes=40)

    def health(self):
        return Health(
            self.alive,
            len(self.queued),
            self.problems,
            activities=self.activities,
            started_at=self.started_at,
        )

    def client(self, local=True):
        return create_app(self, local=local).test_client()

    def record(self, *results, ago=0):
        with Store.open(self.config, self.home) as store:
            store.mirrors.record(results, time.time() - ago)

    def reload(self, token):
        web = self.config.web.model_copy(update={"token": token and SecretStr(token)})
        self.config = self.config.model_copy(update={"web": web})

    def damage_database(self):
        self.home.state.mkdir(exist_ok=True)
        (self.home.state / "mirrorbot.db").write_text("This is no database. " * 20)


def mirror(fork, **keys):
    return Mirror(**{"name": fork, "fork": fork, **keys})


def result(fork, outcome="up-to-date", reason="Nothing new upstream.", **fields):
    return SyncResult(fork, fork, Outcome(outcome), reason, **{"branch": "main", **fields})


def signed(event, payload, *, secret=SECRET, delivery=None):
    """The arguments of a POST to /webhook."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or f"delivery-{next(_delivery_numbers)}",
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    return {"data": body, "headers": headers}


@contextmanager
def serving(log):
    """Run `mirrorbot serve` in its own process, and give its address."""

    def address():
        assert process.poll() is None, log.read_text()
        events = map(json.loads, log.read_text().split("\n")[:-1])
        return next((e["message"].split()[-1] for e in events if "Serving" in e["message"]), None)

    with log.open("w") as stream:
        process = subprocess.Popen([*COMMAND, "serve", "--port=0", "--json-logs"], stderr=stream)
    try:
        yield wait_until(address, "the address")
        process.terminate()
        assert process.wait(30) == 0
    finally:
        process.kill()
