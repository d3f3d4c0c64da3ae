"""Puts each language's imports into one form, with modules written as paths."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tree_sitter import Node

from mirrorbot.risks.languages import GO, JAVA, PYTHON, RUBY, RUST, Language


@dataclass(frozen=True)
class Import:
    module: str
    """With slashes; it starts with a dot if it is relative to the importing file's folder."""
    name: str | None
    """What is taken from the module, if not the whole."""
    alias: str | None
    """The name that the importing file knows it by."""
    target: str
    """The module that the alias stands for, if it stands for one."""
    line: int


def read_import(language: Language, nodes: Mapping[str, Node]) -> Import:
    """The import in one match of a query."""
    place = nodes.get("imported") or nodes["module"]
    written, name, alias = (_text(nodes.get(role)) for role in ("module", "imported", "alias"))
    module = _as_path(language, written, place)
    if name == "self":
        module, _, name = module.rpartition("/")
    target = f"{module}/{name}" if name else module
    if language is PYTHON and not name and alias == written.partition(".")[0]:
        target = alias  # `import a.b` binds `a`.
    if language is GO and not alias:
        alias = re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
    line = place.start_point.row + 1
    return Import(module, name or None, alias or name or None, target, line)


def _as_path(language: Language, written: str, place: Node) -> str:
    if language in (PYTHON, JAVA):
        dots = len(written) - len(written.lstrip("."))
        start = ["."] * bool(dots) + [".."] * (dots - 1)
        return "/".join([*start, *filter(None, written.split("."))])
    if language is RUST:
        return _rust_path(written, place)
    # A bundler's query, as in `icon.svg?react`, is no part of the file's name.
    path = written.strip("\"'`").partition("?")[0]
    call = place.parent and place.parent.parent
    is_relative = language is RUBY and _text(call).startswith("require_relative")
    return f"./{path}" if is_relative else path


def _rust_path(written: str, place: Node) -> str:
    """The whole path of an item in `use a::{b::{c}}`, or of `mod c;`."""
    parts = [written]
    outer = place.parent
    if outer and outer.type == "mod_item":
        parts.insert(0, "self")
    while outer:
        if outer.type == "scoped_use_list":
            parts.insert(0, _text(outer.child_by_field_name("path")))
        outer = outer.parent
    return "/".join(re.findall(r"\w+", " ".join(parts)))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
