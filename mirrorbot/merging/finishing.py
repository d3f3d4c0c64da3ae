"""The last steps of every resolver, whoever's rules it applied."""

from dataclasses import replace

from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import entries_at, read_blobs
from mirrorbot.merging.diffs import with_diffs
from mirrorbot.merging.merge import Merge, Resolver
from mirrorbot.merging.syntax import breaks_syntax, language_of


def finished(cache: Repository, resolver: Resolver) -> Resolver:
    """The resolver, with its resolutions checked and given their diffs."""

    def resolve(stopped: Merge) -> Merge:
        return with_diffs(cache, stopped, without_broken_files(cache, stopped, resolver(stopped)))

    return resolve


def without_broken_files(cache: Repository, stopped: Merge, resolved: Merge) -> Merge:
    """Leave a file for a person if both sides parse and its resolution does not."""
    blobs = {
        path: (stop.resolution.blob, versions.fork.object_id, versions.upstream.object_id)
        for path, stop in resolved.stops.items()
        if language_of(path) and stop.resolution and stop.resolution.blob
        if (versions := resolved.versions[path]).fork and versions.upstream
        if all(e.mode.startswith("100") for e in (versions.fork, versions.upstream))
    }
    contents = read_blobs(cache, (blob for three in blobs.values() for blob in three))
    broken = {
        path: replace(
            stopped.stops[path],
            note=f"The result of {stop.resolution.rule} is not valid {language_of(path)}.",
        )
        for path, stop in resolved.stops.items()
        if path in blobs and stop.resolution
        if breaks_syntax(path, *(contents[blob] for blob in blobs[path]))
    }
    return replace(
        resolved,
        tree=cache.edit_tree(resolved.tree, entries_at(cache, stopped.tree, broken)),
        conflicts={
            p: k for p, k in stopped.conflicts.items() if p in resolved.conflicts or p in broken
        },
        stops={**resolved.stops, **broken},
    )
