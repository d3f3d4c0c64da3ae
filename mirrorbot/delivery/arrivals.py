"""What has reached the forks of one upstream branch, and which of it is news to a destination."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from mirrorbot.delivery.alerts import date_of
from mirrorbot.delivery.entries import Accounts
from mirrorbot.delivery.sections import Move, make_section
from mirrorbot.delivery.upstream import Commits, Upstream
from mirrorbot.render.digest_views import Notice, Section, Track
from mirrorbot.render.digests import abbreviated
from mirrorbot.settings.model import Digest
from mirrorbot.settings.schedule import parse_zone
from mirrorbot.store.records import BranchKey, Cursor, Tips

# A commit that was described on one track is no news on a later one.
_TRACKS: tuple[Track, ...] = ("merged", "watched", "proposed")
_WITHDRAWALS_REMEMBERED = 20


@dataclass(frozen=True)
class Audience:
    """A destination, with what it has heard of one upstream."""

    digest: Digest
    web_url: str | None
    """Where its readers reach the pages."""
    cursors: Collection[Cursor]
    """All that it has on any branch of this upstream, moved or not."""
    accounts: Accounts
    """What its file accounts for, whatever the cursors say."""
    described: Accounts
    """What the sections above have described."""


@dataclass
class News:
    sections: list[Section] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    cursors: dict[BranchKey, Cursor] = field(default_factory=dict)
    unreadable: list[tuple[Move, str]] = field(default_factory=list)
    described: Accounts = field(default_factory=dict)
    outside_areas: int = 0
    left_out: dict[Track, dict[str, float]] = field(default_factory=dict)
    """For each branch whose span went by dates, the date of the newest commit before the span."""


def commits_to_compare(moves: Sequence[Move], cursors: Collection[Cursor]) -> Iterator[str]:
    """The commits that the new ones are compared with.

    Without these a digest can be made, but may repeat itself or not mark the fork's files.
    """
    for cursor in cursors:
        yield from (*cursor.merged, *cursor.proposed, *cursor.withdrawn)
    if len(moves) == 1:
        yield from filter(None, [moves[0].position.fork_tip])


def commits_mentioned(moves: Sequence[Move], cursors: Collection[Cursor]) -> Iterator[str]:
    for move in moves:
        yield from (*move.commits, *move.position.before_last_arrival, *move.also_after)
        yield from filter(None, [move.position.fork_tip])
    for cursor in (*cursors, *(move.cursor for move in moves)):
        yield from (*cursor.started, *cursor.merged, *cursor.proposed, *cursor.withdrawn)


def read_news(upstream: Upstream, moves: Sequence[Move], audience: Audience, now: float) -> News:
    news = News()
    arrived: dict[Track, list[tuple[Move, Commits]]] = {track: [] for track in _TRACKS}
    for move in moves:
        position = move.position
        if not upstream.has([*position.merged, *position.proposed]):
            reason = "Neither upstream nor the fork still has the commit that it was synced to."
            news.unreadable.append((move, reason))
            continue
        track: Track = "watched" if move.branch.watch_only else "merged"
        if move.resume and (
            told := upstream.newest_among(position.merged, audience.accounts[track])
        ):
            move = replace(move, cursor=replace(move.cursor, started=told, merged=told))
        commits = _merged(upstream, move, news, now)
        arrived[track].append((move, commits))
        if move.since is not None and track in audience.digest.sections:
            before = upstream.shortest_range(commits)[1] if commits else position.merged
            if untold := [c for c in before if abbreviated(c) not in audience.accounts[track]]:
                newest = max(upstream.cache.commit(commit).time for commit in untold)
                news.left_out.setdefault(track, {})[move.branch.label] = min(newest, move.since)
        is_resent = move.also_after or move.since is not None
        known = [*position.merged, *(() if is_resent else move.cursor.proposed)]
        arrived["proposed"].append((move, upstream.between(position.proposed, known)))
    for track in _TRACKS:
        if track in audience.digest.sections:
            _add_section(news, upstream, track, arrived[track], audience)
    return news


def _merged(upstream: Upstream, move: Move, news: News, now: float) -> Commits:
    """The commits that have arrived. Adds the branch's next cursor, and any notice, to `news`."""
    position, cursor, since = move.position, move.cursor, move.since
    known, started, withdrawn = cursor.merged, cursor.started, cursor.withdrawn
    if not upstream.has(known):
        # All that is left to go by is the last arrival, and the commits' own dates.
        news.notices.append(Notice("gap", move.branch.label))
        recent = position.before_last_arrival
        known = started = recent if upstream.has(recent) else position.merged
        since = min(cursor.moved_at, now if since is None else since)
    elif gone := upstream.between(known, position.merged):
        withdrawn = (*known, *withdrawn)[:_WITHDRAWALS_REMEMBERED]
        if not move.branch.watch_only or cursor.source == position.source:
            news.notices.append(Notice("withdrawn", move.branch.label, commits=len(gone)))
    news.cursors[move.branch.state.key] = replace(
        cursor,
        source=position.source,
        started=started if upstream.has(started) else known,
        merged=position.merged,
        proposed=position.proposed or cursor.proposed,
        withdrawn=withdrawn,
        moved_at=now,
    )
    if move.branch.watch_only:
        # What upstream had before the watch began is never news, even if it leaves and returns.
        known = (*known, *started)
    starts = (
        [known, move.also_after] if upstream.has(move.also_after) and move.also_after else [known]
    )
    starts += [] if since is None else [upstream.tips_at(position.merged, since, now)]
    if move.since is not None and (then := upstream.merged_at(position, move.since, now)):
        # A commit may be much older than the merge that brought it.
        starts.append(then)
    return frozenset[str]().union(*(upstream.between(position.merged, start) for start in starts))


