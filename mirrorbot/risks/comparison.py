"""The four versions of the project that a sync involves: the base, both sides and the merge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mirrorbot.risks.languages import Language, language_of, names_files
from mirrorbot.risks.modules import Modules
from mirrorbot.risks.objects import FileChange, FileDiff, Objects, globs, words
from mirrorbot.risks.source import Definition, SourceFile

_CONFLICT_MARKER = re.compile(rb"<<<<<<< ")


@dataclass(frozen=True)
class OwnFile:
    """A file at the fork's tip that has lines of the fork's own."""

    path: str
    blob: str
    patch: FileDiff

    @cached_property
    def text(self) -> bytes:
        return self.patch.added()

    @cached_property
    def words(self) -> set[str]:
        return words(self.text)

    @cached_property
    def lines(self) -> set[int]:
        return self.patch.added_lines()


@dataclass(frozen=True)
class Alarm:
    name: str
    path: str
    line: int
    removed_from: str | None = None
    """The file that defined the name. None if the name is itself a file's."""


@dataclass
class Comparison:
    objects: Objects
    base: str
    fork: str
    upstream: str
    merged: str

    @cached_property
    def fork_changes(self) -> list[FileChange]:
        return [change for change in self.objects.changes(self.base, self.fork) if change.new]

    @cached_property
    def upstream_changes(self) -> list[FileChange]:
        return self.objects.changes(self.base, self.upstream)

    @cached_property
    def languages(self) -> list[Language]:
        """The languages in which the fork has code of its own, and upstream has changed some."""
        ours = {language_of(change.path) for change in (*self.fork_changes, *self._kept)}
        theirs = {language_of(change.path) for change in self.upstream_changes if change.old}
        return [language for language in ours & theirs if language]

    @cached_property
    def deleted(self) -> list[str]:
        """The files that the fork has and the merge lacks."""
        if all(change.new for change in self.upstream_changes):
            return []
        gone = {change.path for change in self.upstream_changes if not change.new}
        return [c.path for c in self._arriving if c.old and not c.new and c.path in gone]

    @cached_property
    def own_files(self) -> list[OwnFile]:
        changes = {c.path: c for c in self.fork_changes if self._is_of_interest(c.path)}
        for kept in self._kept:
            blob = self.objects.tree(self.fork)[kept.path]
            changes[kept.path] = FileChange(kept.path, kept.path, kept.new, blob)
        patches = self.objects.patches(changes.values())
        return [OwnFile(c.path, c.new, patch) for c, patch in patches.items() if c.new]

    def _is_of_interest(self, path: str) -> bool:
        if self.deleted:
            return bool(language_of(path)) or names_files(path)
        return language_of(path) in self.languages

    def upstream_patches(self) -> dict[FileChange, FileDiff]:
        """Upstream's diffs of the files that existed before, in the fork's languages."""
        return self.objects.patches(
            [c for c in self.upstream_changes if c.old and language_of(c.path) in self.languages]
        )

    def merged_path(self, path: str) -> str:
        """Where the merge puts the fork's file."""
        return path if path in self.objects.tree(self.merged) else self._renames.get(path, path)

    def survives(self, file: OwnFile, line: int) -> bool:
        """Whether the merge still has that line of the fork's file."""
        path = self.merged_path(file.path)
        merged = self.objects.tree(self.merged).get(path)
        if merged == file.blob:
            return True
        text = self.objects.content(file.blob).split(b"\n")[line - 1].strip()
        # The fork's side of a conflict also holds old lines that upstream has changed.
        is_own = line in file.lines
        content = self.objects.content(merged) if is_own else self.merged_source(path).content
        return text in map(bytes.strip, content.split(b"\n"))

    def source(self, revision: str, path: str) -> SourceFile:
        return self.objects.source(path, self.objects.tree(revision).get(path))

    def merged_source(self, path: str) -> SourceFile:
        """The merge's file, or upstream's if that one holds conflict markers."""
        source = self.source(self.merged, path)
        has_markers = path in self.own_by_path and _CONFLICT_MARKER.search(source.content)
        return self.source(self.upstream, path) if has_markers else source

    def merged_definitions(self, path: str, name: str) -> Iterator[Definition]:
        """How the file defines the name after the merge. In a conflict both sides count."""
        source = self.merged_source(path)
        yield from source.definitions(name)
        if source.content != self.source(self.merged, path).content and (
            own := self.own_by_path.get(path)
        ):
            ours = self.source(self.fork, path).definitions(name)
            yield from (definition for definition in ours if definition.line in own.lines)

    @cached_property
    def own_by_path(self) -> dict[str, OwnFile]:
        return {file.path: file for file in self.own_files}

    @cached_property
    def modules_before(self) -> Modules:
        return Modules(self.objects, self.fork)

    @cached_property
    def modules_after(self) -> Modules:
        return Modules(self.objects, self.merged)

    @cached_property
    def _arriving(self) -> list[FileChange]:
        return self.objects.changes(self.fork, self.merged)

    @cached_property
    def _kept(self) -> list[FileChange]:
        """Upstream's edits to code that the merge leaves out: the old lines are now the fork's."""
        arriving = {change.path for change in self._arriving}
        return [
            change
            for change in self.upstream_changes
            if change.old and change.new and language_of(change.path)
            if change.path not in arriving and change.path in self.objects.tree(self.fork)
        ]

    @cached_property
    def _renames(self) -> dict[str, str]:
        changes = self.objects.changes(
            self.fork, self.merged, "-M", "--diff-filter=R", "--", *globs(self.languages)
        )
        return {change.path: change.new_path for change in changes}

    def files_beside(self, path: str) -> list[str]:
        """The merge's files in the same folder and language."""
        folder, language = path.rpartition("/")[0], language_of(path)
        return [
            other
            for other in self.objects.tree(self.merged)
            if other.rpartition("/")[0] == folder and language_of(other) is language
        ]
