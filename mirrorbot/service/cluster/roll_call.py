"""What `serve` can tell of its workers from their heartbeats."""

import logging
import time

from mirrorbot.service.cluster import machines
from mirrorbot.service.cluster.broker import Broker
from mirrorbot.service.problems import Problems
from mirrorbot.settings.model import Config
from mirrorbot.wording import counted, listed

_NOBODY = "No worker is running, so nothing is synced. Start one with `mirrorbot worker`."

_log = logging.getLogger(__name__)


class RollCall:
    """Reports workers that are missing, or set up differently.

    It waits out a start, Redis's restart, and a reload of one process after another.
    """

    def __init__(self, broker: Broker, problems: Problems) -> None:
        self._broker, self._problems = broker, problems
        self._config: Config | None = None
        self._setup: dict[str, str] = {}
        self._present: dict[str, str] = {}
        """The names of the machines, by id."""
        self.start_over()

    @property
    def workers(self) -> int:
        return len(self._present)

    def start_over(self) -> None:
        self._began = self._well_at = time.monotonic()

    def take(self, config: Config) -> None:
        if config is not self._config:
            self._config, self._setup = config, machines.setup_of(config)
        living, now = machines.living(self._broker), time.monotonic()
        names = {machine.id: machine.name for machine in living}
        self._note(names if now - self._began >= self._broker.takeover else self._present | names)
        findings = list(filter(None, map(self._mismatch, living))) if living else [_NOBODY]
        if not findings:
            self._well_at = now
        if not findings or now - self._well_at >= self._broker.takeover:
            self._problems.note("the workers", *sorted(findings))

    def _note(self, present: dict[str, str]) -> None:
        earlier, self._present = self._present, present
        for machine in present.keys() - earlier.keys():
            _log.info("The worker on %s has joined.", present[machine])
        for machine in earlier.keys() - present.keys():
            left = counted(len(present), "worker")
            _log.warning("The worker on %s is gone, which leaves %s.", earlier[machine], left)

    def _mismatch(self, machine: machines.Machine) -> str | None:
        parts = [part for part, own in self._setup.items() if machine.setup.get(part) != own]
        if not parts:
            return None
        return (
            f"The worker on {machine.name} differs from `serve` in its {listed(parts)}, so its "
            "jobs may be skipped or done by other rules. Give every process the same release, "
            "config and variables, then reload or restart it."
        )
