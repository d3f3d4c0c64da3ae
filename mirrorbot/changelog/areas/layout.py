"""Reading a path by the conventions that projects share: what it is about, and what it is for."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import TypeVar

from mirrorbot.changelog.areas.names import fold, word_set
from mirrorbot.changelog.notes.files import notes_form

# A file's role is also the name of the area that takes it when it has no code to follow.
CODE, TESTS, DOCS, BUILD, CI = "Code", "Tests", "Docs", "Build", "CI"
DEPENDENCIES = "Dependencies"

MOST_FILES = 24
_DEEPEST = 12
_Item = TypeVar("_Item")

_WORKSPACES = word_set("packages crates apps libs modules services projects")
_SCAFFOLDING = _WORKSPACES | word_set(
    "src srcs source sources lib pkg internal impl include main private experimental"
)
_VENDORED = word_set("thirdparty 3rdparty external")
_JVM_ROOTS = word_set("src java kotlin scala groovy")
_DOMAINS = word_set("com org net io dev edu de")
_NAMELESS_STEMS = word_set("init index main mod lib util utils common types")

_FOLDER_ROLES = {
    TESTS: r"(.*[-_.])?(tests?|specs?)|testing|test[-_]?data|fixtures|goldens?|snapshots",
    DOCS: r"(\w*\d)?docs?([-_].*)?|documentation|man|changelog\.d|\.changeset",
    CI: r"ci([-_].*)?|\.(github|gitlab|circleci|buildkite|kokoro)",
    BUILD: r"build|cmake|bazel|gradle|makefile|patches|scripts|vendor|node_modules|\..*",
    "Examples": r"examples?|samples?|demos?",
    "Benchmarks": r"benchmarks?|benches",
}
_FOLDER_ROLE = re.compile("|".join(f"(?P<{role}>{rule})" for role, rule in _FOLDER_ROLES.items()))
_TEST_SUFFIXES = ("_test", "_tests", "-test", "_unittest", "_spec", "_benchmark", "Test", "Tests")
_TEST_AFFIX = re.compile(f"^test_|({'|'.join(_TEST_SUFFIXES)})$")
_DOC_ENDINGS = word_set("md mdx rst adoc txt ipynb")
_DOC_STEMS = word_set("README LICENSE COPYING NOTICE AUTHORS CHANGELOG CHANGES NEWS")
_BUILD_ENDINGS = word_set("bzl bazel BUILD cmake gradle mk lock toml cfg ini podspec")
_BUILD_FILES = word_set(
    "BUILD WORKSPACE Makefile Dockerfile Gemfile CODEOWNERS OWNERS CMakeLists.txt package.json "
    "package-lock.json pnpm-lock.yaml tsconfig.json pom.xml go.mod go.sum setup.py configure "
    "configure.py configure.ac meson.build build.gradle.kts"
)
_SETTINGS_ENDINGS = word_set("json yml yaml xml in sh")


class Folder:
    __slots__ = ("aside", "in_sources", "in_workspace", "is_vendored", "role", "route")

    def __init__(self, path: str) -> None:
        segments = _without_jvm_package(path.split("/")[:_DEEPEST])
        route: list[str] = []
        aside: list[str] = []
        self.role = CODE
        for word, role in filter(None, map(_read_segment, segments)):
            if self.role != CODE:
                aside.append(word)
            elif role != CODE:
                self.role = role
            elif word not in route:
                route.append(word)
        self.route = tuple(route)
        """The words that say what the code is about, down to any folder of tests or the like."""
        self.aside = tuple(aside)
        """The words below that folder, which often mirror the code's."""
        self.is_vendored = fold(segments[0]) in _VENDORED
        self.in_sources = segments[0] == "src"
        self.in_workspace = segments[0] in _WORKSPACES
        """The route starts at one of several packages, as in `packages/NAME`."""


class FileGroup:
    """The files of one folder that have the same subject and role, such as `a.h` and `a.cc`."""

    __slots__ = ("folder", "role", "stem")

    def __init__(self, folder: Folder, stem: str, role: str) -> None:
        self.folder = folder
        self.stem = stem
        self.role = role


class FileGroups(dict[str, FileGroup]):
    """The group of each path, which is read once."""

    def __init__(self) -> None:
        self._folder = cache(Folder)
        self._file_group = cache(FileGroup)
        self.notes = FileGroup(Folder(""), "", DOCS)
        """Release notes say nothing of where a change lies, wherever they are kept."""

    def __missing__(self, path: str) -> FileGroup:
        if notes_form(path):
            self[path] = self.notes
            return self.notes
        folder_path, _, name = path.rpartition("/")
        folder = self._folder(folder_path)
        stem, role = _read_name(name, at_top=not folder_path)
        if folder.role != CODE:
            role = folder.role
        file_group = self[path] = self._file_group(folder, stem, role)
        return file_group

    def of(self, paths: Sequence[str]) -> list[FileGroup]:
        groups = list(map(self.__getitem__, spread(paths, MOST_FILES)))
        if self.notes in groups:
            return [group for group in groups if group is not self.notes] or [self.notes]
        return groups


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """An even sample."""
    return items if len(items) <= most else items[:: -(-len(items) // most)]


def deciding(file_groups: list[FileGroup]) -> list[FileGroup]:
    """The files that decide a change's area: its code, else its tests, else all."""
    if len(file_groups) == 1:
        return file_groups
    return (
        [file_group for file_group in file_groups if file_group.role == CODE]
        or [
            file_group for file_group in file_groups if file_group.role == TESTS and file_group.stem
        ]
        or file_groups
    )


def _read_name(name: str, *, at_top: bool) -> tuple[str, str]:
    """A file's subject, if it has one, and its role."""
    stem, _, endings = name.partition(".")
    ending = endings.rpartition(".")[2]
    if not stem or name in _BUILD_FILES or ending in _BUILD_ENDINGS or "requirements" in stem:
        return "", BUILD
    if ending in _DOC_ENDINGS or stem in _DOC_STEMS:
        return "", DOCS
    if at_top and (ending in _SETTINGS_ENDINGS or "conf" in endings):
        return "", BUILD
    role = TESTS if endings.startswith(("test.", "spec.")) else CODE
    if stem.endswith(_TEST_SUFFIXES) or stem.startswith("test_"):
        stem, role = _TEST_AFFIX.sub("", stem), TESTS
    stem = stem.strip("_")
    return "" if stem in _NAMELESS_STEMS else stem, role


@lru_cache(maxsize=4096)
def _read_segment(segment: str) -> tuple[str, str] | None:
    word = segment.strip("_@")
    if not fold(word) or word.lower() in _SCAFFOLDING:
        return None
    match = _FOLDER_ROLE.fullmatch(word.lower())
    return word, str(match.lastgroup) if match else CODE


def _without_jvm_package(segments: list[str]) -> list[str]:
    """Drop `java/com/acme`, and the product's name after it where a module has named the code."""
    if _JVM_ROOTS.isdisjoint(segments):
        return segments
    for at, (segment, following) in enumerate(pairwise([*segments, ""])):
        if segment in _JVM_ROOTS and following in _DOMAINS:
            if segment != "src" or following in ("com", "org"):
                in_module = "src" in segments[1 : at + 1]
                return [*segments[:at], "src", *segments[at + (4 if in_module else 3) :]]
        elif segment in _JVM_ROOTS and at > 1 and segments[at - 2] == "src":
            return segments[:at] + segments[at + 1 :]
    return segments
