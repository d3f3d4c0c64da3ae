"""Names that one process at a time may hold, in PostgreSQL.

They are rows, where a lock would vanish when the server restarts. They run on the server's clock
and outside the write lock, so that neither a wrong clock nor a slow writer can cost one.
"""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from mirrorbot.store.database import Database
from mirrorbot.store.tables import leases

_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, names: Collection[str], holder: str, seconds: float) -> bool:
        """All of them or none. One that the holder has already is extended."""
        until = _NOW + seconds
        # Sorted, so that two takers cannot deadlock.
        rows = [{"name": name, "holder": holder, "until": until} for name in sorted(names)]
        statement = (
            insert(leases)
            .values(rows)
            .on_conflict_do_update(
                index_elements=[leases.c.name],
                set_={"holder": holder, "until": until},
                where=(leases.c.holder == holder) | (leases.c.until < _NOW),
            )
            .execution_options(preserve_rowcount=True)
        )
        taken = self._change(statement)
        if 0 < taken < len(rows):
            self.release(holder)
        if taken < len(rows):
            # A lease that ends far ahead was timed before the server's clock was set back.
            far_ahead = leases.c.name.in_(names), leases.c.until > until + seconds
            self._change(leases.update().where(*far_ahead).values(until=until))
        return taken == len(rows)

    def renew(self, holder: str, seconds: float) -> int:
        """Extend the holder's leases, and count those that nobody else has taken."""
        return self._change(
            leases.update().where(leases.c.holder == holder).values(until=_NOW + seconds)
        )

    def release(self, holder: str) -> None:
        self._change(leases.delete().where(leases.c.holder == holder))

    def holders(self, other_than: str) -> int:
        """How many hold a name other than this one."""
        query = sa.select(sa.func.count(leases.c.holder.distinct())).where(
            leases.c.name != other_than, leases.c.until >= _NOW
        )
        with self._database.reading() as connection:
            return connection.scalar(query) or 0

    def _change(self, statement: sa.Executable) -> int:
        with self._database.reading() as connection:
            # An open transaction would keep the row locked if this machine died now.
            alone = connection.execution_options(isolation_level="AUTOCOMMIT")
            return alone.execute(statement).rowcount
