"""Reads the few files whose contents a changelog needs: notes, `.mailmap` and some sources."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from mirrorbot.changelog.background import Background
from mirrorbot.changelog.deprecations import find_deprecations, source_edits, versions_to_fetch
from mirrorbot.changelog.file_roles import is_about_a_release
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.notes.files import notes_form
from mirrorbot.changelog.rollbacks.past import Past
from mirrorbot.git.blobs import Blobs, FetchBlobs, is_stand_in
from mirrorbot.git.edits import new_blob, old_blob
from mirrorbot.git.history import History, LoggedCommit, Span

if TYPE_CHECKING:
    from mirrorbot.changelog.notes.written import WrittenNote

_MAILMAP = ".mailmap"

_Texts = tuple[str, str | None, str | None]


class Contents:
    def __init__(
        self,
        history: History,
        span: Span,
        commits: Mapping[str, LoggedCommit],
        fetch: FetchBlobs | None,
    ) -> None:
        """Fetch what is absent in one request, if there is a way to, and start on the sources."""
        self._history, self._span, self._commits = history, span, commits
        self._blobs = Blobs(history.git)
        paths = set[str]().union(*(commit.files for commit in commits.values()))
        notes = set(filter(notes_form, paths))
        self._notes_edits = [
            (commit.sha, path, edit)
            for commit in reversed([*commits.values()])
            if not notes.isdisjoint(commit.files)
            for path, edit in commit.files.items()
            if path in notes
        ]
        self._mailmap = self._blobs.at(span.tips[0], [_MAILMAP]).get(_MAILMAP) if commits else None
        if fetch and self._blobs.may_lack:
            wanted = {
                *self._notes_versions,
                *self._known_notes.values(),
                *versions_to_fetch(source_edits(commits.values())),
            }
            wanted.update(filter(None, [self._mailmap]))
            if absent := wanted - self._blobs.present(wanted):
                fetch(sorted(absent))
        self._deprecations = Background(lambda: find_deprecations(commits.values(), self._blobs))
        self.unread_notes: list[str] = []

    def renamed_authors(self, authors: set[str]) -> dict[str, str]:
        """Those whom the `.mailmap` at the range's tip renames, with their new names."""
        if not self._mailmap or not self._blobs.present([self._mailmap]):
            return {}
        addressed = [author for author in authors if re.fullmatch(r"[^<>]*+<[^<>]*+>", author)]
        return self._history.renamed_authors(self._mailmap, addressed)

    def mark_deprecations(self, drafts: list[Draft]) -> None:
        """Note on each change a marker of deprecation that it adds to the code."""
        if found := self._deprecations.result():
            for draft in drafts:
                places = (found[sha] for sha in draft.change.commits if sha in found)
                # A batch does not say which of its entries changed a file.
                kept = (place for place in places if place[0] in draft.files)
                draft.change.deprecation_marker = next(kept, None)

    def read_notes(self) -> "list[WrittenNote]":
        """Read the notes that the range writes, and list the files that are left unread."""
        edits = self._edits_of_notes()
        if (first := next(edits, None)) is None:
            return []
        # Many ranges have no notes, and start sooner without these.
        from mirrorbot.changelog.notes.releases import Releases
        from mirrorbot.changelog.notes.written import NotesEdit, NotesHistory

        notes = NotesHistory(Releases(self._history, self._span).came_before)
        for sha, own in groupby(chain([first], edits), itemgetter(0)):
            is_release = is_about_a_release(self._commits[sha].message.partition("\n")[0])
            notes.add_commit(sha, [NotesEdit(*texts) for _, texts in own], is_release=is_release)
        return notes.notes

    def attach_notes(self, notes: "list[WrittenNote]", drafts: list[Draft], past: Past) -> None:
        """Give each change what the notes say of it."""
        if not notes:
            return
        from mirrorbot.changelog.notes.subjects import attach_notes

        def was_told(note: "WrittenNote", numbers: list[int]) -> bool:
            release, known = note.entry.release, self._known_texts.get(note.path, "")
            is_there = note.is_released or note.entry.text[:60] in known
            in_known_release = any(map(str.isdigit, release)) and release in known and is_there
            return in_known_release or any(number in past.pull_requests for number in numbers)

        attach_notes(notes, drafts, self._commits, was_told)

    def _edits_of_notes(self) -> Iterator[tuple[str, _Texts]]:
        """Each edit of notes with its texts. A version is kept only until its last use."""
        uses = Counter(self._notes_versions)
        versions = self._blobs.read(uses)
        texts: dict[str, str | None] = {}
        for sha, path, edit in self._notes_edits:
            pair = old_blob(edit), new_blob(edit)
            while any(blob and blob not in texts for blob in pair):
                found, content = next(versions)
                texts[found] = _text(content)
            is_read = all(blob is None or texts.get(blob) is not None for blob in pair)
            if not is_read and pair[1] and path not in self.unread_notes:
                self.unread_notes.append(path)
            if is_read or notes_form(path) == "fragment":
                old, new = ((texts.get(blob) or "") if blob else None for blob in pair)
                yield sha, (path, old, new)
            uses.subtract(filter(None, pair))
            for blob in filter(None, pair):
                if not uses[blob]:
                    texts.pop(blob, None)
        next(versions, None)  # If git has failed, it says so at the end.

    @cached_property
    def _notes_versions(self) -> list[str]:
        edits = (edit for _, _, edit in self._notes_edits)
        return [blob for edit in edits for blob in (old_blob(edit), new_blob(edit)) if blob]

    @cached_property
    def _known_notes(self) -> dict[str, str]:
        """The blob of each file of notes where the range starts, which may be on another branch."""
        paths = {path for _, path, _ in self._notes_edits if notes_form(path) == "notes"}
        known = self._span.known
        return self._blobs.at(known[0], sorted(paths)[:200]) if known and paths else {}

    @cached_property
    def _known_texts(self) -> dict[str, str]:
        contents = dict(self._blobs.read(self._known_notes.values()))
        return {p: _text(contents[blob]) or "" for p, blob in self._known_notes.items()}


def _text(content: bytes | None) -> str | None:
    if content is None or is_stand_in(content):
        return None
    return content.replace(b"\r", b"").decode("utf-8-sig", errors="replace")
