"""What each destination has been told. A cursor moves together with its post, or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from mirrorbot.batching import batches
from mirrorbot.decoding import from_json
from mirrorbot.store import tables
from mirrorbot.store.database import Database
from mirrorbot.store.records import BranchKey, Cursor, Gap, Post
from mirrorbot.store.sharing import SharedState


@dataclass(frozen=True)
class Reading:
    """A destination's cursors as they stood at one moment."""

    destination: str
    version: int = 0
    """Grows with each move of its cursors; 0 for a new destination."""
    digested_at: float | None = None
    cursors: Mapping[BranchKey, Cursor] = field(default_factory=dict)
    covered_until: float | None = None
    """The end of the period of its last post, where that of the next begins."""
    gap: Gap | None = None
    """What its next digest has to say about a lost or outdated database."""


class Cursors:
    def __init__(self, database: Database, shared: SharedState) -> None:
        self._database, self._shared = database, shared

    def destinations(self) -> dict[str, int]:
        """The version of each destination that has begun."""
        with self._database.reading() as connection:
            rows = connection.execute(tables.destinations.select())
            return {row.name: row.version for row in rows}

    def read(self, destination: str) -> Reading:
        # The version is read first, so a move between the two queries makes `move` refuse.
        with self._database.reading() as connection:
            if not (head := _head(connection, destination)):
                return Reading(destination)
            query = tables.cursors.select().where(tables.cursors.c.destination == destination)
            cursors = {
                (row.mirror, row.branch): from_json(Cursor, row.cursor)
                for row in connection.execute(query)
            }
        gap = head.gap and from_json(Gap, head.gap)
        until = head.covered_until or head.digested_at
        return Reading(destination, head.version, head.digested_at, cursors, until, gap)

    def move(
        self,
        reading: Reading,
        moves: Mapping[BranchKey, Cursor | None],
        post: Post | None,
        now: float,
    ) -> bool:
        """Set these cursors (None removes one), queue the post and forget any gap.

        Returns False, having done nothing, if another digest has got in since the reading.
        """
        name = reading.destination
        changed = [key for key, cursor in moves.items() if cursor != reading.cursors.get(key)]
        if reading.version and not changed and not post and not reading.gap:
            return True
        rows = [
            {"destination": name, "mirror": mirror, "branch": branch, "cursor": cursor}
            for mirror, branch in changed
            if (cursor := moves[mirror, branch])
        ]
        column, heads = tables.cursors.c, tables.destinations
        new_head = {
            "name": name,
            "version": reading.version + 1,
            "digested_at": now,
            "covered_until": post.created_at if post else reading.covered_until or now,
        }

        def write(connection: sa.Connection) -> bool:
            head = _head(connection, name)
            if (head.version if head else 0) != reading.version:
                return False
            connection.execute(heads.delete().where(heads.c.name == name))
            connection.execute(heads.insert().values(new_head))
            for keys in batches(changed):
                these = sa.tuple_(column.mirror, column.branch).in_(keys)
                connection.execute(tables.cursors.delete().where(column.destination == name, these))
            if rows:
                connection.execute(tables.cursors.insert(), rows)
            if post:
                values = {key: value for key, value in vars(post).items() if key != "id"}
                connection.execute(tables.outbox.insert().values(values))
            return True

        return self._shared.change(write)

    def note_gap(self, reading: Reading, gap: Gap, version: int) -> None:
        """Keep the gap for the destination's next digest, and go on counting from `version`."""
        heads = tables.destinations
        same = (heads.c.name == reading.destination, heads.c.version == reading.version)
        update = heads.update().where(*same).values(gap=gap, version=version)
        self._shared.change(lambda connection: connection.execute(update))


def _head(connection: sa.Connection, destination: str) -> "sa.Row[*tuple[Any, ...]] | None":
    query = tables.destinations.select().where(tables.destinations.c.name == destination)
    return connection.execute(query).first()
