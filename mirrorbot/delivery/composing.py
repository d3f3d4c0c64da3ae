"""Works out a destination's next digest, and where its cursors stand afterwards."""

import logging
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from mirrorbot.delivery.alerts import alerts_for, date_of, is_reminder_due, urgency, with_mentions
from mirrorbot.delivery.arrivals import (
    Audience,
    News,
    commits_mentioned,
    commits_to_compare,
    read_news,
)
from mirrorbot.delivery.branches import Branch
from mirrorbot.delivery.entries import Accounts
from mirrorbot.delivery.following import cursor_for
from mirrorbot.delivery.held_back import HeldBack
from mirrorbot.delivery.sections import Move
from mirrorbot.delivery.upstream import open_upstream
from mirrorbot.errors import MirrorbotError
from mirrorbot.redaction import redact
from mirrorbot.render.digest_views import TROUBLES, DigestView, Notice
from mirrorbot.settings.model import Digest
from mirrorbot.settings.schedule import parse_zone
from mirrorbot.store.cursors import Reading
from mirrorbot.store.records import BranchKey, Cursor, Gap, Position, Tips
from mirrorbot.sync.context import SyncContext
from mirrorbot.wording import listed

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AskedSpan:
    """A time to tell of again, whatever the cursors say."""

    since: float
    merged_then: Mapping[BranchKey, Tips]
    """What each branch had by then. Empty where the recorded runs do not go back so far."""


