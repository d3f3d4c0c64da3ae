"""Tells what a file is for from its path, and an upgrade or a release from its title."""

import re

from mirrorbot.changelog.notes.files import notes_form

_WORKFLOW_FOLDERS = (
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".circleci/",
    ".buildkite/",
)
_WORKFLOW_FILES = frozenset(
    {".gitlab-ci.yml", ".travis.yml", "azure-pipelines.yml", "appveyor.yml", "Jenkinsfile"}
)
_LOCK_FILE = re.compile(
    r"(?:[\w.-]{0,60}[-_])?(?:requirements|constraints)[\w.-]{0,60}\.(?:txt|in)"
    r"|[\w.-]{1,60}(?:\.lock|-lock\.json|-lock\.yaml|\.lockfile)|go\.(?:mod|sum)|\.gitmodules"
)
_LOCK_FILE_ENDINGS = (".txt", ".in", ".lock", "-lock.json", "-lock.yaml", ".lockfile")
_MANIFESTS = frozenset(
    {
        *("package.json", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "Cargo.toml"),
        *("Gemfile", "composer.json", "pom.xml", "build.gradle", "build.gradle.kts", "DEPS"),
        *("WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel", "workspace.bzl", "deps.bzl"),
        *("repositories.bzl", "revision.bzl", ".bazelversion", "conanfile.txt", "vcpkg.json"),
    }
)
_CANDIDATE_ENDINGS = (*_LOCK_FILE_ENDINGS, "go.mod", "go.sum", ".gitmodules", *_MANIFESTS)
_MOVES_A_PIN = re.compile(
    r"\b(?:bump|upgrad|downgrad|updat|(?:un)?pin(?:s|ned|ning)?\b|dependenc|deps?\b"
    r"|requir|minimum)"
)
_OWN_RELEASE = re.compile(
    r"(?:updat|bump)\w* (?:the |our )?(?:versions?(?! of)|to v?\d)"
    r"|version (?:string|number)|release"
)
_UPGRADE = (
    r"(?:bump|upgrad|downgrad|updat|pin|roll)\w*+ (?:the )?(?:(?:dependency|module|package|crate"
    r"|gem|rust crate) )?[`'\"]?(?!(?:our |the |own )?(?:versions?|to|minimum)\b)([\w@][\w@./:-]*+)"
    r"[`'\"]?(?: \S++){0,2}? (?:from|to|->|→) (?:(?:version|commit|revision) )?"
    r"[`~^<>=v]*+(?:\d|[0-9a-f]{7})"
)
_ABOUT_A_RELEASE = (
    r"\W*+(?:\w++(?:\([^()]*+\))?: |\w++\] )?(?:v?\d++\.\d\S*+(?: release| \(.*)?$"
    r"|(?:release[ds]?|releasing|version|cut|publish|prep\w*+|bump\w*+|tag)\b"
    r"(?: (?:for|the|new|to|version|release|[\w-]++(?= v?\d++\.\d++\S*+$))){0,4}"
    r"(?::? v?\d++\.\d| (?:release|packages|version)s?$))"
    r"|(?!.*(?: and |, | \+ )).*\b(?:change ?log|release.notes?|what.?s ?new|news)\b"
)
_TEST_OR_DOCUMENT_FOLDERS = frozenset(
    {"test", "tests", "testdata", "__tests__", "spec", "doc", "docs", "g3doc"}
    | {"example", "examples", "demo", "demos", "benchmark", "benchmarks"}
)
_TEST_STEMS = ("_test", ".test", "_spec", ".spec", "_benchmark", ".benchmark", "Test")
_DOCUMENT_ENDINGS = (".md", ".rst", ".ipynb")
_SOURCE_ENDINGS = frozenset(
    """
    py js jsx mjs cjs ts tsx go rs java kt scala groovy cs fs swift m h hh hpp c cc cpp cxx rb php
    dart ex exs jl R proto
    """.split()  # noqa: SIM905
)
_FOREIGN_FOLDERS = frozenset(
    {"vendor", "third_party", "third-party", "thirdparty", "node_modules", "dist", "generated"}
)
_GENERATED_STEMS = (".pb", ".min", ".gen", "_pb2")


def is_workflow(path: str) -> bool:
    return path.startswith(_WORKFLOW_FOLDERS) or path in _WORKFLOW_FILES


def lists_dependencies(path: str) -> bool:
    if not path.endswith(_CANDIDATE_ENDINGS):
        return False
    name = path.rpartition("/")[2]
    return name in _MANIFESTS or _LOCK_FILE.fullmatch(name) is not None


def moves_pins(title: str, dependency_files: list[str], file_count: int) -> bool:
    """Whether only locks changed, or the title says so: a manifest holds more than pins."""
    only_locks = len(dependency_files) == file_count and not any(
        path.rpartition("/")[2] in _MANIFESTS for path in dependency_files
    )
    title = title.lower()
    return only_locks or bool(_MOVES_A_PIN.search(title) and not _OWN_RELEASE.search(title))


def upgraded_package(title: str) -> str | None:
    """What a title such as `Bump zlib from 1.2 to 1.3` upgrades, in lower case."""
    title = title.lower()
    found = (
        re.match(_UPGRADE, title)
        if title.startswith(("bump", "up", "down", "pin", "roll"))
        else None
    )
    return found[1] if found else None


def is_about_a_release(subject: str) -> bool:
    """Whether a title is that of a release, or of work on its notes."""
    return bool(re.match(_ABOUT_A_RELEASE, re.sub(r" \(#\d++\)$", "", subject[:200].lower())))


def is_source(path: str) -> bool:
    """Whether it is code of the project's own that users run."""
    stem, _, ending = path.rpartition(".")
    if ending not in _SOURCE_ENDINGS or stem.endswith(_GENERATED_STEMS):
        return False
    return _FOREIGN_FOLDERS.isdisjoint(stem.split("/")) and not _is_test_or_document(path)


def ships_nothing(paths: list[str]) -> bool:
    """Whether only tests, examples, documents and release notes changed."""
    return bool(paths) and all(map(_is_test_or_document, paths))


def _is_test_or_document(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        name.endswith(_DOCUMENT_ENDINGS)
        or name.rpartition(".")[0].endswith(_TEST_STEMS)
        or not _TEST_OR_DOCUMENT_FOLDERS.isdisjoint(folders)
        or "/test_" in f"/{path}"
        or notes_form(path) is not None
    )


def edits_release_notes(paths: list[str]) -> bool:
    return any(notes_form(path) == "notes" for path in paths)
