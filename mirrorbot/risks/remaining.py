"""Searches the merge for names that one file lost, since another may have them."""

from collections.abc import Sequence

from mirrorbot.risks.comparison import Alarm, Comparison
from mirrorbot.risks.languages import Language, language_of

BLOBLESS_SEARCH = 1000
"""How many unchanged files a blobless cache downloads for the search, the nearest first."""


def still_there(sync: Comparison, language: Language, alarms: Sequence[Alarm]) -> set[str]:
    """The alarms' names that some file still defines, or that upstream's code still uses."""
    # The file that lost a name often settles it, which saves the search.
    names = {alarm.name for alarm in alarms}
    homes = {(alarm.removed_from or "", alarm.name) for alarm in alarms}
    remaining = {name for path, name in homes if _has(sync, sync.merged_path(path), name)}
    if names == remaining:
        return remaining
    if sync.objects.cache.blobless:
        nearby = _nearby_files(sync, language, [path for path, _ in homes])
        holders = dict.fromkeys(names - remaining, nearby)
    else:
        holders = sync.objects.search(sync.merged, sorted(names - remaining), language)
    tree = sync.objects.tree(sync.merged)
    # A common name is in thousands of files, and nearly any of them settles it.
    for most in (2, 20, None):
        pending = {name: paths[:most] for name, paths in holders.items() if name not in remaining}
        sync.objects.load(tree.get(path) for paths in pending.values() for path in paths)
        remaining |= {n for n, paths in pending.items() if any(_has(sync, p, n) for p in paths)}
    return remaining


def _has(sync: Comparison, path: str, name: str) -> bool:
    if not language_of(path) or not sync.source(sync.merged, path).has_word(name):
        return False
    if any(definition.kind != "import" for definition in sync.merged_definitions(path, name)):
        return True
    if path not in sync.objects.tree(sync.upstream):
        return False
    # What upstream goes on using exists, even if a macro or a dependency defines it.
    theirs = sync.source(sync.upstream, path)
    return any(theirs.uses(name)) or (theirs.has_word(name) and theirs.is_dynamic)


def _nearby_files(sync: Comparison, language: Language, homes: Sequence[str]) -> list[str]:
    changed = {change.path for change in (*sync.upstream_changes, *sync.fork_changes)}
    paths = [path for path in sync.objects.tree(sync.merged) if language_of(path) is language]
    folders = {home[: at + 1] for home in homes for at, c in enumerate(home) if c == "/"}
    unchanged = sorted(
        (path for path in paths if path not in changed),
        key=lambda path: -sum(map(path.startswith, folders)),
    )
    nearby = [*(path for path in paths if path in changed), *unchanged[:BLOBLESS_SEARCH]]
    sync.objects.load(sync.objects.tree(sync.merged)[path] for path in nearby)
    return nearby
