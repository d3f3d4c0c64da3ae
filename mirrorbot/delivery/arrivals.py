"""What has reached the forks of one upstream branch, and which of it is news to a destination."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import ChangelogOptions
from mirrorbot.delivery.branches import Branch
from mirrorbot.delivery.upstream import Commits, Upstream
from mirrorbot.render.digest_views import Arrival, Notice, Section, Track
from mirrorbot.store.records import BranchKey, Cursor, Position, Tips

_TRACKS: tuple[Track, ...] = ("merged", "watched", "proposed")
_WITHDRAWALS_REMEMBERED = 20


@dataclass(frozen=True)
class Move:
    """A branch that is not where its cursor is."""

    branch: Branch
    position: Position
    cursor: Cursor
    since: float | None = None
    """Also take whatever was committed after this, for want of a record that goes back so far."""

    @property
    def commits(self) -> list[str]:
        cursor, position = self.cursor, self.position
        return [*position.merged, *position.proposed, *cursor.merged]


@dataclass
class News:
    sections: list[Section] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    cursors: dict[BranchKey, Cursor] = field(default_factory=dict)
    unreadable: list[tuple[Branch, str]] = field(default_factory=list)
    outside_areas: int = 0


def commits_to_compare(moves: Sequence[Move], cursors: Collection[Cursor]) -> Iterator[str]:
    """Without these a digest can be made, but may repeat itself or not mark the fork's files."""
    for cursor in cursors:
        yield from (*cursor.merged, *cursor.proposed, *cursor.withdrawn)
    if len(moves) == 1:
        yield from filter(None, [moves[0].position.fork_tip])


def commits_mentioned(moves: Sequence[Move], cursors: Collection[Cursor]) -> Iterator[str]:
    for move in moves:
        yield from (*move.commits, *move.position.before_last_arrival)
        yield from filter(None, [move.position.fork_tip])
    for cursor in (*cursors, *(move.cursor for move in moves)):
        yield from (*cursor.started, *cursor.merged, *cursor.proposed, *cursor.withdrawn)


def read_news(
    upstream: Upstream,
    moves: Sequence[Move],
    cursors: Collection[Cursor],
    areas: Sequence[str],
    now: float,
) -> News:
    """`cursors` are all that the destination has on this upstream branch, moved or not."""
    news = News()
    arrived: dict[Track, list[tuple[Move, Commits]]] = {track: [] for track in _TRACKS}
    for move in moves:
        position = move.position
        if not upstream.has([*position.merged, *position.proposed]):
            reason = "Neither upstream nor the fork still has the commit that it was synced to."
            news.unreadable.append((move.branch, reason))
            continue
        merged = _merged(upstream, move, news, now)
        arrived["watched" if move.branch.watch_only else "merged"].append((move, merged))
        proposed = upstream.between(position.proposed, [*position.merged, *move.cursor.proposed])
        arrived["proposed"].append((move, proposed))
    described: Commits = frozenset()
    for track in _TRACKS:
        if moved := [(move, commits) for move, commits in arrived[track] if commits]:
            every = frozenset[str]().union(*{commits for _, commits in moved})
            fresh = every - described - _told_before(upstream, every, cursors, track)
            described |= every
            section = _section(upstream, track, moved, fresh, len(every - fresh), areas)
            # A team that follows some areas has no use for word that a fork has merely moved.
            if section.changelog or not areas:
                news.sections.append(section)
            else:
                news.outside_areas += len(fresh)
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
        since = since or cursor.moved_at
    elif gone := upstream.between(known, position.merged):
        news.notices.append(Notice("withdrawn", move.branch.label, commits=len(gone)))
        withdrawn = (*known, *withdrawn)[:_WITHDRAWALS_REMEMBERED]
    news.cursors[move.branch.state.key] = replace(
        cursor,
        source=position.source,
        started=started if upstream.has(started) else known,
        merged=position.merged,
        proposed=position.proposed or cursor.proposed,
        withdrawn=withdrawn,
        moved_at=now,
    )
    dated = frozenset[str]() if since is None else upstream.between(position.merged, since=since)
    return upstream.between(position.merged, known) | dated


def _told_before(
    upstream: Upstream, commits: Commits, cursors: Collection[Cursor], track: Track
) -> Commits:
    """Those of the commits that earlier digests have described, on this track or a firmer one."""
    _, floor = upstream.range_around(commits)
    spans: set[tuple[Tips, Tips]] = set()
    for cursor in cursors:
        if upstream.has(cursor.started) and (track != "merged" or cursor.fork):
            proposed = cursor.proposed if track == "proposed" else ()
            spans.add(((*cursor.merged, *cursor.withdrawn, *proposed), cursor.started))
    told = (upstream.between(tips, [*started, *floor]) for tips, started in spans)
    return commits & frozenset[str]().union(*told)


def _section(
    upstream: Upstream,
    track: Track,
    moved: Sequence[tuple[Move, Commits]],
    fresh: Commits,
    repeated: int,
    areas: Sequence[str],
) -> Section:
    position = moved[0][0].position
    fork = None
    if len(moved) == 1 and fresh:
        fork = upstream.fork_before(fresh, position, merged=track != "proposed")
    arrivals = [
        Arrival(
            move.branch.label,
            len(commits),
            move.branch.state.result.pull_request_url if track == "proposed" else None,
        )
        for move, commits in moved
    ]
    options = _options([move.branch for move, _ in moved])
    return Section(
        track,
        position.upstream,
        position.upstream_branch,
        position.upstream_web_url,
        arrivals,
        upstream.changelog(fresh, options, areas, fork),
        repeated,
        upstream.as_range(fresh) if fresh else None,
    )


def _options(branches: Sequence[Branch]) -> ChangelogOptions:
    """The first mirror's, watching whatever any of them watches."""
    settings = [branch.mirror.changelog for branch in branches]
    return replace(
        options_from(settings[0]),
        watch_paths=tuple(dict.fromkeys(path for s in settings for path in s.watch_paths)),
        watch_words=tuple(dict.fromkeys(word for s in settings for word in s.watch_words)),
    )
