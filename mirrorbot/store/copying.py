"""Moves a whole state from SQLite into PostgreSQL."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from mirrorbot.errors import UsageError
from mirrorbot.store import tables
from mirrorbot.store.database import Database

_ROWS_AT_ONCE = 1000
# Leases are the target's own: they belong to running processes, not to the state.
_STATE = [table for table in tables.metadata.sorted_tables if table is not tables.leases]


def holds_state(file: Path) -> bool:
    """Whether the file is a database of mirrorbot's.

    Opening another program's database as a `Database` would add our tables to it.
    """
    existing = f"{file.absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(existing, uri=True)) as connection:
        connection.execute(f"SELECT 1 FROM alembic_version, {tables.cursors.name} LIMIT 0")
        return True
    return False


def require_copied(target: Database, file: Path) -> None:
    """Raise if PostgreSQL is empty while the SQLite file holds state.

    Starting afresh by mistake would leave out of the digests what they have yet to tell.
    """
    if _has_run(target) or not holds_state(file):
        return
    with closing(Database.in_file(file)) as source:
        if _has_run(source):
            raise UsageError(
                f"{target.name} is empty, but {file} holds state. Run `mirrorbot state copy` "
                "first, or move that file away to start afresh."
            )


def _has_run(database: Database) -> bool:
    with database.reading() as connection:
        return connection.execute(tables.branches.select().limit(1)).first() is not None


def copy_state(source: Database, target: Database) -> dict[str, int]:
    """All or nothing. Returns the number of rows of each table."""
    # The source is locked too, so that a cursor and its post are copied from the same moment.
    with source.writing() as old, target.writing() as new:
        if used := [table.name for table in _STATE if new.execute(table.select().limit(1)).first()]:
            raise UsageError(
                f"{target.name} already holds state (in {', '.join(used)}), so nothing was "
                "copied. Stop `serve` and the workers, make an empty database (`createdb`), name "
                "it in database_url, and copy again. The SQLite state is as it was."
            )
        return {table.name: _copy_table(table, old, new) for table in _STATE}


def _copy_table(table: sa.Table, old: sa.Connection, new: sa.Connection) -> int:
    count = 0
    for rows in old.execute(table.select()).mappings().partitions(_ROWS_AT_ONCE):
        new.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    if (serial := table.autoincrement_column) is not None and count:
        sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
        new.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
    return count
