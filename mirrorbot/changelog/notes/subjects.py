"""Finds the change that each note tells of: the one that it cites, or else its writer."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from mirrorbot.changelog.file_roles import (
    is_about_a_release,
    lists_dependencies,
    ships_nothing,
    upgraded_package,
)
from mirrorbot.changelog.messages.closing import closing_references
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.signals import ADVISORY
from mirrorbot.changelog.model import URGENT_KINDS, Note
from mirrorbot.changelog.notes.kinds import kind_of_heading, kinds_of
from mirrorbot.changelog.notes.sentences import (
    citations,
    linked_elsewhere,
    own_project,
    sentence,
    words_of,
)
from mirrorbot.changelog.notes.written import WrittenNote
from mirrorbot.git.history import LoggedCommit
from mirrorbot.wording import clip

_LONGEST_NOTE = 500
_MOST_CHANGES_FLAGGED = 3
_MOST_NOTES_OF_A_DOCUMENT_CHANGE = 2
_MOST_NOTES_OF_A_CHANGE = 12
_MOST_WORDS_OF_A_STOCK_PHRASE = 5
_LEAST_LIKENESS = 0.7
_INTRODUCES_OTHERS = r"(?:These|Below|See|Please|For (?:more|a full)|In this (?:version|release))\b"
# A word or two in bold, or any before a colon, only name a part of the project.
_IN_BOLD = r"\*\*(?:[^*\s]++ ){2,}[^*\s]++(?<!:)\*\*(?!:)"
_HEADLINES = r"\b(?:highlight|headline|(?:major|notable) (?:new )?feature)"
_URGENCY = (*URGENT_KINDS, "feature", "improvement", "fix", "", "internal")


def attach_notes(
    written: list[WrittenNote],
    drafts: list[Draft],
    commits: Mapping[str, LoggedCommit],
    was_told: Callable[[WrittenNote, list[int]], bool],
) -> None:
    """Fill in each change's `notes`. `was_told` says whether a note is about earlier work."""
    index = _Index(drafts, commits)
    counts = Counter(each.writer for each in written)
    project = own_project(each.entry.text for each in written)
    told: dict[tuple[str, ...], Draft] = {}
    unmatched: list[tuple[Note, Draft]] = []
    for each in written:
        note = _note(each)
        numbers, ids = citations(each.entry.text)
        if doubted := linked_elsewhere(each.entry.text, project):
            numbers = [n for n in numbers if n not in doubted or index.bears_out(n, each.words)]
        writers = index.by_commit.get(each.writer or "", [])
        subjects = index.cited(numbers, ids)
        if len(writers) == 1 and not _only_writes_notes(writers[0], counts[each.writer]):
            is_own = not subjects or writers[0] in subjects
            subjects = writers * (not each.in_older_release) if is_own else subjects
        elif writers:
            subjects = [draft for draft in subjects if draft not in writers or len(writers) > 1]
            subjects = subjects or index.described_by(each, note, numbers, writers[0])
            if not subjects and not each.in_older_release and _is_news(note):
                note.about_other_work = bool(note.text)
                if not was_told(each, numbers):
                    unmatched.append((note, writers[0]))
        editors = (draft for sha in each.editors for draft in index.by_commit.get(sha, [])[:1])
        subjects += [draft for draft in editors if not _only_writes_notes(draft, None)]
        subjects = list(dict.fromkeys(subjects))
        if subjects and note.kinds and not note.about_other_work:
            told.setdefault(_gist(note), subjects[0])
        if len(subjects) > _MOST_CHANGES_FLAGGED:
            # A long list has the work itself and then its follow-ups, which are no news.
            lead = max(subjects, key=lambda draft: len(words_of(draft.subject) & each.words))
            _give(lead, replace(note, headline=True))
            subjects, note = (
                [d for d in subjects if d is not lead],
                replace(note, kinds=(), headline=False),
            )
        for draft in subjects:
            _give(draft, note)
    _announce(unmatched, told)


def _announce(unmatched: list[tuple[Note, Draft]], told: dict[tuple[str, ...], Draft]) -> None:
    """Leave each note with its writer, once. Several releases of a range may repeat one."""
    announced = set()
    for note, writer in unmatched:
        if len(gist := _gist(note)) > _MOST_WORDS_OF_A_STOCK_PHRASE and gist in told:
            _give(told[gist], replace(note, about_other_work=False))
        elif not note.text or (note.text, note.kinds) not in announced:
            announced.add((note.text, note.kinds))
            _give(writer, note)


def _gist(note: Note) -> tuple[str, ...]:
    """Its words, without the advisories that a later copy may have gained."""
    return tuple(re.findall(r"\w++", re.sub(ADVISORY, "", note.text.lower())))


def _note(written: WrittenNote) -> Note:
    headings = [sentence(heading).strip(" :") for heading in written.entry.headings]
    if "breaking" in written.path.rpartition("/")[2].lower() and not written.is_fragment:
        headings.insert(0, "Breaking changes")
    kinds = kinds_of(written.sentence, written.entry.text, headings)
    heading = next(filter(kind_of_heading, headings), headings[-1] if headings else "")
    stands_out = re.match(_IN_BOLD, written.entry.text) or re.search(_HEADLINES, heading.lower())
    text = clip(written.sentence, _LONGEST_NOTE)
    return Note(text, written.path, heading, kinds, headline=bool(stands_out))


