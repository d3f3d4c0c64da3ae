"""Clears what the bot kept for a deleted `release`, since git has no room for `release/1` then."""

from mirrorbot.git.transfer import RefUpdate
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.stored.markers import (
    BACKUP_PREFIX,
    Marker,
    Markers,
    backup,
    marked_branch,
    proposal_branch,
)


def clear_leftovers(connection: Connection, branch: str) -> tuple[Push, ...]:
    """Make room for a branch, in separate pushes: git cannot delete a name and use it in one."""
    fork = connection.fork
    if any(_clash(branch, other) for other in fork.branches):
        return ()
    marked = set(filter(None, map(marked_branch, fork.listing.refs)))
    return tuple(
        Push(f"back up and clear the bot's refs for the deleted {old}", clearing(connection, old))
        for old in sorted(marked)
        if _clash(branch, old)
    )


def _clash(one: str, other: str) -> bool:
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")


def clearing(connection: Connection, old: str) -> tuple[RefUpdate, ...]:
    """The updates that remove the bot's refs for a branch, with backups of what only they hold."""
    fork = connection.fork
    markers = Markers(old, fork.listing.refs)
    names = [name for name in markers.refs if marked_branch(name) == old]
    proposal = f"refs/heads/{proposal_branch(old)}"
    if (pushed := markers[Marker.PUSHED]) and markers.refs.get(proposal) == pushed:
        names.append(proposal)  # Anything else there is a person's, and stays.
    # These may be all that is left of the deleted branch's own commits.
    tips = fork.fetch(map(markers.name, (Marker.AFTER, Marker.ONTO, Marker.PUSHED))).values()
    unsaved = set(tips).difference(fork.listing.under(BACKUP_PREFIX).values())
    if tip := fork.branches.get(old):
        unsaved = {commit for commit in unsaved if not connection.cache.contains(tip, commit)}
    backups = [backup(old, commit, connection.context.clock()) for commit in sorted(unsaved)]
    removals = [RefUpdate(name, None, lease=markers.refs[name]) for name in names]
    return (*backups, *removals)
