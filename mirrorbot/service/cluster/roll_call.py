"""What `serve` can tell of its workers from their heartbeats."""

import time

from mirrorbot.service.cluster import machines
from mirrorbot.service.cluster.broker import Broker
from mirrorbot.settings.model import Config
from mirrorbot.wording import listed

_NOBODY = "No worker is running, so nothing is synced. Start one with `mirrorbot worker`."
_HOSTS_NAMED = 5


class RollCall:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._config: Config | None = None
        self._setup = ""
        self._well_at = time.monotonic()

    def problems(self, config: Config) -> list[str]:
        """Only those that outlast a start, or a reload of one process after another."""
        if config is not self._config:
            self._config, self._setup = config, machines.setup_of(config)
        if not (problems := self._findings()):
            self._well_at = time.monotonic()
        return problems if time.monotonic() - self._well_at >= self._broker.takeover else []

    def _findings(self) -> list[str]:
        if not (living := machines.living(self._broker)):
            return [_NOBODY]
        if hosts := sorted({machine.host for machine in living if machine.setup != self._setup}):
            return [
                f"A worker on {listed(hosts, _HOSTS_NAMED)} has another release, config or set of "
                "variables than `serve`, so its jobs may be skipped or done by other rules. Give "
                "every process the same, then reload or restart each."
            ]
        return []
