"""When each destination's digest last ran, and what keeps it from being made."""

import sqlalchemy as sa

from mirrorbot.store.database import Database, StoreError
from mirrorbot.store.records import DigestProblem
from mirrorbot.store.sharing import SharedState
from mirrorbot.store.tables import chores, digest_chore, digest_problems


class DigestRuns:
    def __init__(self, database: Database, shared: SharedState) -> None:
        self._database, self._shared = database, shared

    def last_at(self, destination: str) -> float | None:
        query = sa.select(chores.c.done_at).where(chores.c.name == digest_chore(destination))
        with self._database.reading() as connection:
            moment: float | None = connection.scalar(query)
        return moment

    def problems(self) -> list[DigestProblem]:
        query = digest_problems.select().order_by(digest_problems.c.destination)
        with self._database.reading() as connection:
            return [DigestProblem(**row._asdict()) for row in connection.execute(query)]

    def note(self, destination: str, now: float, problem: str, *, completed: bool) -> None:
        """Record a run, with its problem or "". Only a completed one counts for the schedule."""
        this, chore = digest_problems.c.destination == destination, digest_chore(destination)

        def write(connection: sa.Connection) -> None:
            since = connection.scalar(sa.select(digest_problems.c.since).where(this)) or now
            connection.execute(digest_problems.delete().where(this))
            if problem:
                message = problem.encode(errors="replace").decode()
                row = DigestProblem(destination, message, min(since, now))
                connection.execute(digest_problems.insert().values(vars(row)))
            if completed:
                connection.execute(chores.delete().where(chores.c.name == chore))
                connection.execute(chores.insert().values(name=chore, done_at=now))

        try:
            self._shared.change(write)
        except StoreError:
            # The problem may be that the state repository is away, and must show here anyway.
            with self._database.writing() as connection:
                write(connection)
            raise
