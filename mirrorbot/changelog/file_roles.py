"""What a file is for, from its path: a workflow, dependency pins, a test or a document."""

import re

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
_TEST_OR_DOCUMENT = re.compile(
    r"(?:^|/)(?:tests?|testdata|__tests__|docs?|g3doc|examples?|demos?|benchmarks?)/|(?:^|/)test_"
    r"|[_.](?:test|spec|benchmark)\.\w+$|Test\.\w+$|\.(?:md|rst|ipynb)$"
)
_RELEASE_NOTES = tuple(
    name + ending
    for name in ("CHANGELOG", "CHANGES", "NEWS", "RELEASE", "RELEASE_NOTES", "changelog")
    for ending in ("", ".md", ".rst", ".txt")
)


def is_workflow(path: str) -> bool:
    return path.startswith(_WORKFLOW_FOLDERS) or path in _WORKFLOW_FILES


def lists_dependencies(path: str) -> bool:
    if not path.endswith(_CANDIDATE_ENDINGS):
        return False
    name = path.rpartition("/")[2]
    return name in _MANIFESTS or _LOCK_FILE.fullmatch(name) is not None


def moves_pins(title: str, dependency_files: list[str], file_count: int) -> bool:
    """A manifest holds more than pins, so the title has to agree unless only locks changed."""
    only_locks = len(dependency_files) == file_count and not any(
        path.rpartition("/")[2] in _MANIFESTS for path in dependency_files
    )
    title = title.lower()
    return only_locks or bool(_MOVES_A_PIN.search(title) and not _OWN_RELEASE.search(title))


def ships_nothing(paths: list[str]) -> bool:
    """Only tests, examples and documents changed."""
    return bool(paths) and all(map(_TEST_OR_DOCUMENT.search, paths))


def edits_release_notes(paths: list[str]) -> bool:
    return any(path.endswith(_RELEASE_NOTES) for path in paths)
