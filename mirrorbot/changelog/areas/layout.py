"""Reading a path by the conventions that projects share: what it is about, and what it is for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

# A file's role is also the name of the area that takes it when it has no code to follow.
CODE, TESTS, DOCS, BUILD, CI = "Code", "Tests", "Docs", "Build", "CI"

MOST_FILES = 32
_DEEPEST = 12
_Item = TypeVar("_Item")

_WORKSPACES = frozenset("packages crates apps libs modules services projects".split())
_SCAFFOLDING = _WORKSPACES | frozenset(
    "src srcs source sources lib pkg internal impl include main private experimental".split()
)
_JVM_LANGUAGES = frozenset("java kotlin scala groovy".split())
_DOMAINS = frozenset("com org net io dev edu de".split())
_NAMELESS_STEMS = frozenset("init index main mod lib util utils common types".split())

_FOLDER_ROLES = {
    TESTS: r"(.*[-_.])?(tests?|specs?)|testing|test[-_]?data|fixtures|goldens?|snapshots",
    DOCS: r"(\w*\d)?docs?([-_].*)?|documentation|man|changelog\.d|\.changeset",
    CI: r"ci([-_].*)?|\.(github|gitlab|circleci|buildkite|kokoro)",
    BUILD: r"build|cmake|bazel|gradle|makefile|scripts|vendor|node_modules|\..*",
    "Examples": r"examples?|samples?|demos?",
    "Benchmarks": r"benchmarks?|benches",
}
_FOLDER_ROLE = re.compile("|".join(f"(?P<{role}>{rule})" for role, rule in _FOLDER_ROLES.items()))
_TEST_AFFIX = re.compile(r"^test_|[-_](?:unit)?(?:tests?|spec|benchmark)$|(?<=[a-z])Tests?$")
_DOC_ENDINGS = frozenset("md mdx rst adoc txt ipynb".split())
_DOC_STEMS = frozenset("README LICENSE COPYING NOTICE AUTHORS CHANGELOG CHANGES NEWS".split())
_BUILD_ENDINGS = frozenset("bzl bazel BUILD cmake gradle mk lock toml cfg ini podspec".split())
_BUILD_FILES = frozenset(
    "BUILD WORKSPACE Makefile Dockerfile Gemfile CODEOWNERS OWNERS CMakeLists.txt package.json "
    "package-lock.json pnpm-lock.yaml tsconfig.json pom.xml go.mod go.sum setup.py configure "
    "configure.py configure.ac meson.build build.gradle.kts".split()
)
_SETTINGS_ENDINGS = frozenset("json yml yaml xml in sh".split())


class Location(NamedTuple):
    route: tuple[str, ...]
    """The folders that say what the code is about, down to any folder of tests, docs or the like."""
    aside: tuple[str, ...]
    """The folders below that one, which often mirror the code's."""
    stem: str
    role: str
    in_workspace: bool
    """The route starts at one of several packages, as in `packages/NAME`."""


class Locations(dict[str, Location]):
    """Reads each path once."""

    def __missing__(self, path: str) -> Location:
        location = self[path] = _read_path(path)
        return location

    def of(self, paths: Sequence[str]) -> list[Location]:
        return [self[path] for path in spread(paths, MOST_FILES)]


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """An even sample."""
    return items if len(items) <= most else items[:: -(-len(items) // most)]


def deciding(locations: list[Location]) -> list[Location]:
    """Tests, docs and build files follow the code they came with."""
    if len(locations) == 1:
        return locations
    return (
        [location for location in locations if location.role == CODE]
        or [location for location in locations if location.role == TESTS]
        or locations
    )


def _read_path(path: str) -> Location:
    folder, _, name = path.rpartition("/")
    route, aside, role, in_workspace = _read_folder(folder)
    stem, _, endings = name.partition(".")
    subject = _TEST_AFFIX.sub("", stem)
    if role == CODE:
        is_test = subject != stem or endings.startswith(("test.", "spec."))
        role = _file_role(name, stem, at_top=not folder) or (TESTS if is_test else CODE)
    subject = subject.strip("_")
    if role not in (CODE, TESTS) or subject in _NAMELESS_STEMS:
        subject = ""
    return Location(route, aside, subject, role, in_workspace)


def _file_role(name: str, stem: str, *, at_top: bool) -> str | None:
    ending = name.rpartition(".")[2]
    if not stem or name in _BUILD_FILES or ending in _BUILD_ENDINGS or "requirements" in stem:
        return BUILD
    if ending in _DOC_ENDINGS or stem in _DOC_STEMS:
        return DOCS
    if at_top and (ending in _SETTINGS_ENDINGS or ".conf" in name):
        return BUILD
    return None


@lru_cache(maxsize=4096)
def _read_folder(folder: str) -> tuple[tuple[str, ...], tuple[str, ...], str, bool]:
    route: list[str] = []
    aside: list[str] = []
    role = CODE
    segments = _without_jvm_package(folder.split("/")[:_DEEPEST])
    for segment in segments:
        word = segment.strip("_@")
        if not word or word.lower() in _SCAFFOLDING:
            continue
        if role != CODE:
            aside.append(word)
        elif match := _FOLDER_ROLE.fullmatch(word.lower()):
            role = str(match.lastgroup)
        elif word not in route:
            route.append(word)
    return tuple(route), tuple(aside), role, segments[0] in _WORKSPACES


def _without_jvm_package(segments: list[str]) -> list[str]:
    """Drop `java/com/acme`, and the product's name after it where a module has named the code."""
    for at, segment in enumerate(segments[:-1]):
        if segment in _JVM_LANGUAGES | {"src"} and segments[at + 1] in _DOMAINS:
            if segment == "src" and segments[at + 1] not in ("com", "org"):
                continue
            in_module = "src" in segments[1 : at + 1]
            return [*segments[:at], "src", *segments[at + (4 if in_module else 3) :]]
        if segment in ("main", "test") and segments[at + 1] in _JVM_LANGUAGES:
            if not _DOMAINS.intersection(segments[at + 2 : at + 3]):
                return segments[: at + 1] + segments[at + 2 :]
    return segments
