"""Runs one git command through GitPython, and never leaves it behind."""

import os
import re
import selectors
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from shutil import which
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryFile
from time import monotonic

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.environment import foreign_variables, isolated_environment

OLDEST_GIT = (2, 39)
_SECONDS_TO_TIDY_UP = 3
_ALWAYS = {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}


class GitError(MirrorbotError):
    """Git failed for a reason that may lie in the cache."""


@dataclass(frozen=True)
class Finished:
    status: int
    output: bytes
    errors: str
    timed_out: bool = False


@dataclass(frozen=True)
class Watch:
    """How to follow a command that may hang, such as one that talks to a remote."""

    silence_limit: float
    on_progress: Callable[[str], None] = lambda _: None


def run_git(
    folder: Path,
    arguments: Sequence[str],
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    lock: int | None = None,
    watch: Watch | None = None,
) -> Finished:
    """Run one git command to its end.

    Git inherits `lock`, so the cache stays locked if we are killed and git is not.
    """
    try:
        # Importing GitPython starts git, which a pass with nothing new never needs.
        from git import Git, GitCommandNotFound
    except Exception as error:  # It has several ways to say that `git version` failed.
        raise _git_does_not_run() from error

    env = _ALWAYS | dict(env or {})
    # GitPython can add variables but not remove them.
    foreign = [name for name in foreign_variables() if name not in env]
    unset = ["env", *(f"-u{name}" for name in foreign)] if foreign else []
    try:
        with _input(stdin, in_a_file=bool(watch)) as source:
            handle = Git(folder).execute(
                [*unset, "git", *arguments],
                as_process=True,
                istream=source,
                env=env,
                pass_fds=() if lock is None else (lock,),
                start_new_session=True,
            )
    except GitCommandNotFound as error:
        raise _git_does_not_run() from error
    assert handle.proc
    with handle.proc as process:
        try:
            if watch:
                return _follow(process, watch)
            output, errors = process.communicate(stdin or None)
            return Finished(process.returncode, output, errors.decode(errors="replace"))
        finally:
            _stop(process)


@contextmanager
def _input(content: bytes, *, in_a_file: bool) -> Iterator[int | None]:
    """Choose git's standard input.

    A watched command reads from a file, so that writing to it can never block the watch.
    """
    if not (content and in_a_file):
        yield PIPE if content else None
        return
    with TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


def require_recent_git() -> None:
    _require_recent_git_in(os.environ.get("PATH"))


@cache
def _require_recent_git_in(_search_path: str | None) -> None:
    finished = run_git(Path("/"), ["version"], env=isolated_environment([]))
    said = finished.output.decode(errors="replace").strip()
    version = re.search(r"(\d+)\.(\d+)", said)
    if not version or tuple(map(int, version.groups())) < OLDEST_GIT:
        raise _needs_git(f"{said or 'This git'} is too old to merge without a work tree")


def _git_does_not_run() -> MirrorbotError:
    if which("git"):
        return MirrorbotError("`git version` fails; mend what it complains of, such as its config.")
    return _needs_git("git was not found on PATH")


def _needs_git(cause: str) -> MirrorbotError:
    return MirrorbotError(f"{cause}; install git {OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later.")


def _follow(process: "Popen[bytes]", watch: Watch) -> Finished:
    assert process.stdout
    assert process.stderr
    output, errors = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, errors)
        last_heard = monotonic()
        while selector.get_map():
            # A shared SSH connection can outlive git and keep the pipes open.
            exited = process.poll() is not None
            ready = selector.select(0 if exited else 0.2)
            if not ready and exited:
                break
            if not ready and monotonic() - last_heard > watch.silence_limit:
                return Finished(-1, bytes(output), errors.decode(errors="replace"), timed_out=True)
            for stream, _ in ready:
                last_heard = monotonic()
                chunk = os.read(stream.fd, 1 << 16)
                stream.data.extend(chunk)
                if not chunk:
                    selector.unregister(stream.fileobj)
                elif stream.data is errors:
                    watch.on_progress(chunk.decode(errors="replace"))
    return Finished(process.wait(), bytes(output), errors.decode(errors="replace"))


def _stop(process: "Popen[bytes]") -> None:
    # SIGTERM comes first because it lets git remove its lock files.
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError, TimeoutExpired):
                os.killpg(process.pid, stop_signal)
                process.wait(_SECONDS_TO_TIDY_UP)
