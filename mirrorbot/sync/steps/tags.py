"""Copies upstream's new tags. A tag that the fork has is never moved or deleted."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from mirrorbot.batching import batches
from mirrorbot.git.listing import TAGS
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.selection import followed_branches, selected, shadowed_by
from mirrorbot.sync.steps.large_files import copy_large_files
from mirrorbot.wording import counted, listed


def sync_tags(writer: Writer, result: SyncResult) -> SyncResult:
    """Copy the tags, and add what happened to a branch's result."""
    connection = writer.connection
    new, warnings = _new_tags(connection, result)
    values = connection.upstream.fetch(TAGS + name for name in new)
    known = (
        [result.after] if result.after and values and connection.cache.resolve(result.after) else []
    )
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


def _new_tags(connection: Connection, result: SyncResult) -> tuple[list[str], list[str]]:
    """The tags to copy, and a warning for each one that cannot be."""
    mirror, fork, upstream = connection.mirror, connection.fork, connection.upstream
    theirs, ours = upstream.listing.under(TAGS), fork.listing.under(TAGS)
    if not (wanted := selected(mirror.tags, theirs)):
        return [], [f"No upstream tag matches {', '.join(mirror.tags)}."]
    branches = {*fork.branches, *followed_branches(mirror, upstream.branches), result.branch or ""}
    folders = {folder: name for name in ours for folder in _folders(name)}
    new, warnings = [], []
    for name in wanted:
        if name in ours:
            differs = "has moved or differs from the fork's, which was left alone"
            problem = differs if ours[name] != theirs[name] else None
        elif hidden := shadowed_by(name, branches):
            problem = f"was not copied, since it would shadow {hidden}; exclude it with !{name}"
        elif other := _in_the_way(name, ours, folders):
            problem = f"was not copied, since git cannot have it beside the fork's tag {other}"
        else:
            problem = None
            new.append(name)
        warnings += [f"Upstream's tag {name} {problem}."] if problem else []
    return new, warnings


def _in_the_way(name: str, tags: Collection[str], folders: Mapping[str, str]) -> str | None:
    """The tag `v1` for `v1/final`, or the other way round."""
    return folders.get(name) or next((each for each in _folders(name) if each in tags), None)


def _folders(name: str) -> list[str]:
    return [name[:at] for at, character in enumerate(name) if character == "/"]
