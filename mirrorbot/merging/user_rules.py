"""The `resolvers` of a mirror's settings: take a side, take both, or ask a command."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mirrorbot.changelog.globs import path_matcher
from mirrorbot.commands.model import ConflictedFile, Verdict
from mirrorbot.git.repository import Repository, TreeEntry
from mirrorbot.git.trees import read_blobs
from mirrorbot.merging.conflict_markers import count_markers
from mirrorbot.merging.merge import Merge, Versions
from mirrorbot.results import Resolution, Trust

if TYPE_CHECKING:
    from mirrorbot.settings.model import ResolverRule

Ask = Callable[[int, str, tuple[ConflictedFile, ...]], Verdict | None]
"""What the rule at this place made of these files in this tree; None if it has yet to run."""

_INNER_MARKER = re.compile(rb"(?m)^(={7}|\|{7})(?: .*)?\r?$")
_NOT_TAKEN_BACK = (
    "The resolver's command did not write this file, or what it left is a link, is over 100 MB "
    "or holds a secret."
)


@dataclass(frozen=True)
class UserRules:
    """A resolver. Commands come last, so that each sees what all earlier rules have done."""

    cache: Repository
    rules: Sequence["ResolverRule"]
    ask: Ask

    def __call__(self, merged: Merge) -> Merge:
        # A conflict over a renamed folder has no versions to choose from.
        matched = self._matched(p for p in merged.conflicts if merged.versions[p] != Versions())
        for rule, paths in zip(self.rules, matched, strict=True):
            if rule.take and paths:
                merged = self._take(merged, rule.take, paths)
        is_waiting = False
        for conflict, (rule, paths) in enumerate(zip(self.rules, matched, strict=True)):
            if not rule.run:
                continue
            others = [path for path in paths if not _is_regular(merged.versions[path])]
            merged = merged.noting(dict.fromkeys(others, "A command resolves only regular files."))
            if not (paths := [path for path in paths if path not in others]):
                continue
            # A later command waits its turn, since this one's files are among its inputs.
            verdict = None if is_waiting else self.ask(conflict, merged.tree, _files(merged, paths))
            if is_waiting := verdict is None:
                merged = merged.noting(dict.fromkeys(paths, "The resolver's command has not run."))
            elif verdict:
                merged = self._apply(merged, verdict, paths)
        return merged

    def _matched(self, conflicts: Iterable[str]) -> list[list[str]]:
        """For each rule, the paths that no earlier rule matches."""
        left, matched = sorted(conflicts), []
        for rule in self.rules:
            matches = path_matcher(rule.paths, "`resolvers`")
            matched.append([path for path in left if matches(path)])
            left = [path for path in left if not matches(path)]
        return matched

    def _take(self, merged: Merge, side: str, paths: Sequence[str]) -> Merge:
        resolutions, modes, notes = {}, {}, {}
        rule = f"take-{side}"
        for path in paths:
            versions = merged.versions[path]
            if versions.moved_aside:
                notes[path] = "`take` cannot choose between a file and a folder or link."
            elif side != "union":
                entry = versions.fork if side == "fork" else versions.upstream
                resolutions[path] = Resolution(rule, Trust.SURE, entry.object_id if entry else None)
                if entry and not _is_regular(versions):
                    modes[path] = entry.mode
            elif blob := self._union(versions):
                resolutions[path] = Resolution(rule, Trust.SURE, blob)
            else:
                notes[path] = "`take: union` needs a text file on both sides."
        return merged.settled(self.cache, resolutions, modes).noting(notes)

    def _union(self, versions: Versions) -> str | None:
        if not (versions.fork and versions.upstream and _is_regular(versions)):
            return None
        contents = self._read(versions.fork, versions.base, versions.upstream)
        with TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("fork", "base", "upstream")]
            for file, content in zip(files, contents, strict=True):
                file.write_bytes(content)
            merged = self.cache.attempt("merge-file", "--union", "-p", *map(str, files))
        return None if merged.status else self.cache.write_object("blob", merged.output)

    def _apply(self, merged: Merge, verdict: Verdict, paths: Sequence[str]) -> Merge:
        def note(reason: str) -> str:
            return f"{reason}\n{verdict.output}".strip()

        if not verdict.passed:
            return merged.noting(dict.fromkeys(paths, note("The resolver's command failed.")))
        resolutions, notes = {}, {}
        for path, blob in zip(paths, verdict.blobs, strict=True):
            if blob is None:
                notes[path] = note(_NOT_TAKEN_BACK)
            elif self._has_markers(blob, merged.versions[path]):
                notes[path] = note("The resolver's command left conflict markers.")
            else:
                resolutions[path] = Resolution("run", Trust.REVIEW, blob)
        return merged.settled(self.cache, resolutions).noting(notes)

    def _has_markers(self, blob: str, versions: Versions) -> bool:
        """Whether it has marker lines beyond those of both sides, which some files do ship."""
        content = read_blobs(self.cache, [blob])[blob]
        sides = self._read(versions.fork, versions.upstream)
        inner = Counter(_INNER_MARKER.findall(content))
        inner -= Counter(line for side in sides for line in _INNER_MARKER.findall(side))
        return bool(inner) or count_markers(content) > max(map(count_markers, sides))

    def _read(self, *entries: TreeEntry | None) -> list[bytes]:
        contents = read_blobs(self.cache, (entry.object_id for entry in entries if entry))
        return [contents[entry.object_id] if entry else b"" for entry in entries]


def _is_regular(versions: Versions) -> bool:
    entries = filter(None, (versions.base, versions.fork, versions.upstream))
    return not versions.moved_aside and all(entry.mode.startswith("100") for entry in entries)


def _files(merged: Merge, paths: Sequence[str]) -> tuple[ConflictedFile, ...]:
    found = ((path, merged.versions[path]) for path in paths)
    return tuple(ConflictedFile(path, (v.base, v.fork, v.upstream)) for path, v in found)
