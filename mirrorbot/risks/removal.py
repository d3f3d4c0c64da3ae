"""Finds the upstream commit that removed a name or file, and what that commit made of it."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from mirrorbot.risks.comparison import Comparison
from mirrorbot.risks.languages import language_of
from mirrorbot.risks.objects import FileChange, globs, raw_changes, words
from mirrorbot.risks.source import Definition, SourceFile, lost

_ALIKE = 0.75
_MOST_MOVES = 5
_MOST_NEW_FILES = 10


@dataclass(frozen=True)
class Removal:
    commit: str
    new_name: str | None = None
    moved_to: str | None = None


class Removals:
    """Searches upstream's commits in the sync."""

    def __init__(self, sync: Comparison) -> None:
        self._sync = sync
        self._objects = sync.objects
        self._edits: dict[str, list[tuple[str, FileChange]]] = {}
        self._changes: dict[tuple[str, ...], list[FileChange]] = {}
        self._defined: dict[FileChange, list[Definition]] = {}

    def of_file(self, path: str) -> Removal:
        commit = next((c for c, change in self._edits_of(path) if not change.new), None)
        if not commit:
            return Removal(self._last_to_touch(path))
        renames = self._changes_in(commit, "-M", "--diff-filter=R")
        return Removal(commit, next((c.new_path for c in renames if c.path == path), None))

    def of_name(self, name: str, path: str) -> Removal:
        """Find the commit that removed a name, following it through any moves to other files."""
        removal = self._from_file(name, path)
        for _ in range(_MOST_MOVES):
            if not removal.moved_to or any(self._sync.merged_definitions(removal.moved_to, name)):
                break
            removal = self._from_file(name, removal.moved_to)
        return removal

    def _from_file(self, name: str, path: str) -> Removal:
        edits = self._edits_of(path)
        self._objects.load(blob for _, change in edits for blob in (change.old, change.new))
        for commit, change in edits:
            before, after = self._versions(change)
            # Most commits leave the name's lines alone, which shows without parsing.
            if _lines_with(name, before) - _lines_with(name, after) and (
                missing := lost(before.definitions(name), after.definitions(name))
            ):
                return self._successor(commit, path, missing[0])
        return Removal(self._last_to_touch(path))

    def _successor(self, commit: str, path: str, old: Definition) -> Removal:
        language = language_of(path)
        assert language
        changes = self._changes_in(commit, "--", *globs([language]))
        self._objects.load(blob for change in changes for blob in (change.old, change.new))
        word, content = old.name.encode(), self._objects.content
        versions = {
            change.path: self._versions(change)
            for change in changes
            if word in content(change.old) or word in content(change.new)
        }
        for other, (before, after) in versions.items():
            if other != path and _has_gained(old, before, after):
                return Removal(commit, moved_to=other)
        # The file may have been renamed too, but a release's worth of new files tells nothing.
        added = [change for change in changes if not change.old]
        homes = [c for c in changes if c.path == path] + added * (len(added) <= _MOST_NEW_FILES)
        new = [d for change in homes for d in self._new_definitions(change) if d.kind == old.kind]
        beside = [d for c in homes if c.path == path for d in self._new_definitions(c)]
        return Removal(commit, _new_name(old, new, beside, list(versions.values())))

    def _new_definitions(self, change: FileChange) -> list[Definition]:
        if change not in self._defined:
            before, after = self._versions(change)
            names = words(after.content) - words(before.content)
            names &= after.names_bound_on([range(1, after.content.count(b"\n") + 2)])
            self._defined[change] = [d for name in sorted(names) for d in after.definitions(name)]
        return self._defined[change]

    def _versions(self, change: FileChange) -> tuple[SourceFile, SourceFile]:
        source = self._objects.source
        return source(change.path, change.old), source(change.path, change.new)

    def _edits_of(self, path: str) -> list[tuple[str, FileChange]]:
        """The commits that changed the file, newest first."""
        if path not in self._edits:
            commits = self._touching(path, "--no-merges")
            listed = self._objects.cache.text(
                *("diff-tree", "--stdin", "-r", "-z", "--", f":(literal){path}"),
                stdin="".join(f"{commit}\n" for commit in commits).encode() or b"\n",
            )
            parts = re.split(r"(?:^|(?<=\0))([0-9a-f]{40,64})\0(?=:)", listed)[1:]
            self._edits[path] = [
                (commit, change)
                for commit, raw in zip(parts[::2], parts[1::2], strict=True)
                for change in raw_changes(raw)
                if change.path == path
            ]
        return self._edits[path]

    def _last_to_touch(self, path: str) -> str:
        """The last commit to change the file, which is blamed when only a merge removed a name."""
        return next(iter(self._touching(path)), self._sync.upstream)

    def _touching(self, path: str, *options: str) -> list[str]:
        span = (self._sync.upstream, f"^{self._sync.base}")
        arguments = ("rev-list", "--topo-order", *options, *span, "--", f":(literal){path}")
        return self._objects.cache.text(*arguments).split()

    def _changes_in(self, commit: str, *options: str) -> list[FileChange]:
        key = (commit, *options)
        if key not in self._changes:
            self._changes[key] = self._objects.changes(f"{commit}^", commit, *options)
        return self._changes[key]


def _has_gained(old: Definition, before: SourceFile, after: SourceFile) -> bool:
    def defines(source: SourceFile) -> bool:
        return any(definition.kind == old.kind for definition in source.definitions(old.name))

    has_new_lines = _lines_with(old.name, after) - _lines_with(old.name, before)
    return bool(old.kind != "import" and has_new_lines and defines(after) and not defines(before))


def _lines_with(name: str, source: SourceFile) -> set[bytes]:
    word = name.encode()
    return {line for line in source.content.split(b"\n") if word in line}


def _new_name(
    old: Definition,
    new: list[Definition],
    beside: list[Definition],
    versions: list[tuple[SourceFile, SourceFile]],
) -> str | None:
    """The new name that replaced the old one in upstream's own calls, or else has its body.

    `beside` are the new definitions in the old one's file.
    """
    word = re.compile(rb"\b%s\b" % re.escape(old.name.encode()))
    votes = dict.fromkeys((definition.name for definition in new), 0)
    for before, after in versions:
        if not votes or not _lines_with(old.name, before) - _lines_with(old.name, after):
            continue
        lines = before.content.split(b"\n")
        calls = {lines[use.line - 1].strip() for use in before.uses(old.name)}
        fresh = {*map(bytes.strip, after.content.split(b"\n"))} - {*map(bytes.strip, lines)}
        for name in votes:
            votes[name] += sum(word.sub(name.encode(), call) in fresh for call in calls)
    scores: dict[str, float] = {name: count for name, count in votes.items() if count}
    if not scores and old.text:
        likeness = [(d.name, _likeness(old, d, d in beside and d.line == old.line)) for d in new]
        scores = {name: score for name, score in likeness if score >= _ALIKE}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    return best[0] if len(best) == 1 else None


def _likeness(one: Definition, other: Definition, in_its_place: bool) -> float:
    first, second = ([w for w in re.findall(r"\w+", d.text) if w != d.name] for d in (one, other))
    matcher = SequenceMatcher(None, first[:500], second[:500], autojunk=False)
    # `int size;` is like every other field, so a short declaration must also stand in its place.
    is_telling = len(first) > 2 or in_its_place
    return matcher.ratio() if is_telling and matcher.quick_ratio() >= _ALIKE else 0
