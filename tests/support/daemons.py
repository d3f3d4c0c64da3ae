"""`serve` and `worker` as real processes, each with its own home, as on its own machine."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress

import psutil

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from tests.support.cli import COMMAND
from tests.support.servers import free_port
from tests.support.waiting import wait_until

TAKEOVER = 6


class Daemon:
    def __init__(self, folder, arguments, environment):
        self.home, self.log_file = folder, folder.with_suffix(".log")
        self._arguments = list(map(str, arguments))
        self._environment = os.environ | environment | {"MIRRORBOT_HOME": str(folder)}

    def start(self):
        with self.log_file.open("ab") as log:
            self.process = psutil.Popen(
                [*COMMAND, *self._arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    @property
    def log(self):
        return self.log_file.read_text()

    def bugs(self):
        signs = ("a bug in mirrorbot", "rashed.", "Unrecoverable", "raised unexpected")
        return [line for line in self.log.splitlines() if any(sign in line for sign in signs)]

    def wait_for(self, words, times=1):
        def said():
            assert self.process.poll() is None, self.log
            return self.log.count(words) >= times

        wait_until(said, f"{self.home.name} to say {words!r}")
        return self

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def signal_all(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        """As when the machine loses power."""
        if self.process.poll() is None:
            self.signal_all(signal.SIGKILL)
            self.process.wait(60)

    def stop(self):
        """Returns the exit status."""
        self.process.terminate()
        return self.process.wait(120)


class Deployment(ExitStack):
    """One config and the processes that run by it. Without servers it is a single process's."""

    def __init__(self, folder, environment=(), *, redis=None, database_url=None, takeover=4):
        super().__init__()
        folder.mkdir(parents=True)
        self.folder, self.config_file = folder, folder / "mirrorbot.yml"
        self.environment, self.database_url, self.daemons = dict(environment), database_url, []
        self._servers = {}
        if redis:
            self.environment |= {"BROKER_URL": redis.url, "DATABASE_URL": database_url}
            self._servers = {"broker_url": "${BROKER_URL}", "database_url": "${DATABASE_URL}"}
            self._servers["takeover_after"] = f"{takeover}s"

    def configure(self, **settings):
        self.config_file.write_text(json.dumps(self._servers | settings, indent=1))

    def serve(self, name="serve"):
        port = free_port()
        daemon = self._start(name, "serve", "--port", port)
        daemon.url = f"http://127.0.0.1:{port}"
        return daemon

    def worker(self, name, concurrency=2):
        return self._start(name, "worker", "--verbose", "--concurrency", concurrency)

    def store(self):
        return Store.open(Config(database_url=self.database_url), Home.at(self.folder / "serve"))

    def _start(self, name, *arguments):
        arguments = (*arguments, "--config", self.config_file)
        daemon = Daemon(self.folder / name, arguments, self.environment).start()
        self.callback(daemon.kill)
        self.daemons.append(daemon)
        return daemon
