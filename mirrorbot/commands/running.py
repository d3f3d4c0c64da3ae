"""Runs one command from start to end: checkout, sandbox, output and the files taken back."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from mirrorbot.commands.checkouts import SIDES, check_out, copy_objects, read_regular_file
from mirrorbot.commands.folders import Exit, Interrupted, command_folder
from mirrorbot.commands.model import Request, Verdict
from mirrorbot.commands.sandbox import Confinement
from mirrorbot.git.repository import Repository
from mirrorbot.home import Home
from mirrorbot.redaction import holds_known_secret, redact
from mirrorbot.wording import span

_MOST_LINES, _MOST_CHARACTERS = 40, 3000
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Report:
    """What a command did, before any of it is in a repository."""

    passed: bool
    output: str
    contents: tuple[bytes | None, ...] = ()

    def verdict(self, cache: Repository) -> Verdict:
        """Write the files that were taken back to the cache."""
        blobs = (
            None if content is None else cache.write_object("blob", content)
            for content in self.contents
        )
        return Verdict(self.passed, self.output, tuple(blobs))


def run_command(
    command: str,
    request: Request,
    confinement: Confinement,
    home: Home,
    cache: AbstractContextManager[Repository],
    should_stop: Callable[[], bool] = lambda: False,
) -> Report:
    """Run it in a new checkout. `cache` is entered only to copy from, before the command starts.

    Raises MirrorbotError for whatever says nothing about the tree, such as a broken sandbox.
    """
    confinement.require_working()
    with command_folder(home) as folder:
        with cache as repository:
            head = copy_objects(repository, request, folder.path)
        check_out(head, request, folder.path)
        before = [read_regular_file(folder.path, file.path) for file in request.files]
        inside = confinement.seen_as(folder.path)
        environment = confinement.environment(folder.path)
        if request.files:
            environment |= {f"MIRRORBOT_{side.upper()}": str(inside / side) for side in SIDES}
        shell = _write_script(command, request, folder.path, inside)
        timeout = confinement.settings.timeout.total_seconds()
        ended = folder.run(confinement.wrap(shell, folder.path), environment, timeout, should_stop)
        if (ended.status or 0) < 0 and not confinement.is_off:
            raise Interrupted  # Nothing inside the sandbox can signal bubblewrap itself.
        if ended.status != 0:
            # Bubblewrap's own failure has a status like any other.
            confinement.require_working()
            return Report(False, _end_of(ended, timeout))
        after = [read_regular_file(folder.path, file.path) for file in request.files]
    output = _end_of(ended, timeout) if request.files else ""
    return Report(True, output, tuple(map(_taken_back, before, after)))


def _write_script(command: str, request: Request, folder: Path, inside: Path) -> list[str]:
    """Put the command in a file, since it may hold a secret, and return what runs it."""
    # As in CI, a failing line ends the script; otherwise only the last would count.
    options = ["-e"] if "\n" in command else []
    (folder / "command").write_text(f"{command}\n", encoding="utf-8")
    paths = (f"./{file.path}" if file.path.startswith("-") else file.path for file in request.files)
    return ["/bin/sh", *options, str(inside / "command"), *paths]


def _taken_back(before: tuple[bytes, int] | None, after: tuple[bytes, int] | None) -> bytes | None:
    """Return the content that a command wrote, or None if it is untouched or gained a secret.

    An untouched file is no answer, since a binary conflict has no markers.
    """
    if after is None or after == before:
        return None
    if holds_known_secret(after[0]) and not (before and holds_known_secret(before[0])):
        return None
    return after[0]


def _end_of(ended: Exit, timeout: float) -> str:
    """The last lines as a terminal would show them, masked, and how a failing command ended."""
    text = _COLOURS.sub("", ended.output.decode(errors="replace"))
    lines = [line.rstrip().rpartition("\r")[2] for line in text.split("\n")]
    masked = redact(_CONTROL.sub("", "\n".join(lines))).strip("\n")
    end = "\n".join(masked.split("\n")[-_MOST_LINES:])[-_MOST_CHARACTERS:]
    if ended.status is None:
        return f"{end}\n[timed out after {span(timeout)}; raise the sandbox's `timeout`]".lstrip()
    return f"{end}\n[exit status {ended.status}]".lstrip("\n") if ended.status else end
