"""Forks of moving upstreams, two workers, and every server failing in turn."""

import random
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import psutil
import requests

from mirrorbot.store import StoreError, tables
from tests.benchmarks import soak_checks as checks
from tests.benchmarks.soak_faults import ROUNDS
from tests.benchmarks.soak_world import World
from tests.fakes.github.app import key_pair
from tests.fakes.github.server import FakeGitHub
from tests.fakes.slack import WEBHOOK_PATH, FakeSlack
from tests.support.daemons import Deployment
from tests.support.gitea_host import GiteaHost
from tests.support.gitea_server import BOT, GiteaServer
from tests.support.hosts import GitHubHost
from tests.support.servers import PostgresServer, RedisServer

_SIGNING_KEY = "the-key-that-signs-digests"
_LONGEST_STRIDE = 30


@dataclass(frozen=True)
class Size:
    on_github: tuple
    """How many forks each upstream has."""
    on_gitea: tuple
    schedule: str
    stride: int
    """How many forks are brought level between two faults."""
    takeover: int
    patience: float
    """Seconds to wait, at the start and after the last fault, before judging what there is."""


FULL = Size((20,) * 8, (20,) * 2, schedule="30s", stride=25, takeover=10, patience=900)
SHORT = Size((6,), (2,), schedule="6s", stride=1, takeover=6, patience=400)