def _is_news(note: Note) -> bool:
    if re.match(_INTRODUCES_OTHERS, note.text) and not re.search(ADVISORY, note.text.lower()):
        return False
    return any(kind in (*URGENT_KINDS, "feature") for kind in note.kinds)


def _only_writes_notes(draft: Draft, count: int | None) -> bool:
    """Whether it is a release or the like, whose notes are about the work of other commits."""
    if draft.is_reimport or is_about_a_release(draft.subject):
        return True
    if count is not None and count <= _MOST_NOTES_OF_A_DOCUMENT_CHANGE:
        return False
    paths = [p for p in draft.files if not lists_dependencies(p) and "version" not in p.lower()]
    return ships_nothing(paths) or (count or 0) > _MOST_NOTES_OF_A_CHANGE


def _give(draft: Draft, note: Note) -> None:
    change = draft.change
    if any((note.text, note.kinds) == (other.text, other.kinds) for other in change.notes):
        return
    change.notes = sorted(
        [*change.notes, note],
        key=lambda each: (
            each.about_other_work,
            _URGENCY.index((*each.kinds, "")[0]),
            not re.search(ADVISORY, each.text.lower()),
        ),
    )
    if "feature" in note.kinds and not note.about_other_work and change.kind != "revert":
        change.kind = "feature"


class _Index:
    """The changes of the range, by each thing that a note may know them by."""

    def __init__(self, drafts: list[Draft], commits: Mapping[str, LoggedCommit]) -> None:
        self._drafts = drafts
        self._commits = commits
        self.by_commit: dict[str, list[Draft]] = defaultdict(list)
        self._by_number: dict[int | None, Draft] = {}
        for draft in drafts:
            for sha in draft.change.commits:
                self.by_commit[sha].append(draft)
            for part in draft.change.parts:
                self._by_number.setdefault(part.pull_request, draft)
            self._by_number[draft.change.pull_request] = draft

    def cited(self, numbers: list[int], ids: list[str]) -> list[Draft]:
        found = [self._by_number[number] for number in numbers if number in self._by_number]
        for name in ids:
            for sha in self._by_short_id.get(name[:7], ()):
                found += self.by_commit[sha][:1] if sha.startswith(name) else []
        return found

    def bears_out(self, number: int, words: frozenset[str]) -> bool:
        """Whether the change with this number has a title with some of these words."""
        draft = self._by_number.get(number)
        shared = words & words_of(draft.subject) if draft else ()
        return sum(len(word) > 3 for word in shared) > 1

    def described_by(
        self, written: WrittenNote, note: Note, numbers: list[int], writer: Draft
    ) -> list[Draft]:
        """The changes that close its issue or name its advisory, or whose title it repeats."""
        names = [f"#{number}" for number in numbers]
        names += re.findall(ADVISORY, written.entry.text.lower())
        found = [draft for name in names for draft in self._by_mention.get(name, ())]
        if not found and "security" in note.kinds:
            found = self._upgrades(note.text.lower())
        if not found and "breaking" in note.kinds:  # Tools copy a message's own declaration.
            found = [draft for draft, words in self._declared if written.words <= words][:1]
        found = [draft for draft in found if draft is not writer]
        return found or self._titled_like(written.words)

    def _upgrades(self, text: str) -> list[Draft]:
        """The upgrade of a package that the text names: to the version it names, or the last."""
        words = set(re.findall(r"[\w@/-]++(?:\.[\w@/-]++)*+", text))
        found = []
        for package in sorted(words & self._by_package.keys()):
            upgrades = self._by_package[package]
            exact = [
                d for d in upgrades if any(f" to {word} " in f"{d.subject} " for word in words)
            ]
            found += exact or [max(upgrades, key=lambda draft: draft.position)]
        return found

    def _titled_like(self, words: frozenset[str]) -> list[Draft]:
        shared = Counter(title for word in words for title in self._by_word.get(word, ()))
        likeness = {
            draft: 2 * count / (len(words) + length)
            for (draft, length), count in shared.most_common(20)
            if count > 1
        }
        best = max(likeness.values(), default=0)
        alike = [draft for draft, score in likeness.items() if score == best]
        return alike if best >= _LEAST_LIKENESS and len(alike) == 1 else []

    @cached_property
    def _declared(self) -> list[tuple[Draft, frozenset[str]]]:
        marked = (draft for draft in self._drafts if draft.change.marked_breaking)
        return [(draft, words_of(f"{draft.subject} {draft.change.body}")) for draft in marked]

    @cached_property
    def _by_short_id(self) -> dict[str, list[str]]:
        by_short_id = defaultdict(list)
        for sha in self.by_commit:
            by_short_id[sha[:7]].append(sha)
        return by_short_id

    @cached_property
    def _by_mention(self) -> dict[str, list[Draft]]:
        by_mention: dict[str, list[Draft]] = defaultdict(list)
        for sha, drafts in self.by_commit.items():
            message = self._commits[sha].message
            lower = message.lower()
            advisories = re.findall(ADVISORY, lower) if "cve-" in lower or "ghsa-" in lower else []
            for name in closing_references(message) + advisories:
                by_mention[name] += drafts[:1]
        return by_mention

    @cached_property
    def _by_package(self) -> dict[str, list[Draft]]:
        by_package = defaultdict(list)
        for draft in self._drafts:
            if package := upgraded_package(draft.change.title):
                by_package[package].append(draft)
        return by_package

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[Draft, int]]]:
        by_word = defaultdict(list)
        for draft in self._drafts:
            words = words_of(draft.change.title)
            for word in words:
                by_word[word].append((draft, len(words)))
        return by_word
