"""Deletes old backup refs."""

from mirrorbot.batching import batches
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.settings.model import Mirror, Retention
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.stored.markers import BACKUP_PREFIX, backup_origin


def prune_backups(mirror: Mirror, context: SyncContext, retention: Retention) -> list[str]:
    """Delete the fork's expired backups.

    By default a backup goes only if one of the fork's branches has all of its commits.
    """
    if mirror.fork is None:
        return []
    oldest_kept = context.clock() - retention.backups.total_seconds()
    with connect(mirror, context, upstream_optional=True) as connection:
        fork = connection.fork
        old = {
            name: sha
            for name, sha in fork.listing.refs.items()
            if name.startswith(BACKUP_PREFIX)
            and (origin := backup_origin(name))
            and origin[1].timestamp() < oldest_kept
        }
        if old and not retention.prune_only_copies:
            tips = fork.fetch(f"refs/heads/{branch}" for branch in fork.branches).values()
            old = {
                name: sha
                for name, sha in fork.fetch(old).items()
                if any(connection.cache.contains(tip, sha) for tip in tips)
            }
        for batch in batches(sorted(old)):
            fork.transport.push([RefUpdate(name, None, lease=old[name]) for name in batch])
        return sorted(old)
