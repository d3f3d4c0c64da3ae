"""The four versions of the project that a sync involves: the base, both sides and the merge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mirrorbot.risks.languages import Language, language_of
from mirrorbot.risks.modules import Modules
from mirrorbot.risks.objects import FileChange, Objects, Patch, globs, words
from mirrorbot.risks.source import Definition, Source

_CONFLICT_MARKER = re.compile(rb"\n<{7,} ")


@dataclass(frozen=True)
class OwnFile:
    """A file at the fork's tip that has lines of the fork's own."""

    path: str
    blob: str
    patch: Patch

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
    is_gone: bool = False
    """No file has the name any more, so it has not just moved."""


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
        """Those in which the fork has code, and upstream has changed some."""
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
        only = [] if self.deleted else ["--", *globs(self.languages)]
        patches = self.objects.patches(self.base, self.fork, "--diff-filter=AM", *only)
        files = {
            change.path: OwnFile(change.path, change.new, patches[change.old, change.new])
            for change in self.fork_changes
            if change.new and (change.old, change.new) in patches
        }
        if self._kept and self.languages:
            kept = [f":(literal){change.path}" for change in self._kept[:500]]
            patches = self.objects.patches(self.upstream, self.fork, "--", *kept)
            for change in self._kept:
                blob = self.objects.tree(self.fork)[change.path]
                if patch := patches.get((change.new, blob)):
                    files[change.path] = OwnFile(change.path, blob, patch)
        return list(files.values())

    def removals(self) -> Iterator[tuple[FileChange, set[str]]]:
        """Upstream's changes to code in the fork's languages, each with the words it takes out."""
        only = ("-M", "--diff-filter=MDR", "--", *globs(self.languages))
        patches = self.objects.patches(self.base, self.upstream, *only)
        changes = self.objects.changes(self.base, self.upstream, *only)
        self.objects.load(change.old for change in changes if change.new_path != change.path)
        for change in changes:
            patch = patches.get((change.old, change.new), Patch())
            is_moved = change.new_path != change.path
            text = self.objects.content(change.old) if is_moved else patch.removed()
            yield change, words(text)

    def merged_path(self, path: str) -> str:
        """Where the merge puts the fork's file."""
        return path if path in self.objects.tree(self.merged) else self._renames.get(path, path)

    def survives(self, file: OwnFile, line: int) -> bool:
        """Whether the merge still has that line of the fork's file."""
        merged = self.objects.tree(self.merged).get(self.merged_path(file.path))
        if merged == file.blob:
            return True
        text = self.objects.content(file.blob).split(b"\n")[line - 1].strip()
        return text in map(bytes.strip, self.objects.content(merged).split(b"\n"))

    def source(self, revision: str, path: str) -> Source:
        return self.objects.source(path, self.objects.tree(revision).get(path))

    def merged_source(self, path: str) -> Source:
        """The merge's file, or upstream's if that one holds conflict markers."""
        source = self.source(self.merged, path)
        has_markers = _CONFLICT_MARKER.search(b"\n" + source.content)
        return self.source(self.upstream, path) if has_markers else source

    def merged_definitions(self, path: str, name: str) -> list[Definition]:
        """How the file defines the name after the merge. In a conflict both sides count."""
        source = self.merged_source(path)
        found = source.definitions(name)
        if source is not self.source(self.merged, path) and (own := self.own_by_path.get(path)):
            ours = self.source(self.fork, path).definitions(name)
            found += [definition for definition in ours if definition.line in own.lines]
        return found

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
        changes = self.objects.changes(self.fork, self.merged, "-M", "--diff-filter=R")
        return {change.path: change.new_path for change in changes}

    def files_beside(self, path: str) -> list[str]:
        """The merge's files in the same folder and language."""
        folder, language = path.rpartition("/")[0], language_of(path)
        return [
            other
            for other in self.objects.tree(self.merged)
            if other.rpartition("/")[0] == folder and language_of(other) is language
        ]
