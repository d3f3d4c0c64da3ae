"""Works out a destination's next digest, and where its cursors stand afterwards."""

import logging
import traceback
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mirrorbot.delivery.alerts import date_of, dropped_since, judge, urgency
from mirrorbot.delivery.arrivals import Move, News, commits_mentioned, commits_to_compare, read_news
from mirrorbot.delivery.branches import Branch
from mirrorbot.delivery.upstream import Upstream
from mirrorbot.errors import MirrorbotError
from mirrorbot.redaction import redact
from mirrorbot.render.digest_views import DigestView, Notice
from mirrorbot.settings.model import Digest
from mirrorbot.settings.schedule import parse_zone
from mirrorbot.store.cursors import Reading
from mirrorbot.store.records import BranchKey, Cursor, Tips
from mirrorbot.sync.arrivals import upstream_history
from mirrorbot.sync.context import SyncContext

_log = logging.getLogger(__name__)


@dataclass
class Draft:
    view: DigestView
    cursors: dict[BranchKey, Cursor | None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    outside_areas: int = 0


def compose(
    digest: Digest,
    branches: Sequence[Branch],
    reading: Reading,
    context: SyncContext,
    *,
    by_date: Mapping[BranchKey, float] | None = None,
) -> Draft:
    """`by_date` names branches whose commits since that moment count, whatever the cursor says."""
    now, zone = context.clock(), parse_zone(digest.timezone)
    draft = Draft(DigestView(date_of(now, zone), areas=digest.areas))
    moves: dict[str, list[Move]] = defaultdict(list)
    cursors = {}
    for branch in branches:
        key, position = branch.state.key, branch.state.position
        cursor = _cursor_for(branch, reading, now)
        verdict = judge(branch, cursor.alerts, now, zone)
        fork = branch.state.result.fork
        if cursor.merged and cursor.fork != fork:
            draft.view.alerts.append(Notice("replaced", branch.label))
        draft.view.alerts.extend(
            filter(None, [verdict.alert, dropped_since(branch, cursor.dropped)])
        )
        dropped = position.dropped if position else 0
        cursor = cursors[key] = replace(
            cursor, fork=fork, alerts=verdict.announced, dropped=dropped
        )
        draft.view.ongoing.extend(filter(None, [verdict.ongoing]))
        draft.view.recovered.extend(filter(None, [verdict.recovered]))
        if branch.stopped and cursor.unreadable:
            continue  # Its changes wait, unmentioned, until it is synced again.
        since = (by_date or {}).get(key)
        if position and (since or _has_moved(position.merged, position.proposed, cursor)):
            moves[position.source].append(Move(branch, position, cursor, since))
    covered = {mirror for mirror, _ in cursors}
    # Those that the next line does not set again are of branches that no longer have a row.
    draft.cursors.update({key: None for key in reading.cursors if key[0] in covered})
    draft.cursors.update(cursors)
    told = _by_source(reading.cursors.values())
    for source, group in moves.items():
        _add(draft, _read(group, told[source], digest, context, now), cursors)
    draft.view.alerts.sort(key=urgency)
    draft.view.ongoing.sort(key=urgency)
    return draft


def starting_at(branch: Branch, start: Tips, now: float) -> Cursor:
    position = branch.state.position
    assert position
    # Those of the last arrival are news, and all are to one who starts from the beginning.
    news = (
        d for d in position.drops if start == position.first_merged or d.merged == position.merged
    )
    dropped = next((drop.earlier for drop in news), position.dropped)
    fork = branch.state.result.fork
    return Cursor(position.source, fork, started=start, merged=start, moved_at=now, dropped=dropped)


def _cursor_for(branch: Branch, reading: Reading, now: float) -> Cursor:
    # A mirror that failed before it knew its branches was announced under the empty name.
    stored = reading.cursors.get(branch.state.key) or reading.cursors.get((branch.state.mirror, ""))
    cursor, position = stored or Cursor(), branch.state.position
    if cursor.merged or position is None:
        return cursor
    followed_all_along = (
        reading.digested_at is not None and reading.digested_at <= position.first_seen_at
    )
    start = position.first_merged if stored or followed_all_along else position.before_last_arrival
    return replace(starting_at(branch, start, now), alerts=cursor.alerts)


def _has_moved(merged: Tips, proposed: Tips, cursor: Cursor) -> bool:
    return merged != cursor.merged or proposed not in ((), cursor.proposed)


def _by_source(cursors: Iterable[Cursor]) -> dict[str, list[Cursor]]:
    grouped = defaultdict(list)
    for cursor in cursors:
        grouped[cursor.source].append(cursor)
    return grouped


def _read(
    moves: Sequence[Move],
    told: Collection[Cursor],
    digest: Digest,
    context: SyncContext,
    now: float,
) -> News:
    """Never raises: one upstream that cannot be read must not hold up the others."""
    # The mirror that worked most recently is the likeliest to reach upstream.
    guide = max(moves, key=lambda m: (not m.branch.stopped, m.branch.state.succeeded_at or 0))

    def read(needed: set[str]) -> News:
        with upstream_history(
            guide.branch.mirror,
            context,
            upstream=guide.position.upstream,
            upstream_branch=guide.position.upstream_branch,
            needed=sorted(needed),
        ) as cache:
            upstream = Upstream(cache, commits_mentioned(moves, told))
            return read_news(upstream, moves, told, digest.areas, now)

    essential = {commit for move in moves for commit in move.commits}
    try:
        # The cache may be another machine's, which has seen none of the syncs.
        if helpful := set(commits_to_compare(moves, told)) - essential:
            with suppress(MirrorbotError):
                return read(essential | helpful)
        return read(essential)
    except (MirrorbotError, OSError) as error:
        reason = redact(str(error))
    except Exception as error:
        _log.error("%s", redact("".join(traceback.format_exception(error))))
        reason = redact(f"This is a bug in mirrorbot, please report it: {error!r}")
    return News(unreadable=[(move.branch, reason) for move in moves])


def _add(draft: Draft, news: News, before: Mapping[BranchKey, Cursor]) -> None:
    draft.view.sections.extend(news.sections)
    draft.view.alerts.extend(news.notices)
    draft.outside_areas += news.outside_areas
    for key, cursor in news.cursors.items():
        draft.cursors[key] = replace(cursor, unreadable=False)
    for branch, reason in news.unreadable:
        cursor = before[branch.state.key]
        notices = draft.view.ongoing if cursor.unreadable else draft.view.alerts
        notices.append(Notice("unreadable", branch.label, reason))
        draft.cursors[branch.state.key] = replace(cursor, unreadable=True)
        if not branch.stopped:
            draft.problems.append(
                f"The changes in {branch.label} are kept for a later digest. {reason}"
            )
