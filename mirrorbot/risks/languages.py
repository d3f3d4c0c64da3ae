"""The languages whose names are followed, each a tree-sitter grammar and a file of `queries/`.

A query says what the nodes of its grammar are:

    @name        A definition. Where it stands makes it top-level, a member or local.
    @member      A definition of a method or field, wherever it stands
    @override    A member that a base class or trait declares, so losing it removes no name
    @parameter   A name that is local to the function around it
    @key         A field named in a call or literal, as in `Point(x=1)`
    @function, @type, @namespace   What definitions stand in
    @module, @imported, @alias     An import
    @wildcard    The file has names that it does not spell out, as after `import *`
    @dynamic     The file computes its names, so one in a string may still be there
"""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Language:
    name: str
    """Its query's name. Files can use each other's names if theirs is the same."""
    endings: tuple[str, ...]
    unit: Literal["file", "folder", "program"]
    """What holds top-level names, which all its code sees without an import."""
    implicit_members: bool = False
    """Methods and fields can be used with no `self.` or `this.` before them."""


PYTHON = Language("python", (".py", ".pyi"), "file")
CPP = Language(
    "cpp",
    (
        ".c",
        ".h",
        ".cc",
        ".hh",
        ".cpp",
        ".hpp",
        ".cxx",
        ".hxx",
        ".inc",
        ".inl",
        ".cu",
        ".cuh",
        ".hip",
    ),
    "program",
    implicit_members=True,
)
GO = Language("go", (".go",), "folder")
TYPESCRIPT = Language(
    "typescript", (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), "file"
)
RUBY = Language("ruby", (".rb", ".rake"), "program", implicit_members=True)
RUST = Language("rust", (".rs",), "file")
JAVA = Language("java", (".java",), "folder", implicit_members=True)

_BY_ENDING = {
    ending: language
    for language in (PYTHON, CPP, GO, TYPESCRIPT, RUBY, RUST, JAVA)
    for ending in language.endings
}
_NAMES_FILES = re.compile(
    r"\.(?:bazel|bzl|cmake|mk|am|gni?|gypi?|gradle|gemspec|sh|toml|cfg|proto|td|s?css|html|vue)$"
    r"|(?:^|/)(?:BUILD|WORKSPACE|CMakeLists\.txt|Makefile|meson\.build|package\.json|pom\.xml)$"
    r"|Dockerfile|(?:^|/)\.[^/]+/.*\.ya?ml$|(?:^|/)(?:\.|(?:docker-)?compose)[^/]*\.ya?ml$"
)


def names_files(path: str) -> bool:
    """Whether it is a build file, script, workflow or style sheet, which refer to other files."""
    return bool(_NAMES_FILES.search(path))


def language_of(path: str) -> Language | None:
    return _BY_ENDING.get(path[path.rfind(".") :])
