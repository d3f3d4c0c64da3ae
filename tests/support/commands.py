"""Helps tests see what commands did outside their sandbox."""

import os
import uuid
from pathlib import Path

import psutil

from tests.support.needs import need_program


class Tally:
    """A folder that commands may write to, in which they count their runs."""

    def __init__(self, folder):
        need_program("bwrap")
        self.folder = folder / "tally"
        self.folder.mkdir()
        self.sandbox = {"writable": [str(self.folder)]}
        self.count = f"echo run >> {self.folder}/runs"
        self.wait = f"{self.count}; until [ -e {self.folder}/go ]; do sleep 0.1; done"

    @property
    def runs(self):
        file = self.folder / "runs"
        return len(file.read_text().splitlines()) if file.exists() else 0

    def let_go(self):
        (self.folder / "go").touch()


class Sleepers:
    """A command that never ends, and whose child leaves its session as a build daemon does."""

    def __init__(self):
        self._seconds = str(10**6 + uuid.uuid4().int % 10**8)
        self.daemon = f"(setsid sleep {self._seconds} &)"
        self.command = f"{self.daemon}; sleep {self._seconds}"

    def alive(self):
        processes = psutil.process_iter(["cmdline"])
        return sum(each.info["cmdline"] == ["sleep", self._seconds] for each in processes)


def checkouts(home=None):
    return list(Path(home or os.environ["MIRRORBOT_HOME"]).glob("caches/checkouts/*"))