def _add_section(
    news: News,
    upstream: Upstream,
    track: Track,
    arrived: Sequence[tuple[Move, Commits]],
    audience: Audience,
) -> None:
    if not (every := frozenset[str]().union(*{commits for _, commits in arrived})):
        return
    told = _told_before(upstream, every, audience, track)
    told |= _among(every, track, audience.described) | _among(every, track, news.described)
    # Only the file knows of these, so not even their arrival is news.
    in_file = _among(every, track, audience.accounts) - told
    news.described[track] = set(map(abbreviated, every))
    fresh, repeated = every - told - in_file, len(told)
    moved = [(move, own) for move, commits in arrived if (own := commits - in_file)]
    # That a fork has merely caught up is worth a line, except to a team that follows some areas.
    if not fresh and not (moved and track != "watched" and not audience.digest.areas):
        return
    section = make_section(
        upstream, track, moved, fresh, repeated, audience.digest, audience.web_url
    )
    if dates := news.left_out.get(track):
        zone = parse_zone(audience.digest.timezone)
        section = replace(section, may_lack_up_to=date_of(max(dates.values()), zone))
    if section.changelog or not fresh:
        news.sections.append(section)
    else:
        news.outside_areas += len(fresh)


def _among(commits: Commits, track: Track, accounts: Accounts) -> Commits:
    firmer = [accounts[each] for each in _TRACKS[: _TRACKS.index(track) + 1] if accounts.get(each)]
    return frozenset(c for known in firmer for c in commits if abbreviated(c) in known)


def _told_before(upstream: Upstream, commits: Commits, audience: Audience, track: Track) -> Commits:
    """Those of the commits that earlier digests have described, on this track or a firmer one."""
    firmer = set(_TRACKS[: _TRACKS.index(track) + 1]).intersection(audience.digest.sections)
    spans: set[tuple[Tips, Tips]] = set()
    for cursor in audience.cursors:
        is_carried = ("merged" if cursor.fork else "watched") in firmer
        tips = (*cursor.merged, *cursor.withdrawn) if is_carried else ()
        if upstream.has(cursor.started):
            spans.add(((*tips, *(cursor.proposed if track == "proposed" else ())), cursor.started))
    _, floor = upstream.range_around(commits)
    # One walk shows that most digests repeat nothing, however many branches there are.
    if commits.isdisjoint(upstream.between((tip for tips, _ in spans for tip in tips), floor)):
        return frozenset()
    told = (upstream.between(tips, [*started, *floor]) for tips, started in spans)
    return commits & frozenset[str]().union(*told)
