"""Runs, and the latest state of every mirror's branches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import sqlalchemy as sa

from mirrorbot.batching import batches
from mirrorbot.decoding import from_json
from mirrorbot.redaction import redact
from mirrorbot.results import SyncResult
from mirrorbot.store import tables
from mirrorbot.store.database import Database
from mirrorbot.store.records import (
    BranchKey,
    BranchState,
    Position,
    Run,
    Tips,
    result_from_json,
    result_to_json,
)
from mirrorbot.store.states import after_runs, branch_of


class Mirrors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(
        self,
        results: Iterable[SyncResult],
        now: float,
        fingerprints: Mapping[str, str] | None = None,
        *,
        seen_at: float | None = None,
    ) -> None:
        """Record one run each of any number of mirrors, in one transaction.

        A mirror recorded without a fingerprint loses the one it had. With `seen_at`, one that has
        run since then is left out, since what was seen of it is older than what is stored.
        """
        by_mirror = defaultdict(list)
        for result in results:
            by_mirror[result.mirror].append(_without_secrets(result))
        with self._database.writing("runs") as connection:
            if seen_at is not None:
                for name in _run_since(connection, list(by_mirror), seen_at, now):
                    del by_mirror[name]
            for names in batches(list(by_mirror)):
                outrun = _update_branches(connection, {n: by_mirror[n] for n in names}, now)
                # A fingerprint vouches for the stored result, which must be this run's.
                vouching = {n: mark for n, mark in (fingerprints or {}).items() if n not in outrun}
                _replace_fingerprints(connection, names, vouching)
            if runs := list(chain(*by_mirror.values())):
                connection.execute(tables.runs.insert(), [_run_row(run, now) for run in runs])

    def confirm(self, mirrors: Sequence[str], now: float, *, but: Iterable[BranchKey] = ()) -> None:
        """Note that these mirrors' last results still hold, except on the branches in `but`."""
        column = tables.branches.c
        still_good = sa.case(
            (column.succeeded_at == column.checked_at, now), else_=column.succeeded_at
        )
        update = tables.branches.update().values(checked_at=now, succeeded_at=still_good)
        unseen = defaultdict(list)
        for mirror, branch in but:
            unseen[mirror].append(branch)
        with self._database.writing("runs") as connection:
            for names in batches([mirror for mirror in mirrors if mirror not in unseen]):
                connection.execute(update.where(column.mirror.in_(names)))
            for mirror in unseen.keys() & mirrors:
                seen = column.branch.not_in(unseen[mirror])
                connection.execute(update.where(column.mirror == mirror, seen))

    def fingerprints(self, mirrors: Sequence[str] | None = None) -> dict[str, str]:
        """Of these mirrors, or of all."""
        table = tables.fingerprints
        parts = [sa.true()] if mirrors is None else map(table.c.mirror.in_, batches(mirrors))
        with self._database.reading() as connection:
            rows = (row for part in parts for row in connection.execute(table.select().where(part)))
            return {row.mirror: row.fingerprint for row in rows}

    def names(self, prefix: str = "") -> list[str]:
        """The mirrors that have run, and whose names start so in any case."""
        name = tables.branches.c.mirror
        query = sa.select(name).where(name.istartswith(prefix, autoescape=True)).distinct()
        with self._database.reading() as connection:
            return sorted(connection.scalars(query))

    def checked_at(self) -> dict[str, float]:
        """When each mirror last ran, or was found to have nothing new."""
        column = tables.branches.c
        query = sa.select(column.mirror, sa.func.max(column.checked_at)).group_by(column.mirror)
        with self._database.reading() as connection:
            return {mirror: moment for mirror, moment in connection.execute(query)}  # noqa: C416

    def states(self, mirrors: Sequence[str] | None = None) -> list[BranchState]:
        """Of these mirrors, or of all, in order of name and branch."""
        with self._database.reading() as connection:
            if mirrors is None:
                states = read_states(connection, sa.true())
            else:
                states = [
                    state
                    for names in batches(sorted(set(mirrors)))
                    for state in read_states(connection, tables.branches.c.mirror.in_(names))
                ]
        return sorted(states, key=lambda state: state.key)

    def runs(self, mirror: str, limit: int = 50, *, before: int | None = None) -> list[Run]:
        """List a mirror's runs, newest first. `before` is the id of a run, for the next page."""
        column = tables.runs.c
        query = tables.runs.select().where(column.mirror == mirror).order_by(column.id.desc())
        if before is not None:
            query = query.where(column.id < before)
        with self._database.reading() as connection:
            rows = connection.execute(query.limit(limit))
            return [Run(row.id, row.at, result_from_json(row.result)) for row in rows]

    def merged_at(self, state: BranchState, moment: float) -> Tips:
        """What the branch had merged by then. Empty if the runs kept don't go back so far."""
        column = tables.runs.c
        query = (
            sa.select(column.result)
            .where(column.mirror == state.mirror, column.branch == state.branch)
            .where(column.at <= moment)
            .order_by(column.at.desc())
        )
        with self._database.reading() as connection, connection.execute(query) as rows:
            known = (row.result.get("merged_after") for row in rows)
            return tuple(sorted(next(filter(None, known), ())))


