"""Finds the fork's uses of names that a sync removes.

A use is at risk in one of two ways. It leads to a known module, by an import or by standing in
it, and that module loses the name. Or it cannot be followed, as with `thing.method()`, and the
name is gone from all the code.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePosixPath

from mirrorbot.risks.comparison import Alarm, Comparison, OwnFile
from mirrorbot.risks.imports import Import
from mirrorbot.risks.languages import RUST, TYPESCRIPT, Language, language_of
from mirrorbot.risks.modules import last_words
from mirrorbot.risks.objects import words
from mirrorbot.risks.remaining import gone_names
from mirrorbot.risks.source import Definition, SourceFile, Use, lost

_SEVERAL_WORDS = re.compile(r"[^\W_]_+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]")


@dataclass(frozen=True)
class Loss:
    """A definition that its file no longer has."""

    path: str
    definition: Definition


def removed_names(sync: Comparison) -> list[Alarm]:
    alarms: list[Alarm] = []
    for language, losses in _losses(sync).items():
        files = [f for f in sync.own_files if language_of(f.path) is language]
        files = [file for file in files if not file.words.isdisjoint(losses)]
        sync.objects.load(file.blob for file in files)
        homes = {
            name: paths
            for name, lost_ones in losses.items()
            if (paths := [loss.path for loss in lost_ones if loss.definition.kind != "import"])
        }
        gone = gone_names(sync, language, homes)
        for file in files:
            reader = _UseChecker(sync, file, gone)
            for name in file.words & losses.keys():
                alarms += islice(reader.alarms(name, losses[name]), 1)
    return alarms


def _losses(sync: Comparison) -> dict[Language, dict[str, list[Loss]]]:
    """The lost definitions of the words on the fork's own lines."""
    if not sync.languages:
        return {}
    own_words: dict[Language | None, set[str]] = defaultdict(set)
    for file in sync.own_files:
        if language := language_of(file.path):
            own_words[language] |= file.words
    patches = sync.upstream_patches()
    shared = {c: words(p.removed()) & own_words[language_of(c.path)] for c, p in patches.items()}
    shared = {change: names for change, names in shared.items() if names}
    merged = sync.objects.tree(sync.merged) if shared else {}
    sync.objects.load(blob for c in shared for blob in (c.old, c.new, merged.get(c.path)))
    losses: dict[Language, dict[str, list[Loss]]] = defaultdict(lambda: defaultdict(list))
    for change, names in shared.items():
        before = sync.objects.source(change.path, change.old)
        for name in names & before.names_bound_on(patches[change].removed_lines()):
            after = sync.merged_definitions(change.path, name)
            for definition in lost(before.definitions(name), after):
                if not definition.is_override:
                    losses[before.language][name].append(Loss(change.path, definition))
    return losses


