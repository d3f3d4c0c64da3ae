"""A process that owns one command and its folder, and removes both when mirrorbot lets go.

    mirrorbot  --- {"arguments", "environment", "timeout"} on standard input --->  keeper
               <-- the command's output on standard error, then its status on standard output

Standard input closes however mirrorbot ends, SIGKILL included. This file runs as a script, so it
imports only the standard library.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

TIMED_OUT = "timed-out"
_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def remove_folder(folder: Path) -> None:
    """Remove it, with any folders that a build made read-only, as Go's module cache is."""
    # A git that outlived a killed mirrorbot may still be writing here.
    for _ in range(50):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        subprocess.run(["chmod", "-R", "u+rwx", folder], capture_output=True, check=False)
        time.sleep(0.1)


def _run(
    folder: Path, arguments: list[str], environment: dict[str, str], timeout: float
) -> int | str | None:
    """The command's status, or None if mirrorbot went away first."""
    deadline = time.monotonic() + timeout
    process = subprocess.Popen(
        arguments,
        cwd=folder / "checkout",
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        start_new_session=True,
    )
    try:
        while process.poll() is None:
            if select.select([sys.stdin], [], [], 0.05)[0]:
                return None
            if time.monotonic() > deadline:
                return TIMED_OUT
        return process.returncode
    finally:
        _kill_descendants(process.pid)


def _kill_descendants(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    # On Linux, those that left the group become our children as their parents die.
    with suppress(OSError):
        while children := _children():
            for child in children:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children() -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(status.parent.name))
    return children


def _stop(*_: object) -> None:
    _ignore_stop_signals()
    sys.exit(1)


def _ignore_stop_signals() -> None:
    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)


def _keep(folder: Path) -> None:
    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, _stop)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        if order := sys.stdin.readline():
            if (status := _run(folder, **json.loads(order))) is not None:
                print(status, flush=True)
            sys.stdin.read()
    finally:
        _ignore_stop_signals()
        remove_folder(folder)


if __name__ == "__main__":
    _keep(Path(sys.argv[1]))
