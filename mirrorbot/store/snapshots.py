"""What digests need of the database, as one JSON document. A stored format.

It holds the rows of a few tables by their column names, and no history of runs.
"""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from mirrorbot.batching import batches
from mirrorbot.decoding import from_json
from mirrorbot.results import SyncResult
from mirrorbot.store import tables
from mirrorbot.store.database import StoreError
from mirrorbot.store.mirrors import branch_row, read_states
from mirrorbot.store.records import BranchState
from mirrorbot.store.states import RACE_SECONDS, after_runs

Rows = list[dict[str, Any]]

_FORMAT = 1
# Each with the column that names its destination.
_OF_DESTINATIONS = {
    tables.destinations: "name",
    tables.cursors: "destination",
    tables.outbox: "destination",
    tables.digest_problems: "destination",
}


def take_snapshot(connection: sa.Connection) -> bytes:
    """Serialise the digests' state. The same state always gives the same bytes."""

    def rows(table: sa.Table, *which: sa.ColumnElement[bool]) -> Rows:
        columns = [column for column in table.columns if column.name != "id"]
        query = sa.select(*columns).where(*which).order_by(*table.primary_key)
        return [row._asdict() for row in connection.execute(query)]

    whole = (tables.branches, tables.fingerprints, *_OF_DESTINATIONS)
    document = {
        "format": _FORMAT,
        **{table.name: rows(table) for table in whole},
        "chores": rows(tables.chores, tables.chores.c.name.startswith(tables.digest_chore(""))),
    }
    return json.dumps(document, sort_keys=True).encode()


def merge_snapshot(connection: sa.Connection, snapshot: bytes, *, runs_after: int) -> None:
    """Adopt the snapshot, and apply on top of it the local runs that it has not seen."""
    try:
        document = json.loads(snapshot)
        if document["format"] > _FORMAT:
            raise StoreError(
                "The state repository was written by a newer release of mirrorbot, and was left "
                "untouched. Upgrade mirrorbot to use it."
            )
        _merge_destinations(connection, document)
        _merge_mirrors(connection, document, runs_after)
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(
            "The state repository's refs/mirrorbot/digests holds something that mirrorbot did not "
            "write. Restore that ref, or delete it to go on from this machine's database."
        ) from error


def _merge_destinations(connection: sa.Connection, document: dict[str, Rows]) -> None:
    """A destination that is further on here stays, as when the repository has been restored."""
    ours = {row.name: row.version for row in connection.execute(tables.destinations.select())}
    theirs = document["destinations"]
    names = {row["name"] for row in theirs if row["version"] >= ours.get(row["name"], 0)}
    for table, column in _OF_DESTINATIONS.items():
        _replace(connection, table, column, names, document[table.name])
    chores = set(map(tables.digest_chore, names))
    _replace(connection, tables.chores, "name", chores, document["chores"])


def _merge_mirrors(connection: sa.Connection, document: dict[str, Rows], runs_after: int) -> None:
    ours = _by_mirror(read_states(connection, sa.true()))
    theirs = _by_mirror(from_json(BranchState, row) for row in document["branches"])
    names = {name for name in theirs if not _is_confirmed_later(ours[name], theirs[name])}
    run_here = set()
    query = tables.runs.select().where(tables.runs.c.id > runs_after).order_by(tables.runs.c.id)
    for (name, at), run in groupby(connection.execute(query), lambda row: (row.mirror, row.at)):
        if name in names:
            results = [from_json(SyncResult, row.result) for row in run]
            # Just before theirs, an older run loses the race, yet its dropped commits count.
            at = max(at, _checked_at(theirs[name]) - 1)
            theirs[name] = after_runs(theirs[name], results, at)
            run_here.add(name)
    rows = [branch_row(state) for name in names for state in theirs[name]]
    _replace(connection, tables.branches, "mirror", names, rows)
    # A fingerprint vouches for one result, and either side's may have won.
    vouching = [row for row in document["fingerprints"] if row["mirror"] not in run_here]
    _replace(connection, tables.fingerprints, "mirror", names, vouching)


def _is_confirmed_later(ours: list[BranchState], theirs: list[BranchState]) -> bool:
    def timeless(states: list[BranchState]) -> list[BranchState]:
        return [replace(state, checked_at=0, succeeded_at=None) for state in states]

    return timeless(ours) == timeless(theirs) and _checked_at(ours) >= _checked_at(theirs)


def _checked_at(states: list[BranchState]) -> float:
    """The latest time, leaving out any from a clock that was ahead."""
    latest = time.time() + RACE_SECONDS
    return max((state.checked_at for state in states if state.checked_at < latest), default=0)


def _by_mirror(states: Iterable[BranchState]) -> dict[str, list[BranchState]]:
    grouped = defaultdict(list)
    for state in sorted(states, key=lambda state: state.key):
        grouped[state.mirror].append(state)
    return grouped


def _replace(
    connection: sa.Connection, table: sa.Table, column: str, names: Collection[str], rows: Rows
) -> None:
    """Replace the rows of these names with theirs among `rows`."""
    for some in batches(list(names)):
        connection.execute(table.delete().where(table.c[column].in_(some)))
    if wanted := [row for row in rows if row[column] in names]:
        connection.execute(table.insert(), wanted)
