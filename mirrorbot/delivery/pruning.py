"""Applies the retention policy to runs, forgotten mirrors, backup refs and caches."""

import logging
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.cache import prune_caches
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.store import Store
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.operations.pruning import prune_backups

_DAY = 24 * 3600
# However short the history of runs is set, a mirror's cursors outlast a holiday.
_SHORTEST_MEMORY = 90 * _DAY

_log = logging.getLogger(__name__)


@dataclass
class Pruned:
    runs: int = 0
    mirrors: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    caches: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def prune(mirrors: Sequence[Mirror], context: SyncContext, store: Store) -> Pruned:
    """Delete old runs, backups and caches, each at most once a day."""
    now, retention, pruned = context.clock(), context.config.retention, Pruned()
    rewriting = {f"backups of {m.name}": m for m in _with_old_backups(mirrors, store, context)}
    caches = f"caches on {socket.gethostname()}"
    for chore in store.upkeep.take_turns(["state", caches, *rewriting], now, _DAY):
        try:
            if mirror := rewriting.get(chore):
                refs = prune_backups(mirror, context, retention)
                pruned.backups += [f"{mirror.name} {ref}" for ref in refs]
            elif chore == caches:
                pruned.caches = prune_caches(context.home, retention.caches)
            else:
                age = retention.runs.total_seconds()
                keep = {mirror.name for mirror in context.config.mirrors}
                pruned.runs = store.upkeep.prune_runs(now - age)
                pruned.mirrors = store.upkeep.forget_mirrors(now - max(age, _SHORTEST_MEMORY), keep)
        except (MirrorbotError, OSError) as error:
            pruned.problems.append(f"Could not prune the {chore}: {error}")
    removed = {"mirror": pruned.mirrors, "backup": pruned.backups, "cache": pruned.caches}
    for kind, names in removed.items():
        for name in names:
            _log.info("Pruned the %s %s.", kind, name)
    return pruned


def _with_old_backups(
    mirrors: Sequence[Mirror], store: Store, context: SyncContext
) -> list[Mirror]:
    """Pick the mirrors that may have backups old enough to prune.

    Looking costs a request to each fork, which most of a large fleet is spared.
    """
    config = context.config
    recorded = store.upkeep.backed_up_before(
        context.clock() - config.retention.backups.total_seconds()
    )
    # These may have backups from before the state was kept.
    listed = {m.name for m in config.mirrors if m.method in (Method.REPLAY, Method.HARDRESET)}
    return [mirror for mirror in mirrors if mirror.name in recorded or mirror.name in listed]
