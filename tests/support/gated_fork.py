from pathlib import Path

from tests.support.repos import Repo
from tests.support.waiting import wait_until

YEARLY = "0 0 1 1 *"


class GatedFork:
    """A fork that is behind. A push to it waits at a gate, and a second sync shows as another."""

    def __init__(self, folder):
        self.upstream = Repo.create(folder / "upstream.git")
        self.upstream.commit("Begin", {"a.txt": "1"})
        self.repo = self.upstream.clone(folder / "fork.git")
        self.upstream.commit("Teach the parser tabs", {"a.txt": "2"})
        self.gate, self._arrivals = folder / "gate", folder / "arrivals"
        self._arrivals.touch()
        hook = self.repo.path / "hooks" / "pre-receive"
        hook.parent.mkdir()
        hook.write_text(
            f"#!/bin/sh\necho $$ $MIRRORBOT_HOME >>'{self._arrivals}'\n"
            f"while [ -e '{self.gate}' ]; do echo waiting; sleep 0.1; done\n"
        )
        hook.chmod(0o755)

    def rule(self, schedule=YEARLY):
        return {"fork": str(self.repo), "upstream": str(self.upstream), "schedule": schedule}

    def pushes(self):
        """The process at the gate and the worker's name, for each push so far."""
        lines = map(str.split, self._arrivals.read_text().splitlines())
        return [(int(pid), Path(home).name) for pid, home in lines]

    def wait_for_push(self, count=1):
        wait_until(lambda: len(self.pushes()) >= count, f"push number {count}")
        return self.pushes()[count - 1]

    def wait_until_level(self):
        wait_until(lambda: self.repo.tip() == self.upstream.tip(), "the fork to catch up")
