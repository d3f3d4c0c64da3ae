"""Notices that the database was lost or put back, from traces that digests leave outside it.

Each post's key says which destination it was for, and the version of that destination's cursors.
Markdown files hold these keys, and a small file beside the database holds the latest.
"""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from mirrorbot.delivery.destinations import destination_for
from mirrorbot.delivery.entries import keys_in, newest_entry_date
from mirrorbot.delivery.following import begin_following
from mirrorbot.errors import MirrorbotError
from mirrorbot.home import Home
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.settings.schedule import Schedule, parse_zone
from mirrorbot.store import Store
from mirrorbot.store.records import Gap, Post
from mirrorbot.sync.context import SyncContext


class _Trace(NamedTuple):
    """What is left of a destination's latest post."""

    version: int
    at: float | None


def new_key(destination: str, version: int, now: float) -> str:
    return f"{_tag(destination)}{version:08x}{int(now) % 2**32:08x}{secrets.token_hex(4)}"


def leave_trace(post: Post, home: Home) -> None:
    with suppress(OSError):  # The post stands without it.
        file = _trace_file(post.destination, home)
        file.parent.mkdir(exist_ok=True)
        file.write_text(post.key)


def note_gaps(
    digests: Sequence[Digest], mirrors: Sequence[Mirror], store: Store, context: SyncContext
) -> None:
    """If these digests' traces are ahead of the database, have every destination say so."""
    everyone = {digest.name: digest for digest in (*context.config.digests, *digests)}
    is_empty = not store.cursors.destinations()
    asked = everyone.values() if is_empty else digests
    traces = _traces_ahead(list(asked), store, context, is_empty=is_empty)
    if not traces and not (is_empty and _were_synced_before(mirrors, store)):
        return
    traces = _traces_ahead(list(everyone.values()), store, context, is_empty=is_empty)
    now, known = context.clock(), store.cursors.destinations()
    earliest = min((trace.at for trace in traces.values() if trace.at), default=None)
    for name, digest in everyone.items():
        trace = traces.get(name)
        if known and name not in known and not trace:
            continue  # It is merely new.
        begin_following(digest, mirrors, store, now)
        reading = store.cursors.read(name)
        last_post_at = trace.at if trace else None
        if name in known:
            gap = Gap("outdated", reading.covered_until, now, last_post_at)
        else:
            gap = Gap("lost", last_post_at or _one_slot_before(earliest, digest), now, last_post_at)
        version = max(reading.version, trace.version if trace else 0) + 1
        store.cursors.note_gap(reading, reading.gap or gap, version)


def _traces_ahead(
    digests: Sequence[Digest], store: Store, context: SyncContext, *, is_empty: bool
) -> dict[str, _Trace]:
    traces = {d.name: trace for d in digests if (trace := _trace_of(d, context, is_empty))}

    def ahead() -> dict[str, _Trace]:
        versions = store.cursors.destinations()
        return {name: t for name, t in traces.items() if t.version > versions.get(name, 0)}

    if ahead():
        store.shared.pull()  # Another run may have posted since this one began.
    return ahead()


def _trace_of(digest: Digest, context: SyncContext, any_entry_counts: bool) -> _Trace | None:
    content, keys = b"", []
    # A destination that cannot be read says so when its turn comes.
    with suppress(MirrorbotError):
        content = destination_for(digest, context).read_back() or b""
        keys += keys_in(content)
    with suppress(OSError, ValueError):
        keys.append(_trace_file(digest.name, context.home).read_text())
    own = re.compile(_tag(digest.name) + "([0-9a-f]{8})" * 3)
    if traces := [_Trace(int(f[1], 16), int(f[2], 16)) for f in map(own.fullmatch, keys) if f]:
        return max(traces)
    if any_entry_counts and keys and (date := newest_entry_date(content)) is not None:
        with suppress(ValueError):
            day = datetime.fromisoformat(date).replace(tzinfo=parse_zone(digest.timezone))
            return _Trace(1, day.timestamp())
        return _Trace(1, None)
    return None


def _were_synced_before(mirrors: Sequence[Mirror], store: Store) -> bool:
    states = store.mirrors.states([mirror.name for mirror in mirrors])
    return any(state.position and state.position.synced_before_records for state in states)


def _one_slot_before(moment: float | None, digest: Digest) -> float | None:
    """How long before another destination's last digest this one's may have been."""
    if moment is None:
        return None
    schedule = Schedule.parse(digest.schedule, digest.timezone)
    slot = schedule.next_after(datetime.fromtimestamp(moment, UTC))
    return moment - (schedule.next_after(slot) - slot).total_seconds()


def _trace_file(destination: str, home: Home) -> Path:
    return home.state / "last-posts" / _tag(destination)


def _tag(destination: str) -> str:
    return sha256(destination.encode(errors="replace")).hexdigest()[:8]
