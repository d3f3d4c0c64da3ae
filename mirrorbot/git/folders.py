"""Remotes that are folders on this machine, which we can look into."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mirrorbot.git.environment import isolated_environment
from mirrorbot.git.process import run_git

# A living git holds a ref's lock for milliseconds, and itself waits one second at most.
_ABANDONED_AFTER = 10.0


def is_folder(url: str) -> bool:
    return _git_folder(url) is not None


def refuses_checked_out_branch(url: str) -> bool:
    """Whether this is a clone that takes no push to the branch it is on."""
    folder = _git_folder(url)
    if not folder or folder.name != ".git":
        return False
    asked = [f"--git-dir={folder}", "config", "receive.denyCurrentBranch"]
    setting = run_git(folder, asked, env=isolated_environment([])).output.strip().lower()
    return setting in (b"", b"refuse", b"true")


def clear_abandoned_locks(url: str, refs: Iterable[str]) -> bool:
    """Waits until each lock on these refs is released or old. False if some may remain.

    A push to a folder runs the receiving git here too, so a crash of ours can leave its locks.
    """
    if not (folder := _git_folder(url)):
        return False
    deadline = time.monotonic() + _ABANDONED_AFTER
    for name in (*refs, "HEAD", "packed-refs"):
        lock = folder / f"{name}.lock"
        with suppress(FileNotFoundError):
            while time.time() - lock.stat().st_mtime < _ABANDONED_AFTER:
                if time.monotonic() > deadline + 1:
                    return False
                time.sleep(0.1)
            lock.unlink()
    return True


def _git_folder(url: str) -> Path | None:
    folder = Path(url.removeprefix("file://"))
    if not (folder.is_absolute() and folder.is_dir()):
        return None
    return folder / ".git" if (folder / ".git").is_dir() else folder
