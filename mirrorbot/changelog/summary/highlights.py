"""Finds why a change deserves a maintainer's attention."""

import re
from collections.abc import Callable, Iterable, Sequence

from mirrorbot.changelog.file_roles import is_workflow, lists_dependencies, moves_pins
from mirrorbot.changelog.globs import path_matcher
from mirrorbot.changelog.messages.signals import read_signals
from mirrorbot.changelog.model import Change, ChangelogOptions, FoldedGroup
from mirrorbot.wording import clip, listed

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


class ReasonFinder:
    """Classifies each distinct path once, however many changes touch it."""

    def __init__(self, paths: set[str], options: ChangelogOptions) -> None:
        self._workflows = set(filter(is_workflow, paths))
        self._dependency_files = set(filter(lists_dependencies, paths))
        self._watched_paths = _watched(options.watch_paths, paths)
        self._marked_paths = self._workflows | self._dependency_files | self._watched_paths
        self._watched_words = {
            word: _word_finder(word) for word in options.watch_words if word.strip()
        }

    def for_change(self, change: Change, *, muted: bool = False) -> Reasons:
        reasons = {"rollback": ""} if change.undoes_fork_content else {}
        if change.status == "rolled-back":
            return {} if muted else reasons
        reasons |= self._from_paths(change)
        # A rollback's words describe what is being taken away, not what arrives.
        if change.status != "rollback":
            if change.kind != "revert" or change.marked_breaking:
                reasons |= read_signals(change)
            if change.release_note:
                same = change.release_note.rstrip(".") == change.title.rstrip(".")
                reasons["release-note"] = "" if same else clip(change.release_note, _LONGEST_NOTE)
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


def _asked_for(reasons: Reasons) -> Reasons:
    return {reason: reasons[reason] for reason in ("touches-fork", "watched") if reason in reasons}


def _watched(globs: Sequence[str], paths: Iterable[str]) -> set[str]:
    return set(filter(path_matcher(globs, "watch_paths"), paths)) if globs else set()


def _word_finder(word: str) -> Callable[[str], object]:
    """Finds it in any case, across a line break, and as a part of `snake_case` names."""
    pattern = r"\s+".join(map(re.escape, word.split()))
    return re.compile(rf"(?<![^\W_]){pattern}(?![^\W_])", re.IGNORECASE).search


def _name_files(paths: Sequence[str]) -> str:
    return listed([f"`{path}`" for path in paths[:2]] + list(paths[2:]), 2)