class Soak(ExitStack):
    def __init__(self, folder, size):
        super().__init__()
        self.folder, self.size, self.takeover = folder, size, size.takeover
        self.pending_faults, self.seen = [], {"the processes' arguments": b""}
        self._began = time.monotonic()

    def run(self):
        """Returns what is wrong, for each requirement."""
        self._set_up()
        self._say("started; waiting for the first pass")
        if not self._wait_until(self._has_begun):
            return {"the first pass ends": ["it did not"]}
        chance = random.Random(1)
        for faults in ROUNDS:
            for upstream in self.world.upstreams:
                self.world.move(upstream)
            for fault in faults:
                for fork in chance.sample(self.world.forks, max(1, len(self.world.forks) // 50)):
                    fork.patch()
                self._let_work_go_on()
                self._say(f"{self._count_behind()} behind: {fault.__name__.replace('_', ' ')}")
                fault(self)
        # Faults that wait for a write need one, however the rounds went.
        while not all(fault.fired for fault in self.pending_faults) and self._settle():
            self.world.move(self.world.upstreams[-1])
        self._say("no more faults")
        self._settle()
        self._say("settled")
        return self._judge()

    def busy_worker(self):
        """One that is running git, if any soon is."""
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            for worker in self.workers:
                if any(line.startswith("git ") for line in self._command_lines(worker)):
                    return worker
            time.sleep(0.02)
        return self.workers[0]

    def _set_up(self):
        enter, folder = self.enter_context, self.folder
        self.redis, self.postgres = enter(RedisServer()), enter(PostgresServer())
        self.gitea, self.receiver = enter(GiteaServer()), enter(FakeSlack())
        self.github, self.slack = enter(FakeGitHub(folder / "github")), enter(FakeSlack())
        self.world = World(folder / "desks")
        gitea, github = GiteaHost(self.gitea, folder / "gitea"), GitHubHost(self.github)
        for host, projects in ((gitea, self.size.on_gitea), (github, self.size.on_github)):
            for forks in projects:
                self.world.add_project(host, forks)
        environment = gitea.environment | github.environment | {"GITHUB_TOKEN": ""}
        environment |= {"APP_KEY": key_pair()[0], "SLACK_URL": self.slack.webhook}
        environment |= {"SIGNING_KEY": _SIGNING_KEY}
        servers = {"redis": self.redis, "database_url": self.postgres.new_database()}
        self.cluster = enter(
            Deployment(folder / "cluster", environment, takeover=self.takeover, **servers)
        )
        signed = {"webhook": f"{self.receiver.url}/receiver", "webhook_secret": "${SIGNING_KEY}"}
        self.cluster.configure(
            app={"id": self.github.app.id, "private_key": "${APP_KEY}"},
            mirrors=self.world.rules(self.size.schedule),
            digests=[
                {"name": "checked", "schedule": self.size.schedule, **signed},
                {"name": "slack", "schedule": "60s", "slack_webhook": "${SLACK_URL}"},
            ],
        )
        self.store = enter(self.cluster.store())
        self.workers = [self.cluster.worker(name) for name in ("east", "west")]
        self.serve = self.cluster.serve().wait_for("Serving on")
        for worker in self.workers:
            worker.wait_for("Taking jobs")

    def _has_begun(self):
        return len(self.store.cursors.read("checked").cursors) == len(self.world.forks)

    def _let_work_go_on(self):
        """By progress, so that faults strike in the midst of work on a slow machine too."""
        goal = max(0, self._count_behind() - self.size.stride)
        self._wait_until(lambda: self._count_behind() <= goal, _LONGEST_STRIDE)

    def _settle(self):
        return self._wait_until(lambda: not self._count_behind() and not self._digest_gaps())

    def _count_behind(self):
        """By the bot's own word, which is only a cheap sign of when to go on."""
        results = {state.mirror: state.result for state in self.store.mirrors.states()}
        return sum(
            results[fork.name].upstream_commit != list(fork.upstream.pushed)[-1]
            or results[fork.name].outcome
            not in (("proposed",) if fork.method == "none" else ("synced", "up-to-date"))
            for fork in self.world.forks
        )

    def _wait_until(self, condition, seconds=None):
        deadline = time.monotonic() + (seconds or self.size.patience)
        while time.monotonic() < deadline:
            for daemon in self.cluster.daemons:
                assert daemon.process.poll() is None, daemon.log
                self._command_lines(daemon)
            with suppress(StoreError):
                if condition():
                    return True
            time.sleep(1)
        return False

    def _digest_gaps(self):
        return checks.digest_gaps(self.world.forks, self.receiver.received)

    def _judge(self):
        for page in ("/", "/metrics"):
            self.seen[page] = requests.get(self.serve.url + page, timeout=120).content
        daemons, forks = self.cluster.daemons[::-1], self.world.forks
        unclean = [f"{d.home.name} ended with {status}" for d in daemons if (status := d.stop())]
        unclean += [line for daemon in daemons for line in daemon.bugs()]
        return {
            "every fork converges": [p for fork in forks for p in checks.unconverged(fork)],
            "no commit is lost": [p for fork in forks for p in checks.lost_commits(fork)],
            "no pull request is doubled": [p for fork in forks for p in checks.doubled_pulls(fork)],
            "no digest is missing": self._digest_gaps() + self.slack.complaints,
            "no secret is anywhere": checks.leaks(self._secrets(), self._places()),
            "each process ends cleanly": unclean,
        }

    def _secrets(self):
        installations = self.github.app.installations.values()
        tokens = [token for installation in installations for token in installation.secrets]
        return {f"App token {number}": token for number, token in enumerate(tokens)} | {
            "the App's key": key_pair()[0].splitlines()[3],
            "the Gitea token": self.gitea.tokens[BOT],
            "Redis's password": self.redis.password,
            "PostgreSQL's password": self.postgres.password,
            "Slack's webhook": WEBHOOK_PATH,
            "the signing key": _SIGNING_KEY,
        }

    def _places(self):
        yield from self.seen.items()
        yield "Redis", self.redis.history()
        for table in tables.metadata.tables:
            rows = self.postgres.query(self.cluster.database_url, f"SELECT t::text FROM {table} t")
            yield f"the table {table}", repr(rows).encode()
        for file in self.cluster.folder.rglob("*"):
            if file.is_file():
                yield str(file), file.read_bytes()

    def _command_lines(self, daemon):
        lines = []
        for process in daemon.family():
            with suppress(psutil.Error):
                lines.append(" ".join(process.cmdline()))
        self.seen["the processes' arguments"] += "\n".join(lines).encode(errors="replace")
        return lines

    def _say(self, news):
        print(f"{time.monotonic() - self._began:5.0f} s  {news}", file=sys.stderr, flush=True)
