"""Forgetting what is old, and taking turns at chores."""

from collections.abc import Collection

import sqlalchemy as sa

from mirrorbot.store import tables
from mirrorbot.store.database import Database, batches


class Upkeep:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take_turn(self, chore: str, now: float, interval: float) -> bool:
        """True for one caller in each interval."""
        chores = tables.chores
        this = chores.c.name == chore
        with self._database.writing() as connection:
            done_at = connection.scalar(sa.select(chores.c.done_at).where(this))
            if done_at is not None and abs(now - done_at) < interval:
                return False
            connection.execute(chores.delete().where(this))
            connection.execute(chores.insert().values(name=chore, done_at=now))
        return True

    def prune_runs(self, before: float) -> int:
        """Digests never read runs, so this loses no change that is still to be announced."""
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
