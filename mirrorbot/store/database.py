"""Connections, transactions and the schema's version, on SQLite and PostgreSQL."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.home import Home
from mirrorbot.redaction import remember_secret
from mirrorbot.settings.model import Config
from mirrorbot.settings.secrets import reveal
from mirrorbot.store import tables
from mirrorbot.store.failed_writes import FailedWrites, Purpose

# Oldest first. Listed here so that opening a current database need not import Alembic.
REVISIONS = ("0001", "0002")
MIGRATIONS = Path(__file__).with_name("migrations")

_LOCK_WAIT_SECONDS = 60
_TAKE_WRITE_LOCK = sa.select(
    # A machine that dies with the lock must not stop all the others.
    sa.func.set_config("idle_in_transaction_session_timeout", f"{_LOCK_WAIT_SECONDS}s", True),
    sa.func.pg_advisory_xact_lock(int.from_bytes(b"mirrorbt")),
)

# Alembic keeps the running migration in module-level state.
_alembic_in_use = threading.Lock()

# `vars` lets the records, which are dataclasses, be stored as they are.
_create_engine = partial(sa.create_engine, json_serializer=partial(json.dumps, default=vars))


class StoreError(MirrorbotError):
    """The database cannot be opened, read or written."""


def default_file(home: Home) -> Path:
    return home.state / "mirrorbot.db"


def database_url(config: Config, home: Home) -> sa.URL:
    if config.database_url is None:
        return sa.URL.create("sqlite", database=str(default_file(home)))
    try:
        url = sa.make_url(reveal(config.database_url))
    except (ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    remember_secret(url.password or "")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    raise UsageError("database_url must look like postgresql://USER@HOST/NAME or sqlite:///PATH.")


class Database:
    def __init__(
        self, url: sa.URL, *, create: bool = True, failures: FailedWrites | None = None
    ) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self._failures, self._reopening = failures, threading.Lock()
        self._opened_file: tuple[int, int] | None = None
        self.name = str(url.database if self._sqlite else url.set(query={}))
        with self._explained():
            self._engine = (
                _sqlite_engine(Path(self.name), create) if self._sqlite else _postgres_engine(url)
            )
        try:
            self._migrate()
        except StoreError:
            self.close()
            raise
        self._opened_file = self._file_identity() if create else None

    @classmethod
    def in_file(cls, file: Path) -> "Database":
        return cls(sa.URL.create("sqlite", database=str(file)))

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        self._follow_replaced_file()
        with self._explained(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, purpose: Purpose | None = None) -> Iterator[sa.Connection]:
        """Begin a transaction, one at a time, so that what it reads holds until it commits.

        With a `purpose`, a failure shows in `write_problem` until such a write succeeds.
        """
        try:
            self._follow_replaced_file()
            with self._transaction() as connection:
                yield connection
        except StoreError as error:
            if purpose and self._failures:
                self._failures.note(purpose, str(error))
            raise
        if purpose and self._failures:
            self._failures.clear(purpose)

    def write_problem(self) -> str | None:
        """Why writes fail, going by a trial that is rolled back and by recent real ones."""
        try:
            with self.reading() as connection:
                self._try_to_write(connection)
        except StoreError as error:
            return str(error)
        return self._failures.latest() if self._failures else None

    def _try_to_write(self, connection: sa.Connection) -> None:
        try:
            if self._sqlite:
                connection.exec_driver_sql("PRAGMA busy_timeout = 0")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.execute(tables.chores.insert().values(name=uuid.uuid4().hex, done_at=0))
        except OperationalError as error:
            # Busy means that another is writing. If it never ends, real writes fail and say so.
            if getattr(error.orig, "sqlite_errorname", "") != "SQLITE_BUSY":
                raise
        finally:
            connection.rollback()
            if self._sqlite:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_TAKE_WRITE_LOCK)
            yield connection

    def _follow_replaced_file(self) -> None:
        """Reopen a SQLite file that was replaced or deleted, since connections keep the old one."""
        with self._reopening:
            if self._opened_file and self._opened_file != self._file_identity():
                self._engine.dispose()
                with self._explained():
                    Path(self.name).parent.mkdir(parents=True, exist_ok=True)
                self._migrate()
                self._opened_file = self._file_identity()

    def _file_identity(self) -> tuple[int, int] | None:
        try:
            status = Path(self.name).stat() if self._sqlite else None
        except OSError:
            return None
        return status and (status.st_dev, status.st_ino)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            # The driver's own words, without the statement and its parameters.
            cause = " ".join(str(getattr(error, "orig", None) or error).split())
            raise StoreError(f"Cannot use the database {self.name}: {cause}") from error

    def _migrate(self) -> None:
        with self._explained(), self._engine.connect() as connection:
            revision = _revision(connection)
        if revision == REVISIONS[-1]:
            return
        if revision is not None and revision not in REVISIONS:
            raise StoreError(
                f"The database {self.name} was written by a newer release of mirrorbot "
                f"(format {revision}) and was left untouched. Upgrade mirrorbot to use it."
            )
        from alembic import command
        from alembic.config import Config as AlembicConfig

        with self._transaction() as connection, _alembic_in_use:
            alembic = AlembicConfig(attributes={"connection": connection})
            alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(alembic, "head")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def _sqlite_engine(file: Path, create: bool) -> sa.Engine:
    # Without an isolation level the driver begins no transaction of its own; `writing` does.
    arguments: dict[str, Any] = {"isolation_level": None, "timeout": _LOCK_WAIT_SECONDS}
    if not create and not file.exists():
        arguments["check_same_thread"] = False
        return _create_engine("sqlite://", connect_args=arguments, poolclass=sa.StaticPool)
    file.parent.mkdir(parents=True, exist_ok=True)
    return _create_engine(sa.URL.create("sqlite", database=str(file)), connect_args=arguments)


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # Without the last two, a server that vanishes is waited for for hours.
    arguments = {"connect_timeout": 10, "keepalives_idle": 20, "tcp_user_timeout": 60_000}
    try:
        return _create_engine(url, pool_pre_ping=True, connect_args=arguments)
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs the cluster extra. In the checkout: pip install '.[cluster]'"
        ) from error
