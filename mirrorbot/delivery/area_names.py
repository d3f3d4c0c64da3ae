"""Warns of an entry of a destination's `areas` that is no area of any of its upstreams."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches

from mirrorbot.changelog.areas import in_areas
from mirrorbot.changelog.areas.names import fold
from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import OTHER_AREA, Change
from mirrorbot.delivery.branches import Branch, branches_of
from mirrorbot.delivery.upstream import open_upstream
from mirrorbot.errors import MirrorbotError
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.store.states import after_runs
from mirrorbot.sync.arrivals import read_from_cache
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.run import sync_mirror

# A name that the latest commits know spares the reading of more.
_COMMITS_SEARCHED = (200, 5000)
_FOLDER_LEVELS = 2
_MOST_UPSTREAMS_SEARCHED = 20


def unknown_areas(digest: Digest, branches: Sequence[Branch], context: SyncContext) -> list[str]:
    """A warning for each name that nothing answers to. None unless every upstream was read."""
    own = {fold(name): name for branch in branches for name in branch.mirror.changelog.areas}
    unknown = [name for name in digest.areas if fold(name) not in own]
    upstreams = {b.state.position.repository: b for b in branches if b.state.position}
    if not unknown or not 0 < len(upstreams) <= _MOST_UPSTREAMS_SEARCHED:
        return []
    names = own
    with suppress(MirrorbotError, OSError):  # The digest itself says what cannot be read.
        for count in _COMMITS_SEARCHED:
            for branch in upstreams.values():
                folders, changes = _read(branch, count, context)
                names |= {fold(name): name for name in folders}
                unknown = [name for name in unknown if fold(name) not in map(fold, folders)]
                for change in changes:
                    unknown = [name for name in unknown if not in_areas(change, [name])]
                    names |= {fold(name): name for name in (*change.area_aliases, change.area)}
                if not unknown:
                    return []
        return [_warning(name, names) for name in unknown]
    return []


def check_areas(mirrors: Sequence[Mirror], context: SyncContext) -> Iterator[str]:
    """The same warnings for every destination, from a fresh look at upstream alone."""
    for digest in (digest for digest in context.config.digests if digest.areas):
        covered = [mirror for mirror in mirrors if digest.covers(mirror)]
        distinct = {mirror.upstream or mirror.name: mirror for mirror in covered}
        if len(distinct) <= _MOST_UPSTREAMS_SEARCHED:
            looks = [r for m in distinct.values() for r in sync_mirror(m, context, dry_run=True)]
            branches = branches_of(covered, after_runs([], looks, context.clock()))
            for warning in unknown_areas(digest, branches, context):
                yield f"{digest.name}: {warning}"


def _read(branch: Branch, count: int, context: SyncContext) -> tuple[set[str], list[Change]]:
    """Upstream's upper folders, which are areas however quiet, and its latest changes."""
    position, result = branch.state.position, branch.state.result
    assert position
    tip = result.upstream_commit or position.merged[0]
    with open_upstream(branch.mirror, context, position, [tip]) as upstream:
        cache, options = upstream.cache, options_from(branch.mirror.changelog)
        paths = cache.text("ls-tree", "-r", "-d", "-z", "--name-only", tip).split("\0")
        folders = {name for path in paths for name in path.split("/")[:_FOLDER_LEVELS] if name}
        start = cache.shas("--topo-order", f"--skip={count}", "--max-count=1", tip)
        return folders, read_from_cache(cache, [tip], start, options=options).changes


def _warning(name: str, names: dict[str, str]) -> str:
    candidates = [key for key in names if key != fold(OTHER_AREA)]
    nearest = get_close_matches(fold(name), candidates, n=1, cutoff=0)
    advice = f"; the nearest is `{names[nearest[0]]}`" if nearest else ""
    return f"`{name}` in `areas` matches no area of upstream{advice}."
