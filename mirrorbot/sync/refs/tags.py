"""Copies upstream's new tags. A tag that the fork has is never moved or deleted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mirrorbot.batching import batches
from mirrorbot.git.lfs import MissingLargeFiles, Pointer
from mirrorbot.git.listing import HEADS, TAGS
from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.build.large_files import large_files
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.plan.actions import Push
from mirrorbot.sync.plan.large_files import copying
from mirrorbot.sync.selection import followed_branches, selected, shadowed_by
from mirrorbot.wording import counted, listed


def sync_tags(writer: Writer, result: SyncResult) -> SyncResult:
    """Copy the tags, and add what happened to a branch's result."""
    connection = writer.connection
    new, warnings = _new_tags(connection, result)
    values = connection.upstream.fetch(TAGS + name for name in new)
    known = list(connection.fork.fetch([f"{HEADS}{result.branch}"]).values()) if new else []
    try:
        writer.apply(copying(large_files(connection.cache, list(values.values()), known)))
    except MissingLargeFiles as error:
        # Every other object has been copied.
        needing = _tags_holding(connection.cache, error.pointers, values, known)
        new = [name for name in new if name not in needing]
        warnings.append(f"{error.news}, so these tags were not copied: {listed(needing, 5)}.")
    for batch in batches(new):
        updates = tuple(RefUpdate(TAGS + name, values[TAGS + name]) for name in batch)
        writer.apply([Push(f"push {counted(len(batch), 'tag')}", updates)])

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


def _tags_holding(
    cache: Repository, pointers: Sequence[Pointer], tags: Mapping[str, str], known: Sequence[str]
) -> list[str]:
    """Those of the tags whose history has one of these files."""
    finding = [f"--find-object={pointer.blob}" for pointer in pointers]
    asked = "".join(f"{line}\n" for line in (*tags.values(), *(f"^{sha}" for sha in known)))
    log = ("log", "--format=--contains=%H", "--no-patch", "--diff-merges=separate", "--no-renames")
    containing = cache.text(*log, *finding, "--stdin", stdin=asked.encode()).split()
    # With no such commit, a tag points at a tree or a file, and we cannot tell which one.
    holding = cache.refs(*containing, TAGS)
    return [name.removeprefix(TAGS) for name in tags if name in holding]


def _in_the_way(name: str, tags: Collection[str], folders: Mapping[str, str]) -> str | None:
    """The tag `v1` for `v1/final`, or the other way round."""
    return folders.get(name) or next((each for each in _folders(name) if each in tags), None)


def _folders(name: str) -> list[str]:
    return [name[:at] for at, character in enumerate(name) if character == "/"]
