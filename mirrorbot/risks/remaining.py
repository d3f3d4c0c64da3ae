"""Searches the merge for names that one file lost, since another may have them."""

from collections.abc import Iterable, Mapping, Sequence

from mirrorbot.risks.comparison import Comparison
from mirrorbot.risks.languages import Language, language_of

BLOBLESS_SEARCH = 1000
"""How many files a blobless cache downloads for the search, the nearest first."""
_COMMON = 30
"""A word in more of upstream's files than this is not gone, and none of them is parsed."""


def gone_names(
    sync: Comparison, language: Language, homes: Mapping[str, Sequence[str]]
) -> set[str]:
    """Those of the names that no file defines and upstream's code no longer uses.

    `homes` has the files that lost each. Most names are settled before the whole tree is searched.
    """
    tree = sync.objects.tree(sync.merged) if homes else {}
    gone = set(homes)

    def strike_out(holders: Mapping[str, Sequence[str]]) -> None:
        theirs = {n: [p for p in holders[n] if p not in sync.own_by_path] for n in gone}
        gone.difference_update(name for name, paths in theirs.items() if len(paths) > _COMMON)
        sync.objects.load(tree.get(path) for name in gone for path in holders[name])
        gone.difference_update([n for n in gone if any(_has(sync, p, n) for p in holders[n])])

    def holders_among(paths: Sequence[str]) -> dict[str, list[str]]:
        sync.objects.load(tree.get(path) for path in paths)
        # The smallest file is parsed soonest.
        sources = {path: sync.source(sync.merged, path) for path in paths}
        ordered = sorted(sources, key=lambda path: len(sources[path].content))
        return {name: [path for path in ordered if sources[path].has_word(name)] for name in gone}

    changed = [c.path for c in sync.upstream_changes if c.new and language_of(c.path) is language]
    if gone:
        strike_out(holders_among(changed))
    if gone and sync.objects.cache.blobless:
        nearest = _nearest(tree, language, [path for name in gone for path in homes[name]])
        own = [path for path in sync.own_by_path if language_of(path) is language]
        strike_out(holders_among([*own, *nearest]))
    elif gone:
        strike_out(sync.objects.search(sync.merged, sorted(gone), language))
    return gone


def _has(sync: Comparison, path: str, name: str) -> bool:
    if any(definition.kind != "import" for definition in sync.merged_definitions(path, name)):
        return True
    # What upstream goes on using exists, even if a macro or a dependency defines it.
    theirs = sync.source(sync.upstream, path)
    is_quoted = any(text == name for text, _ in theirs.strings(name))
    return any(theirs.uses(name)) or (is_quoted and theirs.is_marked("dynamic"))


def _nearest(paths: Iterable[str], language: Language, homes: Sequence[str]) -> list[str]:
    folders = {home[: at + 1] for home in homes for at, c in enumerate(home) if c == "/"}
    code = [path for path in paths if language_of(path) is language]
    return sorted(code, key=lambda path: -sum(map(path.startswith, folders)))[:BLOBLESS_SEARCH]
