"""Keeps the state in a repository as well, so that a run may start on a fresh disk.

The database is then a working copy. A change to cursors or posts is pushed under a lease before
its transaction commits, so of two runs one wins, and the other starts again from the winner's
state. Runs of mirrors are recorded locally and go with the next push.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple, Protocol, TypeVar

import sqlalchemy as sa

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import RefLocked, RemoteMoved
from mirrorbot.store import tables
from mirrorbot.store.database import Database, StoreError
from mirrorbot.store.snapshots import merge_snapshot, take_snapshot

_TRIES_IN_A_RACE = 20

_Result = TypeVar("_Result")


class StateRepository(Protocol):
    def fetch(self) -> tuple[str, bytes]:
        """The commit and the snapshot that it holds. Both are empty if there is none yet."""

    def push(self, snapshot: bytes, lease: str) -> str:
        """Replace the commit `lease`, or raise RemoteMoved. Returns the new commit."""


class _Base(NamedTuple):
    """What the database last had in common with the repository."""

    commit_id: str = ""
    checksum: str = ""
    last_run: int = 0
    """Runs with a higher id have not been pushed."""


class _LostRace(Exception):
    pass


class SharedState:
    """Keeps the digests' state in step with its copy in `state_repository`.

    Without a repository, a change is a plain transaction and the other methods do nothing.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self.repository: StateRepository | None = None

    def change(self, edit: Callable[[sa.Connection], _Result]) -> _Result:
        """Run `edit` in a transaction, and again on newer state if another run pushes first."""
        for _ in range(_TRIES_IN_A_RACE):
            try:
                with self._database.writing("digests") as connection:
                    result = edit(connection)
                    if self.repository:
                        _push(connection, self.repository)
                return result
            except _LostRace:
                self.pull()
        raise StoreError("The state repository kept changing, or its ref is locked; run again.")

    def push(self) -> None:
        """Push the runs that have been recorded."""
        if self.repository:
            self.change(lambda _: None)

    def pull(self) -> None:
        """Take in what other runs have pushed."""
        if not self.repository:
            return
        with self._database.reading() as connection:
            base = _read_base(connection)
        with _explained():
            commit, snapshot = self.repository.fetch()
        if commit == base.commit_id:
            return
        with self._database.writing() as connection:
            if _read_base(connection) != base:
                return  # Another thread has pushed or pulled since.
            if commit:
                merge_snapshot(connection, snapshot, runs_after=base.last_run)
            _write_base(connection, _Base(commit, sha256(snapshot).hexdigest(), base.last_run))


def _push(connection: sa.Connection, repository: StateRepository) -> None:
    base, snapshot = _read_base(connection), take_snapshot(connection)
    if (checksum := sha256(snapshot).hexdigest()) == base.checksum:
        return
    with _explained():
        try:
            commit = repository.push(snapshot, base.commit_id)
        except (RemoteMoved, RefLocked):
            raise _LostRace from None
    last_run = connection.scalar(sa.select(sa.func.max(tables.runs.c.id)))
    _write_base(connection, _Base(commit, checksum, last_run or 0))


def _read_base(connection: sa.Connection) -> _Base:
    return _Base(*connection.execute(tables.shared_state.select()).first() or ())


def _write_base(connection: sa.Connection, base: _Base) -> None:
    connection.execute(tables.shared_state.delete())
    connection.execute(tables.shared_state.insert().values(base._asdict()))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (MirrorbotError, OSError) as error:
        raise StoreError(f"Cannot use the state repository. {error}") from error
