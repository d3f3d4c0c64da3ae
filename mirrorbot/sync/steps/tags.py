"""Copies upstream's new tags. A tag that the fork has is never moved or deleted."""

from dataclasses import replace
from fnmatch import fnmatchcase

from mirrorbot.batching import batches
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.steps.large_files import copy_large_files
from mirrorbot.wording import counted, listed


def sync_tags(writer: Writer, result: SyncResult) -> SyncResult:
    """Adds what happened to a branch's result."""
    connection = writer.connection
    theirs = {
        name: value
        for name, value in connection.upstream.listing.under("refs/tags/").items()
        if any(fnmatchcase(name, glob) for glob in connection.mirror.tags)
    }
    ours = connection.fork.listing.under("refs/tags/")
    warnings = [
        f"Upstream's tag {name} has moved or differs from the fork's, which was left alone."
        for name, value in theirs.items()
        if ours.get(name, value) != value
    ]
    if not theirs:
        warnings.append(f"No upstream tag matches {', '.join(connection.mirror.tags)}.")
    new = tuple(name for name in theirs if name not in ours)
    values = connection.upstream.fetch(f"refs/tags/{name}" for name in new)
    known = [result.before] if result.before else []
    for batch in batches(list(values)):
        copies = copy_large_files(connection.cache, [values[name] for name in batch], known)
        updates = tuple(RefUpdate(name, values[name]) for name in batch)
        writer.apply((*copies, Push(f"push {counted(len(batch), 'tag')}", updates)))

    result = replace(
        result, actions=(*result.actions, *writer.done), warnings=(*result.warnings, *warnings)
    )
    if not new:
        return result
    news = f"Copied {counted(len(new), 'tag')} ({listed(new, 3)})."
    outcome = Outcome.SYNCED if result.outcome is Outcome.UP_TO_DATE else result.outcome
    return replace(result, outcome=outcome, reason=f"{result.reason} {news}")
