"""What each destination has been told. A cursor moves together with its post, or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from mirrorbot.batching import batches
from mirrorbot.decoding import from_json
from mirrorbot.store import tables
from mirrorbot.store.database import Database
from mirrorbot.store.records import BranchKey, Cursor, Post


@dataclass(frozen=True)
class Reading:
    """A destination's cursors as they stood at one moment."""

    destination: str
    version: int
    """Counts its digests; 0 for a new destination."""
    digested_at: float | None
    cursors: Mapping[BranchKey, Cursor]


class Cursors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def destinations(self) -> list[str]:
        """Those that have had a digest."""
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(tables.destinations.c.name)))

    def read(self, destination: str) -> Reading:
        # The version is read first, so a move between the two queries makes `move` refuse.
        with self._database.reading() as connection:
            version, digested_at = _head(connection, destination)
            query = tables.cursors.select().where(tables.cursors.c.destination == destination)
            cursors = {
                (row.mirror, row.branch): from_json(Cursor, row.cursor)
                for row in connection.execute(query)
            }
        return Reading(destination, version, digested_at, cursors)

    def move(
        self,
        reading: Reading,
        moves: Mapping[BranchKey, Cursor | None],
        post: Post | None,
        now: float,
    ) -> bool:
        """Set these cursors (None removes one) and queue the post.

        Returns False, having done nothing, if another digest has got in since the reading.
        """
        name = reading.destination
        changed = [key for key, cursor in moves.items() if cursor != reading.cursors.get(key)]
        if reading.version and not changed and not post:
            return True
        rows = [
            {"destination": name, "mirror": mirror, "branch": branch, "cursor": cursor}
            for mirror, branch in changed
            if (cursor := moves[mirror, branch])
        ]
        column, heads = tables.cursors.c, tables.destinations
        with self._database.writing() as connection:
            if _head(connection, name)[0] != reading.version:
                return False
            connection.execute(heads.delete().where(heads.c.name == name))
            connection.execute(
                heads.insert().values(name=name, version=reading.version + 1, digested_at=now)
            )
            for keys in batches(changed):
                these = sa.tuple_(column.mirror, column.branch).in_(keys)
                connection.execute(tables.cursors.delete().where(column.destination == name, these))
            if rows:
                connection.execute(tables.cursors.insert(), rows)
            if post:
                values = {key: value for key, value in vars(post).items() if key != "id"}
                connection.execute(tables.outbox.insert().values(values))
        return True


def _head(connection: sa.Connection, destination: str) -> tuple[int, float | None]:
    query = tables.destinations.select().where(tables.destinations.c.name == destination)
    row = connection.execute(query).first()
    return (row.version, row.digested_at) if row else (0, None)
