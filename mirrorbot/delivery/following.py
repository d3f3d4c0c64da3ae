"""Where a destination begins to follow a branch."""

from collections.abc import Sequence
from dataclasses import replace

from mirrorbot.delivery.alerts import risk_key
from mirrorbot.delivery.branches import Branch, stored_branches
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.store import Store
from mirrorbot.store.cursors import Reading
from mirrorbot.store.records import Cursor, Tips


def begin_following(digest: Digest, mirrors: Sequence[Mirror], store: Store, now: float) -> None:
    """Fix where a new destination starts, so that it misses nothing until its first post."""
    if digest.name in store.cursors.destinations():
        return
    branches = stored_branches(digest, mirrors, store)
    cursors = {
        branch.state.key: starting_at(branch, position.before_last_arrival, now)
        for branch in branches
        if (position := branch.state.position)
    }
    # If another run gets in first, its cursors stand.
    store.cursors.move(first_reading(digest, branches, now), cursors, None, now)


def first_reading(digest: Digest, branches: Sequence[Branch], now: float) -> Reading:
    """A new destination's, whose first period begins with the mirrors' last arrivals."""
    positions = (branch.state.position for branch in branches)
    arrivals = [position.arrived_at for position in positions if position and position.arrived_at]
    return Reading(digest.name, covered_until=min([now, *arrivals]))


def starting_at(branch: Branch, start: Tips, now: float) -> Cursor:
    """A cursor to which everything after `start` is news."""
    position = branch.state.position
    assert position

    def is_news(merged: Tips) -> bool:
        # What came with the last arrival is news, and all is to one who starts at the beginning.
        return start == position.first_merged or merged == position.merged

    old_landings = (landing for landing in position.landings if not is_news(landing.merged))
    return Cursor(
        position.source,
        branch.state.result.fork,
        started=start,
        merged=start,
        moved_at=now,
        dropped=next((d.earlier for d in position.drops if is_news(d.merged)), position.dropped),
        at_risk=tuple(risk_key(risk) for landing in old_landings for risk in landing.at_risk),
    )


def cursor_for(branch: Branch, reading: Reading, now: float) -> Cursor:
    """The stored cursor, or else the one with which the destination takes up this branch."""
    # A mirror that failed before it knew its branches was announced under the empty name.
    stored = reading.cursors.get(branch.state.key) or reading.cursors.get((branch.state.mirror, ""))
    cursor, position = stored or Cursor(), branch.state.position
    if cursor.merged or position is None:
        return cursor
    if branch.watch_only and (earlier := _watched_earlier(branch, reading, bool(stored))):
        return earlier
    followed_all_along = (
        reading.digested_at is not None and reading.digested_at <= position.first_seen_at
    )
    start = position.first_merged if stored or followed_all_along else position.before_last_arrival
    return _with_alerts_of(cursor, starting_at(branch, start, now))


def _watched_earlier(branch: Branch, reading: Reading, was_awaited: bool) -> Cursor | None:
    """Go on from the branch that the mirror watched before, as when it was renamed.

    A branch that did not exist when the watch began goes on from another that is watched.
    """
    assert branch.state.position
    upstream = branch.state.position.repository
    candidates = [
        (mirror == branch.state.mirror, cursor.moved_at, cursor)
        for (mirror, _), cursor in reading.cursors.items()
        if cursor.merged and cursor.fork is None and cursor.repository == upstream
        if was_awaited or mirror == branch.state.mirror
    ]
    if not candidates:
        return None
    earlier = max(candidates, key=lambda candidate: candidate[:2])[-1]
    return _with_alerts_of(reading.cursors.get(branch.state.key, earlier), earlier)


def _with_alerts_of(old: Cursor, new: Cursor) -> Cursor:
    return replace(new, alerts=old.alerts, alerted_at=old.alerted_at, details=old.details)
