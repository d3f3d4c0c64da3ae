"""One bare repository per upstream, shared by its forks under one lock.

Upstream's refs keep their own names; each fork's live under `refs/forks/<id>/`.
"""

import fcntl
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

from mirrorbot.errors import MirrorbotError, TryLater
from mirrorbot.git.process import require_recent_git
from mirrorbot.git.remote import Remote
from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import Progress, Transport
from mirrorbot.home import Home
from mirrorbot.redaction import redact

LOCK_PATIENCE = 600.0
_NEW_CACHE = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
_LEFT_BY_A_CRASH = (
    "*.lock",
    "objects/*.lock",
    "objects/info/**/*.lock",
    "objects/pack/tmp_*",
    "objects/pack/*.keep",
    "packed-refs.new",
    "gc.pid",
)


class CacheBusy(TryLater):
    pass


def cache_path(home: Home, url: str, scope: str = "", *, blobless: bool = False) -> Path:
    name = redact(url).partition("?")[0].rstrip("/").removesuffix(".git").rpartition("/")[2]
    label = re.sub(r"\W+", "-", name)[:40]
    return home.caches / f"{label}-{_digest(url, scope, str(blobless))}.git"


def fork_namespace(url: str) -> str:
    return f"refs/forks/{_digest(url)}/"


@contextmanager
def open_cache(
    path: Path, *, blobless: bool = False, namespace: str = "", patience: float = LOCK_PATIENCE
) -> Iterator[Repository]:
    """Lock the cache, and create or repair it. `namespace` is that of the fork at hand."""
    require_recent_git()
    with _locked(path, patience) as lock:
        cache = Repository(path, lock, blobless=blobless)
        ready = path / "ready"
        if not ready.exists():
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir(mode=0o700)
            cache.output("init", "--quiet", "--bare", "--template=", env=_NEW_CACHE)
        ready.touch()
        # Every git of ours holds the lock, so none can be using these.
        for leftover in _leftovers(path, namespace):
            leftover.unlink()
        yield cache
        cache.attempt("gc", "--auto", "--quiet")


def _leftovers(path: Path, namespace: str) -> Iterator[Path]:
    """What a crash may have left. Other forks' refs wait their turn, as there may be thousands."""
    folders = [folder for folder in path.glob("refs/*") if folder.name != "forks"]
    for folder in [*folders, path / namespace] if namespace else folders:
        yield from [folder] if folder.suffix == ".lock" else folder.rglob("*.lock")
    for pattern in _LEFT_BY_A_CRASH:
        yield from path.glob(pattern)


def discard_if_damaged(cache: Repository) -> bool:
    """Have a damaged cache fetched again; it holds nothing of its own."""
    checked = cache.attempt("fsck", "--no-dangling", "--no-progress")
    # Of a commit-graph that it cannot read, git complains and yet exits with 0.
    if checked.status == 0 and "error:" not in checked.errors:
        return False
    (cache.path / "ready").unlink(missing_ok=True)
    return True


@contextmanager
def cached_copy(remote: Remote, home: Home, progress: Progress | None = None) -> Iterator[Path]:
    """A fresh bare copy with every branch and tag, and HEAD."""
    with open_cache(cache_path(home, remote.url)) as cache:
        transport = Transport(cache, remote, "upstream", progress=progress)
        listing = transport.list_refs()
        try:
            transport.fetch(
                listing, [n for n in listing.refs if not n.startswith("refs/mirrorbot/")]
            )
        except MirrorbotError:
            discard_if_damaged(cache)
            raise
        if head := listing.default_branch or next(iter(listing.under("refs/heads/")), None):
            cache.output("symbolic-ref", "HEAD", f"refs/heads/{head}")
        yield cache.path


def prune_caches(home: Home, older_than: timedelta) -> list[str]:
    pruned = []
    for path in sorted(home.caches.glob("*.git")):
        try:
            with _locked(path, patience=0):
                ready = path / "ready"
                last_used = ready.stat().st_mtime if ready.exists() else 0
                if time.time() - last_used > older_than.total_seconds():
                    ready.unlink(missing_ok=True)
                    shutil.rmtree(path)
                    pruned.append(str(path))
        except CacheBusy:
            continue
    # The index of earlier conflicts is made again as it is needed.
    for note in home.caches.glob("conflicts-*/*"):
        with suppress(FileNotFoundError):
            if time.time() - note.stat().st_mtime > older_than.total_seconds():
                note.unlink()
    return pruned


@contextmanager
def _locked(path: Path, patience: float) -> Iterator[int]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("a") as file:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    message = f"Another run is still using {path}; a later run will go on."
                    raise CacheBusy(message) from None
                time.sleep(0.05)
        try:
            yield file.fileno()
        finally:
            # Closing is not enough: a credential daemon started by git has the descriptor too.
            fcntl.flock(file, fcntl.LOCK_UN)


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]
