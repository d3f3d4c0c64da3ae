"""Forgetting what is old, and taking turns at chores."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from mirrorbot.batching import batches
from mirrorbot.store import tables
from mirrorbot.store.database import Database

_LONGEST_INTERVAL = 2 * 365 * 24 * 3600


class Upkeep:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take_turns(self, chores: Sequence[str], now: float, interval: float) -> list[str]:
        """Claim the chores that nobody has claimed within the interval, and return them."""
        table = tables.chores
        with self._database.writing() as connection:
            age = sa.func.abs(table.c.done_at - now)
            connection.execute(table.delete().where(age >= _LONGEST_INTERVAL))
            # Other chores have intervals of their own.
            for names in batches(chores):
                connection.execute(table.delete().where(table.c.name.in_(names), age >= interval))
            taken = set(connection.scalars(sa.select(table.c.name)))
            if due := [chore for chore in chores if chore not in taken]:
                connection.execute(table.insert(), [{"name": name, "done_at": now} for name in due])
        return due

    def done_at(self, chore: str) -> float | None:
        query = sa.select(tables.chores.c.done_at).where(tables.chores.c.name == chore)
        with self._database.reading() as connection:
            moment: float | None = connection.scalar(query)
        return moment

    def backed_up_before(self, moment: float) -> set[str]:
        column = tables.branches.c
        query = sa.select(column.mirror).where(column.first_backup_at < moment)
        with self._database.reading() as connection:
            return set(connection.scalars(query))

    def prune_runs(self, before: float) -> int:
        """Delete old runs. Digests never read runs, so no change goes unannounced."""
        with self._database.writing() as connection:
            return connection.execute(
                tables.runs.delete().where(tables.runs.c.at < before)
            ).rowcount

    def forget_mirrors(self, silent_since: float, keep: Collection[str]) -> list[str]:
        """Forget mirrors, other than those to keep, that have not run since then."""
        column = tables.branches.c
        silent = (
            sa.select(column.mirror)
            .group_by(column.mirror)
            .having(sa.func.max(column.checked_at) < silent_since)
        )
        with self._database.writing() as connection:
            gone = sorted(name for name in connection.scalars(silent) if name not in keep)
            for names in batches(gone):
                for table in (tables.branches, tables.cursors, tables.fingerprints):
                    connection.execute(table.delete().where(table.c.mirror.in_(names)))
        return gone
