"""Follows each note through a range: which commit wrote it, and how it reads in the end.

A note that is reworded, moved or made from a fragment stays one note, and its first writer's.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mirrorbot.changelog.notes.files import notes_form
from mirrorbot.changelog.notes.fragments import fragment_entries
from mirrorbot.changelog.notes.kinds import says_nothing
from mirrorbot.changelog.notes.markup import NoteEntry, difference
from mirrorbot.changelog.notes.sentences import sentence, words_of

_LEAST_LIKENESS = 0.6
_MOST_COMPARISONS = 250_000
# More than this at once is a file being cleared for the next release.
_MOST_WITHDRAWN = 3
_DATED = re.compile(r"\b(?:19|20)\d\d\b")
_UNDATED = re.compile(r"unreleased|xx|\?\?|tbd", re.IGNORECASE)


class NotesEdit(NamedTuple):
    """A file of notes before and after a commit. A text is None where there was no file."""

    path: str
    old: str | None
    new: str | None


@dataclass(eq=False)
class WrittenNote:
    entry: NoteEntry
    path: str
    writer: str | None = None
    """The commit that added it, unless that came before the range."""
    editors: list[str] = field(default_factory=list)
    """The commits that made it say more."""
    in_older_release: bool = False
    """It was written for an earlier release than the one that its commit works towards."""

    @cached_property
    def sentence(self) -> str:
        return sentence(self.entry.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.sentence)

    @property
    def is_fragment(self) -> bool:
        return notes_form(self.path) == "fragment"

    @property
    def is_released(self) -> bool:
        release = self.entry.release
        return bool(_DATED.search(release)) and not _UNDATED.search(release)

    @property
    def identity(self) -> object:
        """An empty fragment is known by its number, which stays when its type is changed."""
        return self.words or self.path.rpartition("/")[2].partition(".")[0]


class NotesHistory:
    def __init__(self, came_before: Callable[[str, str], bool]) -> None:
        """`came_before` says whether a release, by its heading, was out before a commit."""
        self._came_before = came_before
        self._standing: dict[object, list[WrittenNote]] = {}

    @property
    def notes(self) -> list[WrittenNote]:
        return [note for alike in self._standing.values() for note in alike]

    def add_commit(self, sha: str, edits: Iterable[NotesEdit], *, is_release: bool) -> None:
        """Take in what a commit did to the notes. Commits come oldest first."""
        added: list[WrittenNote] = []
        removed: list[WrittenNote] = []
        forms = set()
        for edit in edits:
            forms.add(notes_form(edit.path))
            _compare(edit, added, removed, lambda release: self._came_before(release, sha))
        by_identity = {note.identity: note for note in removed}
        similar = removed if len(added) * len(removed) <= _MOST_COMPARISONS else []
        replaced = set()
        for note in added:
            if earlier := by_identity.get(note.identity) or _most_alike(note, similar):
                replaced.add(earlier)
                self._reword(earlier, note, sha)
            else:
                note.writer = sha
                self._standing.setdefault(note.identity, []).append(note)
        gone = [note for note in removed if note not in replaced]
        if len(gone) <= _MOST_WITHDRAWN and len(forms) == 1 and not is_release:
            for note in gone:
                self._take(note)

    def _take(self, note: WrittenNote) -> WrittenNote | None:
        alike = self._standing.get(note.identity)
        return alike.pop() if alike else None

    def _reword(self, old: WrittenNote, new: WrittenNote, sha: str) -> None:
        if old.is_fragment and not new.is_fragment:
            return  # A release has gathered it.
        if standing := self._take(old):
            new.writer, new.editors = standing.writer, standing.editors
            new.in_older_release = standing.in_older_release
        gained = new.words - old.words
        if not new.is_released and (len(gained) > 2 or not all(map(str.isalpha, gained))):
            new.editors = [*new.editors, sha]
        if new.writer or new.editors:
            self._standing.setdefault(new.identity, []).append(new)


def _compare(
    edit: NotesEdit,
    added: list[WrittenNote],
    removed: list[WrittenNote],
    is_past: Callable[[str], bool],
) -> None:
    path, old, new = edit
    if notes_form(path) == "fragment":
        for text, notes in ((old, removed), (new, added)):
            if text is not None:
                notes += [WrittenNote(entry, path) for entry in fragment_entries(path, text)]
        return
    changed = difference(old or "", new or "")
    removed += [WrittenNote(entry, path) for entry in changed.removed]
    newest = next((entry.release for entry in changed.added if entry.release), "")
    # One release alone is not asked about: its date may be mistyped, or its notes just late.
    if any(entry.release not in (newest, "") for entry in changed.added) and is_past(newest):
        newest = ""
    for entry in changed.added:
        note = WrittenNote(entry, path, in_older_release=entry.release not in (newest, ""))
        if not says_nothing(note.sentence):
            added.append(note)


def _most_alike(note: WrittenNote, others: list[WrittenNote]) -> WrittenNote | None:
    best, most = None, _LEAST_LIKENESS
    words, size = note.words, len(note.words)
    for other in others:
        if (shared := len(words & other.words)) > 1:
            sizes = size, len(other.words)
            if (likeness := shared / max(min(sizes), max(sizes) / 3, 3)) >= most:
                best, most = other, likeness
    return best
