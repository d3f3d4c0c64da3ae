"""Finds the security fixes and breaking changes that a branch lacks while it is in trouble."""

import logging
from dataclasses import replace

from mirrorbot.changelog.configured import options_from
from mirrorbot.changelog.model import Highlight
from mirrorbot.delivery.branches import Branch
from mirrorbot.delivery.upstream import open_upstream
from mirrorbot.errors import MirrorbotError
from mirrorbot.render.digest_views import Notice
from mirrorbot.store.records import Position, Tips
from mirrorbot.sync.context import SyncContext

_REASONS = ("security", "breaking")
# Each takes a changelog, and a digest shows no more alerts than this.
_MOST_RANGES_READ = 20

_log = logging.getLogger(__name__)


class HeldBack:
    """Reads each range once, since a fleet's forks tend to be stuck at the same point."""

    def __init__(self, context: SyncContext) -> None:
        self._context = context
        self._ranges: dict[tuple[Tips, Tips], tuple[Highlight, ...]] = {}

    def added_to(self, notice: Notice, branch: Branch) -> Notice:
        position, result = branch.state.position, branch.state.result
        if position is None or branch.watch_only:
            return notice
        # A run that failed early knows nothing, but the proposal before it still stands.
        tips = (result.upstream_commit,) if result.upstream_commit else position.proposed
        key = (tips, position.merged)
        if not tips or set(tips) <= set(position.merged):
            return notice
        if key not in self._ranges and len(self._ranges) < _MOST_RANGES_READ:
            self._ranges[key] = self._read(branch, position, tips)
        found = self._ranges.get(key)
        return (
            replace(notice, held_back=found, web_url=position.upstream_web_url) if found else notice
        )

    def _read(self, branch: Branch, position: Position, tips: Tips) -> tuple[Highlight, ...]:
        needed = [*tips, *position.merged]
        try:
            with open_upstream(branch.mirror, self._context, position, needed) as upstream:
                if not upstream.has(needed):
                    return ()
                options = options_from(branch.mirror.changelog)
                changelog = upstream.changelog(upstream.between(tips, position.merged), options)
        except (MirrorbotError, OSError) as error:
            # The alert matters more, and its cause is likely to be the same.
            _log.info("%s: what is held back cannot be read. %s", branch.label, error)
            return ()
        once: dict[tuple[str, ...], Highlight] = {}
        for reason in _REASONS:
            for item in changelog.highlights if changelog else ():
                if item.reason == reason:
                    once.setdefault((item.title, *item.commits), item)
        return tuple(once.values())