def _without_secrets(result: SyncResult) -> SyncResult:
    return replace(
        result,
        fork=result.fork and redact(result.fork),
        upstream=result.upstream and redact(result.upstream),
        reason=redact(result.reason),
        actions=tuple(map(redact, result.actions)),
        warnings=tuple(map(redact, result.warnings)),
        output=redact(result.output),
    )


def _run_row(result: SyncResult, now: float) -> dict[str, object]:
    return {
        "mirror": result.mirror,
        "branch": branch_of(result),
        "at": now,
        "result": result_to_json(result),
    }


def branch_row(state: BranchState) -> dict[str, Any]:
    return vars(state) | {"result": result_to_json(state.result)}


def read_states(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[BranchState]:
    return [
        BranchState(
            mirror=row.mirror,
            branch=row.branch,
            result=result_from_json(row.result),
            position=row.position and from_json(Position, row.position),
            checked_at=row.checked_at,
            succeeded_at=row.succeeded_at,
            stuck_since=row.stuck_since,
            first_backup_at=row.first_backup_at,
            trouble_since=row.trouble_since,
        )
        for row in connection.execute(tables.branches.select().where(which))
    ]


def _run_since(
    connection: sa.Connection, mirrors: Sequence[str], moment: float, now: float
) -> set[str]:
    column = tables.branches.c
    # A time far ahead came from a wrong clock, and must not silence the mirror until then.
    query = sa.select(column.mirror).where(column.checked_at > moment, column.checked_at < now + 60)
    return {
        name
        for names in batches(mirrors)
        for name in connection.scalars(query.where(column.mirror.in_(names)))
    }


def _update_branches(
    connection: sa.Connection, results: Mapping[str, list[SyncResult]], now: float
) -> set[str]:
    """Store each branch's latest result.

    Returns the mirrors of which a result has lost a race to a newer one.
    """
    these = tables.branches.c.mirror.in_(results)
    states = after_runs(read_states(connection, these), chain(*results.values()), now)
    connection.execute(tables.branches.delete().where(these))
    connection.execute(tables.branches.insert(), list(map(branch_row, states)))
    kept = {state.key: state.result for state in states}
    return {r.mirror for r in chain(*results.values()) if kept.get((r.mirror, branch_of(r))) != r}


def _replace_fingerprints(
    connection: sa.Connection, mirrors: Sequence[str], new: Mapping[str, str]
) -> None:
    table = tables.fingerprints
    connection.execute(table.delete().where(table.c.mirror.in_(mirrors)))
    if rows := [{"mirror": name, "fingerprint": new[name]} for name in mirrors if name in new]:
        connection.execute(table.insert(), rows)
