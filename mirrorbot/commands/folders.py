"""The throw-away folder of one command, and the process that watches over it."""

import fcntl
import json
import os
import selectors
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mirrorbot.commands import keeper
from mirrorbot.errors import TryLater
from mirrorbot.home import Home

_MOST_BYTES_KEPT = 64 * 1024


class Interrupted(TryLater):
    """The command was stopped from outside, which says nothing about the code that it ran on."""

    def __init__(self) -> None:
        super().__init__(
            "The command was stopped before it ended; a later run will start it again."
        )


@dataclass(frozen=True)
class Exit:
    status: int | None
    """None after a timeout."""
    output: bytes
    """The end of standard output and error, as they were interleaved."""


@dataclass(frozen=True)
class CommandFolder:
    path: Path
    keeper: "subprocess.Popen[bytes]"

    def run(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        timeout: float,
        should_stop: Callable[[], bool],
    ) -> Exit:
        """Run one program in the checkout. Nothing that it started outlives this call."""
        orders, report, printed = self.keeper.stdin, self.keeper.stdout, self.keeper.stderr
        assert orders and report and printed  # noqa: PT018
        order = {"arguments": arguments, "environment": environment, "timeout": timeout}
        orders.write(json.dumps(order).encode() + b"\n")
        orders.flush()
        output = b""
        with selectors.DefaultSelector() as selector:
            selector.register(printed, selectors.EVENT_READ)
            selector.register(report, selectors.EVENT_READ)
            while not should_stop():
                ready = [key.fileobj for key, _ in selector.select(0.2)]
                if printed in ready and (chunk := os.read(printed.fileno(), _MOST_BYTES_KEPT)):
                    output = (output + chunk)[-_MOST_BYTES_KEPT:]
                elif report in ready:
                    if status := report.readline().decode().strip():
                        return Exit(None if status == keeper.TIMED_OUT else int(status), output)
                    break
        raise Interrupted


@contextmanager
def command_folder(home: Home) -> Iterator[CommandFolder]:
    """A new folder, which is gone afterwards even if this process is killed."""
    parent = home.caches / "checkouts"
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _sweep(parent)
    path = parent / uuid.uuid4().hex
    with subprocess.Popen(
        [sys.executable, "-I", "-S", keeper.__file__, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
        start_new_session=True,
    ) as process:
        # The parent's lock keeps a sweep from taking a new folder for an abandoned one.
        with _locked(parent):
            path.mkdir()
            in_use = os.open(path, os.O_RDONLY)
            fcntl.flock(in_use, fcntl.LOCK_EX)
        try:
            yield CommandFolder(path, process)
        finally:
            process.communicate()
            os.close(in_use)
            keeper.remove_folder(path)  # In case the keeper was killed.


def _sweep(parent: Path) -> None:
    """Remove the folders whose keepers died too, as in a power cut."""
    with _locked(parent):
        for path in parent.iterdir():
            with suppress(OSError), _locked(path, wait=False):
                keeper.remove_folder(path)


@contextmanager
def _locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
