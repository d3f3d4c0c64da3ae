"""Makes one section of a digest: its changelog, its forks, and the links to the whole of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import ChangelogOptions
from mirrorbot.delivery.branches import Branch
from mirrorbot.delivery.upstream import Commits, Upstream
from mirrorbot.render.digest_views import Arrival, Section, Track
from mirrorbot.render.digests import abbreviated
from mirrorbot.render.markup import LONGEST_URL
from mirrorbot.settings.model import Digest
from mirrorbot.store.records import Cursor, Position, Tips


@dataclass(frozen=True)
class Move:
    """A branch that is not where its cursor is, or of which a span is asked for."""

    branch: Branch
    position: Position
    cursor: Cursor
    also_after: Tips = ()
    """Also take whatever has arrived since these commits."""
    since: float | None = None
    """Also take whatever was committed after this, for want of a record that goes back so far."""
    resume: bool = False
    """The cursor is a guess, so start where the file's accounts end."""

    @property
    def commits(self) -> list[str]:
        cursor, position = self.cursor, self.position
        return [*position.merged, *position.proposed, *cursor.merged]


def make_section(
    upstream: Upstream,
    track: Track,
    moved: Sequence[tuple[Move, Commits]],
    fresh: Commits,
    repeated: int,
    digest: Digest,
    web_url: str | None,
) -> Section:
    """Make the section of a digest that tells of one upstream branch.

    `fresh` are the commits to describe, and `web_url` is where readers reach the pages.
    """
    first = moved[0][0]
    position = first.position
    arrivals = [_arrival(upstream, move, commits, track) for move, commits in moved]
    source = (position.upstream, position.upstream_branch, position.upstream_web_url)
    if not fresh:
        return Section(track, *source, arrivals, None, repeated)
    fork = None
    if len(moved) == 1:
        fork = upstream.fork_before(fresh, position, merged=track != "proposed")
    options = _options([move.branch for move, _ in moved])
    changelog = upstream.changelog(fresh, options, digest.areas, fork)
    tips, known = upstream.shortest_range(fresh)
    is_one_range = len(tips) == len(known) == 1 and upstream.between(tips, known) == fresh
    revisions = f"{abbreviated(known[0])}..{abbreviated(tips[0])}" if is_one_range else None
    query = {"name": first.branch.mirror.name, "to": tips, "from": known, "area": digest.areas}
    url = web_url and f"{web_url}/changelog?{urlencode(query, doseq=True, errors='replace')}"
    url = url if url and len(url) <= LONGEST_URL else None
    return Section(track, *source, arrivals, changelog, repeated, revisions, url)


def _arrival(upstream: Upstream, move: Move, commits: Commits, track: Track) -> Arrival:
    if track == "proposed":
        urls = tuple(filter(None, [move.branch.state.result.pull_request_url]))
        before = len(upstream.between(move.position.proposed, move.position.merged) - commits)
    else:
        urls, before = _landed_by(move), 0
    return Arrival(move.branch.label, len(commits), urls[-1] if urls else None, urls, before)


def _landed_by(move: Move) -> tuple[str, ...]:
    """The pull requests that took the branch from its cursor to where it is, if all are known."""
    by_end = {landing.merged: landing for landing in move.position.landings}
    urls: list[str] = []
    at = move.position.merged
    while at != (move.also_after or move.cursor.merged):
        if not ((landing := by_end.pop(at, None)) and landing.pull_request_url):
            return ()
        urls.insert(0, landing.pull_request_url)
        at = landing.before
    return tuple(urls)


def _options(branches: Sequence[Branch]) -> ChangelogOptions:
    """The first mirror's, telling and watching whatever any of them does."""
    settings = [branch.mirror.changelog for branch in branches]
    paths = [path for s in settings for path in s.paths] if all(s.paths for s in settings) else []
    return replace(
        options_from(settings[0]),
        paths=tuple(dict.fromkeys(paths)),
        watch_paths=tuple(dict.fromkeys(path for s in settings for path in s.watch_paths)),
        watch_words=tuple(dict.fromkeys(word for s in settings for word in s.watch_words)),
    )