@dataclass
class _UseChecker:
    """Judges the uses in one of the fork's files."""

    sync: Comparison
    file: OwnFile
    gone: Container[str]
    """The lost names that no file has any more."""

    @property
    def source(self) -> SourceFile:
        return self.sync.objects.source(self.file.path, self.file.blob)

    def alarms(self, name: str, losses: Sequence[Loss]) -> Iterator[Alarm]:
        if name not in self.gone and not any(map(self._could_reach, losses)):
            return
        folders = set(PurePosixPath(self.file.path).parents)
        losses = sorted(losses, key=lambda x: -len(folders & {*PurePosixPath(x.path).parents}))
        imported = {i.line: i for i in self.source.imports if i.name == name}
        uses = (use for use in self.source.uses(name, self.file.lines) if use.line not in imported)
        for use in chain((Use(name, line, "bare") for line in imported), uses):
            if use.line in self.file.lines and use.kind != "symbol":
                taken = imported.get(use.line)
                module = taken.module if taken else self._module_of(use)
                alarm = self._judge(use, module, losses)
                if alarm and self.sync.survives(self.file, use.line):
                    yield alarm

    def _could_reach(self, loss: Loss) -> bool:
        """Whether the file may use the module that lost the name, as it shows without parsing."""
        unit, kind = self.source.language.unit, loss.definition.kind
        if unit == "program" or kind == "member":
            return False
        if loss.path == self.file.path:
            return True
        if unit == "folder" and kind == "import":
            return False
        is_near = self.file.path.startswith(posixpath.dirname(loss.path))
        is_folder = unit == "folder" or len(last_words(loss.path)) > 1
        return (is_near and is_folder) or any(map(self.source.has_word, last_words(loss.path)))

    def _import_of(self, alias: str) -> Import | None:
        imports = (i for i in self.source.imports if i.alias == alias)
        return next((i for i in imports if self.sync.survives(self.file, i.line)), None)

    def _module_of(self, use: Use) -> str | None:
        """The module that the use's qualifier names, as in `os.path.join`."""
        if not use.qualifier:
            return None
        first = use.qualifier[0]
        # A local variable may hide the import.
        if (imported := self._import_of(first)) and any(self.source.uses(first, [use.line])):
            return "/".join([imported.target, *use.qualifier[1:]])
        is_path = self.source.language is RUST and use.kind == "scoped"
        return "/".join(use.qualifier) if is_path and use.qualifier[0].islower() else None

    def _judge(self, use: Use, module: str | None, losses: Sequence[Loss]) -> Alarm | None:
        if module is not None:
            loss = self._lost_by_module(use.name, module, losses)
        elif use.kind == "bare" and self._is_bound(use.name):
            return None
        else:
            loss = self._lost_around(use.name, losses) if use.kind == "bare" else None
        if not loss and use.name in self.gone:
            loss = next((loss for loss in losses if self._may_mean(use, module, loss)), None)
        return Alarm(use.name, self.file.path, use.line, loss.path) if loss else None

    def _is_bound(self, name: str) -> bool:
        """Whether the file itself still defines or imports the name."""
        definitions = self.sync.merged_definitions(self.sync.merged_path(self.file.path), name)
        reaches_members = self.source.language.implicit_members
        return any(reaches_members or d.kind != "member" for d in definitions) or bool(
            self._import_of(name)
        )

    def _lost_by_module(self, name: str, module: str, losses: Sequence[Loss]) -> Loss | None:
        before = self.sync.modules_before.files(module, self.file.path)
        is_folder = self.source.language.unit == "folder"
        kinds = ("top-level",) if is_folder else ("top-level", "import")
        loss = next((x for x in losses if x.path in before and x.definition.kind in kinds), None)
        if not loss:
            return None
        importer = self.sync.merged_path(self.file.path)
        after = self.sync.modules_after.files(module, importer)
        # A module that is gone is told as a file, and `from a import b` may now find a/b.py.
        if not is_folder and (
            not after or self.sync.modules_after.files(f"{module}/{name}", importer)
        ):
            return None
        return None if self._may_have(after, name) else loss

    def _lost_around(self, name: str, losses: Sequence[Loss]) -> Loss | None:
        """The loss of a name that needed no import, being in the same file or package."""
        unit = self.source.language.unit
        path = self.sync.merged_path(self.file.path)
        folder = posixpath.dirname(self.file.path)
        for loss in losses:
            kind = loss.definition.kind
            in_file = loss.path == self.file.path and kind != "member" and unit != "program"
            in_folder = posixpath.dirname(loss.path) == folder and kind == "top-level"
            if in_file or (in_folder and unit == "folder"):
                package = self.sync.files_beside(path) if unit == "folder" else [path]
                is_open = self.sync.merged_source(path).is_marked("wildcard")
                return None if is_open or self._may_have(package, name) else loss
        return None

    def _may_have(self, paths: Sequence[str], name: str) -> bool:
        """Whether a module of these files may offer the name after the merge."""
        paths = [path for path in paths if language_of(path)]
        self.sync.objects.load(self.sync.objects.tree(self.sync.merged).get(p) for p in paths)
        is_file = self.source.language.unit == "file"
        for path in paths:
            source = self.sync.merged_source(path)
            kinds = {definition.kind for definition in self.sync.merged_definitions(path, name)}
            if "top-level" in kinds or (is_file and "import" in kinds):
                return True
            if is_file and (
                source.is_marked("wildcard")
                or (source.has_word(name) and source.is_marked("dynamic"))
            ):
                return True
        return False

    def _may_mean(self, use: Use, module: str | None, loss: Loss) -> bool:
        """Whether a use that leads to no module is likely to mean that definition."""
        definition, language = loss.definition, self.source.language
        if definition.kind == "import":
            return False
        places = {*definition.owners, *re.split(r"[/.]", loss.path.replace("-", "_"))[:-1]}
        if module is not None:
            if not self._is_inside(module, places):
                return False
            if use.kind == "bare":
                return True
        elif use.kind == "scoped" and use.qualifier and use.qualifier[-1].islower():
            return use.qualifier[-1] in places
        is_member = definition.kind == "member"
        if use.kind == "bare" and is_member and not language.implicit_members:
            return False
        if use.kind == "bare" and not is_member:
            return (
                language.unit == "program" or language is RUST or self.source.is_marked("wildcard")
            )
        if use.kind in ("member", "key") and not is_member and module is None:
            return False
        # `close` or `size` may be anybody's method, and a keyword any function's parameter.
        if use.kind == "key":
            return any(map(self.source.has_word, definition.owners[-1:]))
        is_type = language.implicit_members and use.kind != "member" and use.name[0].isupper()
        return is_type or bool(_SEVERAL_WORDS.search(use.name)) or self._knows(loss)

    def _is_inside(self, module: str, places: set[str]) -> bool:
        """Whether the module is this project's, and not a library's with the same names."""
        parts = module.split("/")
        starts = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
        if any(self.sync.modules_before.files(start, self.file.path) for start in starts):
            return True
        # A workspace's packages are imported by name, as in `@scope/package`.
        package = parts[1] if module.startswith("@") and parts[1:] else parts[0]
        return self.source.language is TYPESCRIPT and package.replace("-", "_") in places

    def _knows(self, loss: Loss) -> bool:
        """Whether the file is the definition's own, or names its type or its module."""
        clues = (*loss.definition.owners[-1:], *last_words(loss.path))
        return loss.path == self.file.path or any(map(self.source.has_word, clues))
