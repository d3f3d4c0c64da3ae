"""Finds why a change deserves a maintainer's attention."""

import re
from collections.abc import Callable, Iterable, Sequence

from mirrorbot.changelog.file_roles import is_workflow, lists_dependencies, moves_pins
from mirrorbot.changelog.globs import path_matcher
from mirrorbot.changelog.messages.signals import read_signals
from mirrorbot.changelog.messages.trailers import printable
from mirrorbot.changelog.model import URGENT_KINDS, Change, ChangelogOptions, FoldedGroup, Note
from mirrorbot.wording import clip, counted, listed

REASONS = (
    "touches-fork",
    "breaking",
    "security",
    "rollback",
    "watched",
    "deprecation",
    "release-note",
    "workflow",
    "dependency",
)
"""Most urgent first."""

Reasons = dict[str, str]
"""Each reason that applies, with a short phrase of evidence."""

_LONGEST_NOTE = 240
_LONGEST_QUOTE = 220


class ReasonFinder:
    """Finds the reasons to highlight a change. Each distinct path is classified once."""

    def __init__(self, paths: set[str], options: ChangelogOptions) -> None:
        self._workflows = set(filter(is_workflow, paths))
        self._dependency_files = set(filter(lists_dependencies, paths))
        self._watched_paths = _watched(options.watch_paths, paths)
        self._marked_paths = self._workflows | self._dependency_files | self._watched_paths
        self._watched_words = {
            word: _word_finder(word) for word in options.watch_words if word.strip()
        }

    def for_change(self, change: Change, *, muted: bool = False) -> Reasons:
        reasons = {}
        if change.undoes_fork_content:
            reasons["rollback"] = f"undoes “{clip(change.undoes, 160)}”" if change.undoes else ""
        if change.status == "rolled-back":
            return {} if muted else reasons
        reasons |= self._from_paths(change)
        # A rollback's words describe what is being taken away, not what arrives.
        if change.status != "rollback" or change.undoes is not None:
            reasons |= _from_what_it_says(change)
        if self._watched_words:
            reasons = self._from_words(change.title, change.body, *change.tags) | reasons
        return _asked_for(reasons) if muted else reasons

    def for_group(self, group: FoldedGroup) -> Reasons:
        if group.reason == "duplicate":
            return {}
        reasons = self._from_paths(group)
        if group.reason in ("merge", "reimport", "batch"):
            # These carry work that is listed elsewhere, with its own reasons.
            return _asked_for(reasons)
        reasons = self._from_words(group.title) | reasons
        if group.reason == "dependencies":
            reasons.setdefault("dependency", "")
        return reasons

    def _from_paths(self, item: Change | FoldedGroup) -> Reasons:
        reasons = {}
        if item.fork_paths:
            reasons["touches-fork"] = _name_files(item.fork_paths)
        if self._marked_paths.isdisjoint(item.paths):
            return reasons
        for reason, marked in (("watched", self._watched_paths), ("workflow", self._workflows)):
            if paths := [path for path in item.paths if path in marked]:
                reasons[reason] = _name_files(paths)
        paths = [path for path in item.paths if path in self._dependency_files]
        if paths and moves_pins(item.title, paths, len(item.paths)):
            reasons["dependency"] = _name_files(paths)
        return reasons

    def _from_words(self, *texts: str) -> Reasons:
        text = "\n".join(texts)
        words = [f"“{word}”" for word, find in self._watched_words.items() if find(text)]
        return {"watched": f"mentions {listed(words, 3)}"} if words else {}


def quoted(note: Note, length: int = _LONGEST_QUOTE) -> str:
    """The note with where it came from, which goes first so that no cut loses it."""
    return f"`{note.path}`: “{clip(note.text, length)}”" if note.text else f"`{note.path}`"


def _from_what_it_says(change: Change) -> Reasons:
    """The reasons in its message, its code and its notes. The last give the best evidence."""
    is_revert = change.kind == "revert" and not change.marked_breaking
    reasons = {} if is_revert else read_signals(change)
    if change.release_note:
        same = change.release_note.rstrip(".") == change.title.rstrip(".")
        reasons["release-note"] = "" if same else clip(change.release_note, _LONGEST_NOTE)
    if change.notes:
        reasons |= _from_notes(change.notes)
    # A removal often leaves a marker that explains it.
    if change.deprecation_marker and not is_revert and "breaking" not in reasons:
        path, line = change.deprecation_marker
        evidence = f"`{path}` adds `{clip(printable(line).replace('`', ''), 100)}`"
        reasons["deprecation"] = reasons.get("deprecation") or evidence
    return reasons


def _from_notes(notes: Sequence[Note]) -> Reasons:
    reasons = {}
    for kind in URGENT_KINDS:
        if own := [note for note in notes if kind in note.kinds and not note.about_other_work]:
            more = f" and {counted(len(own) - 1, 'more note')}" if own[1:] else ""
            reasons[kind] = quoted(own[0]) + more
    return reasons


def _asked_for(reasons: Reasons) -> Reasons:
    return {reason: reasons[reason] for reason in ("touches-fork", "watched") if reason in reasons}


def _watched(globs: Sequence[str], paths: Iterable[str]) -> set[str]:
    return set(filter(path_matcher(globs, "watch_paths"), paths)) if globs else set()


def _word_finder(word: str) -> Callable[[str], object]:
    """A search for the word in any case, across a line break, and inside `snake_case` names."""
    pattern = r"\s+".join(map(re.escape, word.split()))
    return re.compile(rf"(?<![^\W_]){pattern}(?![^\W_])", re.IGNORECASE).search


def _name_files(paths: Sequence[str]) -> str:
    return listed([f"`{path}`" for path in paths[:2]] + list(paths[2:]), 2)
