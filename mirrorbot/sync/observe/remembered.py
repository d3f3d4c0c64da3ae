"""Finds the target that a release branch stays at."""

from mirrorbot.sync.connection import Connection
from mirrorbot.sync.selection import LAST_CLEAN, release_tag
from mirrorbot.sync.stored.markers import Marker, Markers


def remembered_target(connection: Connection, branch: str) -> str | None:
    """The upstream commit that the branch was made for, or that `to` has since taken it to.

    None if it is no release branch, or `to` names a target now.
    """
    mirror, cache, fork = connection.mirror, connection.cache, connection.fork
    if mirror.to not in (None, LAST_CLEAN):
        return None
    markers = Markers(branch, fork.listing.refs)
    if not markers[Marker.TARGET]:
        tag = release_tag(mirror, branch)
        tagged = connection.upstream.fetch([f"refs/tags/{tag}"]) if tag else {}
        return next((cache.resolve(sha) for sha in tagged.values()), None)
    kinds = (Marker.PROPOSED, Marker.SYNCED, Marker.TARGET)
    fork.fetch([f"refs/heads/{branch}", *map(markers.name, kinds)])
    # A proposal that `to` asked for is seen through, as when it waits for its checks.
    return next(filter(None, (markers[kind] for kind in kinds)))