@dataclass
class NextDigest:
    view: DigestView
    cursors: dict[BranchKey, Cursor | None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outside_areas: int = 0


def compose(
    digest: Digest,
    branches: Sequence[Branch],
    reading: Reading,
    context: SyncContext,
    read_accounts: Callable[[], Accounts],
    span: AskedSpan | None = None,
) -> NextDigest:
    """Work out a destination's next digest.

    `read_accounts` tells what the destination's file holds, and is called only for news.
    """
    now = context.clock()
    composed = NextDigest(_empty_view(digest, reading, span, now))
    view = composed.view
    covered = {branch.state.mirror for branch in branches}
    # Those that are not set again below are of branches that no longer have a row.
    composed.cursors.update({key: None for key in reading.cursors if key[0] in covered})
    moves: dict[str, list[Move]] = defaultdict(list)
    for branch in branches:
        cursor = _rewound(cursor_for(branch, reading, now), branch.state.position, span)
        alerts = alerts_for(branch, cursor, digest, now)
        composed.cursors[branch.state.key] = alerts.cursor
        view.alerts.extend(alerts.new)
        view.ongoing.extend(alerts.ongoing)
        view.recovered.extend(alerts.recovered)
        if move := _move_of(branch, alerts.cursor, reading.gap, span):
            moves[move.position.source].append(move)
    if moves:
        # A span is told again, so only the file's own accounts hold anything back.
        told = [] if span else list(reading.cursors.values())
        audience = Audience(digest, context.config.web.url, told, read_accounts(), defaultdict(set))
        _add_news(composed, list(moves.values()), audience, context, now)
    _finish_alerts(view, digest, branches, reading.gap, context)
    return composed


def explain(error: Exception) -> str:
    """The reason to show for an error of any kind. That of a bug is logged with its traceback."""
    if isinstance(error, MirrorbotError | OSError):
        return redact(str(error))
    _log.error("%s", redact("".join(traceback.format_exception(error))))
    return redact(f"This is a bug in mirrorbot, please report it: {error!r}")


def _empty_view(digest: Digest, reading: Reading, span: AskedSpan | None, now: float) -> DigestView:
    zone, gap = parse_zone(digest.timezone), reading.gap
    # A file goes on from its own last entry, whatever the database has forgotten.
    last_entry = gap.last_post_at if gap and _is_a_file(digest) else None
    starts = [now, last_entry or reading.covered_until, span.since if span else None]
    since, until = (datetime.fromtimestamp(at, zone) for at in (min(filter(None, starts)), now))
    return DigestView(date_of(now, zone), areas=digest.areas, since=since, until=until)


def _is_a_file(digest: Digest) -> bool:
    return digest.markdown not in (None, "-") or digest.markdown_folder is not None


def _rewound(cursor: Cursor, position: Position | None, span: AskedSpan | None) -> Cursor:
    """Make the commits that were dropped during the span news again."""
    drops = [d.earlier for d in position.drops if d.at > span.since] if position and span else []
    return replace(cursor, dropped=min([cursor.dropped, *drops]))


def _move_of(
    branch: Branch, cursor: Cursor, gap: Gap | None, span: AskedSpan | None
) -> Move | None:
    position = branch.state.position
    # The changes of a mirror that has stopped wait, unmentioned, until it is synced again.
    if position is None or (branch.stopped and cursor.unreadable):
        return None
    move = Move(branch, position, cursor, resume=bool(gap and gap.kind == "lost"))
    if span and (then := span.merged_then[branch.state.key]):
        return replace(move, also_after=then)
    if span and _has_stood_still(position, span.since):
        return replace(move, also_after=position.merged)
    if span:
        start = position.first_merged if position.first_seen_at >= span.since else ()
        if not start and (position.arrived_at or span.since) >= span.since:
            start = position.before_last_arrival
        return replace(move, also_after=start, since=span.since)
    has_moved = position.merged != cursor.merged or position.proposed not in ((), cursor.proposed)
    return move if has_moved or move.resume else None


def _has_stood_still(position: Position, since: float) -> bool:
    """Whether the branch was known by then, and nothing has arrived since."""
    if position.arrived_at is None:
        return position.first_seen_at <= since and position.before_last_arrival == position.merged
    return position.arrived_at < since


def _add_news(
    composed: NextDigest,
    groups: Sequence[Sequence[Move]],
    audience: Audience,
    context: SyncContext,
    now: float,
) -> None:
    """Add the sections of each group of moves, which share an upstream branch."""
    by_repository = defaultdict(list)
    for cursor in audience.cursors:
        by_repository[cursor.repository].append(cursor)
    left_out: dict[str, float] = {}
    for moves in groups:
        own = replace(audience, cursors=by_repository[moves[0].position.repository])
        news = _read(moves, own, context, now)
        composed.view.sections.extend(news.sections)
        composed.view.alerts.extend(news.notices)
        composed.outside_areas += news.outside_areas
        for dates in news.left_out.values():
            left_out |= dates
        for track, commits in news.described.items():
            audience.described[track] |= commits
        for key, cursor in news.cursors.items():
            composed.cursors[key] = replace(cursor, unreadable=False, unreadable_at=None)
        for move, reason in news.unreadable:
            _add_unreadable(composed, move, reason, audience.digest, now)
    if left_out:
        date = _as_since(max(left_out.values()))
        composed.warnings.append(
            f"No run of {listed(list(left_out), 5)} is recorded so far back, so commits dated "
            f"{date} or earlier may be missing even if they arrived in the span; "
            f"`--since {date}` takes in the newest of them."
        )


def _as_since(moment: float) -> str:
    """The date that `--since`, which reads local time, needs to include that moment."""
    return datetime.fromtimestamp(moment).date().isoformat()


def _read(moves: Sequence[Move], audience: Audience, context: SyncContext, now: float) -> News:
    """Read what is new on one upstream branch.

    Never raises: one upstream that cannot be read must not hold up the others.
    """
    # The mirror that worked most recently is the likeliest to reach upstream.
    guide = max(moves, key=lambda m: (not m.branch.stopped, m.branch.state.succeeded_at or 0))

    def read(needed: set[str]) -> News:
        others = commits_mentioned(moves, audience.cursors)
        with open_upstream(
            guide.branch.mirror, context, guide.position, needed, others
        ) as upstream:
            return read_news(upstream, moves, audience, now)

    essential = {commit for move in moves for commit in move.commits}
    try:
        # The cache may be another machine's, which has seen none of the syncs.
        if helpful := set(commits_to_compare(moves, audience.cursors)) - essential:
            with suppress(MirrorbotError):
                return read(essential | helpful)
        return read(essential)
    except Exception as error:
        reason = explain(error)
    return News(unreadable=[(move, reason) for move in moves])


def _add_unreadable(
    composed: NextDigest, move: Move, reason: str, digest: Digest, now: float
) -> None:
    branch, cursor = move.branch, move.cursor
    notice, told_at = (
        Notice("unreadable", branch.label, reason),
        min(cursor.unreadable_at or now, now),
    )
    if cursor.unreadable and not is_reminder_due(digest, told_at, now):
        composed.view.ongoing.append(notice)
    else:
        composed.view.alerts.append(replace(notice, reminder=cursor.unreadable))
        told_at = now
    composed.cursors[branch.state.key] = replace(cursor, unreadable=True, unreadable_at=told_at)
    if not branch.stopped:
        composed.problems.append(
            f"The changes in {branch.label} are kept for a later digest. {reason}"
        )


def _finish_alerts(
    view: DigestView,
    digest: Digest,
    branches: Sequence[Branch],
    gap: Gap | None,
    context: SyncContext,
) -> None:
    """Keep the alerts that the destination carries, sort them, and add what they hold back."""
    if "alerts" not in digest.sections:
        for notices in (view.alerts, view.ongoing, view.recovered):
            notices.clear()
    # A file without alerts has lost nothing. Any other destination has to hear of it.
    if gap and ("alerts" in digest.sections or not _is_a_file(digest)):
        view.alerts.append(_gap_notice(gap, digest))
    if not view.has_news:
        return
    held_back, by_label = HeldBack(context), {branch.label: branch for branch in branches}
    view.alerts[:] = (with_mentions(notice, digest) for notice in view.alerts)
    for notices in (view.alerts, view.ongoing):
        notices.sort(key=urgency)
        for index, notice in enumerate(notices):
            # Of a branch's two troubles, only the first says what is held back.
            if notice.kind in TROUBLES and (branch := by_label.pop(notice.mirror, None)):
                notices[index] = held_back.added_to(notice, branch)


def _gap_notice(gap: Gap, digest: Digest) -> Notice:
    zone = parse_zone(digest.timezone)
    changes: tuple[Literal["changes"], ...] = (
        ("changes",) if {*digest.sections} - {"alerts"} else ()
    )
    # A file's accounts leave proposals out.
    but = ", other than proposed ones" if "proposed" in digest.sections else ""
    return Notice(
        "state-lost" if gap.kind == "lost" else "state-outdated",
        "",
        f"This file repeats no change{but}." if changes and _is_a_file(digest) else "",
        since=date_of(gap.since, zone) if gap.since else None,
        until=date_of(gap.until, zone),
        affects=(*changes, "alerts") if "alerts" in digest.sections else changes,
        resend_since=_as_since(gap.since) if gap.since else None,
    )
