"""Reads a source file: what it defines, imports and uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module, resources
from typing import Literal

import tree_sitter
from tree_sitter import Node

from mirrorbot.risks.imports import Import, read_import
from mirrorbot.risks.languages import TYPESCRIPT, Language

_NAME_NODE = re.compile(r"identifier|^constant$|_variable$|^preproc_arg$|^simple_symbol$")
_MEMBER_NODES = ("field_identifier", "shorthand_field_identifier", "property_identifier")
_ACCESSORS = (".", "?.", "&.", "->", "::", "optional_chain")
_PLAIN_RECEIVER = re.compile(r"\w+(?:(?:\.|::)\w+)*")


@dataclass(frozen=True)
class Definition:
    name: str
    line: int
    kind: Literal["top-level", "member", "import"]
    owners: tuple[str, ...] = ()
    """The types and namespaces around it."""
    text: str = ""
    """The whole declaration."""


@dataclass(frozen=True)
class Use:
    name: str
    line: int
    kind: Literal["bare", "member", "scoped", "key", "symbol"]
    """`name`, `a.name`, `a::name`, `f(name=1)` or Ruby's `:name`."""
    qualifier: tuple[str, ...] = ()
    """The names before it, if nothing else stands there: `a` and `b` in `a.b.name`."""


class Source:
    """A file's content, which is parsed only once it is asked about a word that it holds."""

    def __init__(self, content: bytes, language: Language, ending: str) -> None:
        self.content = content
        self.language = language
        # `<T>x` is a cast in a .ts file, and markup in the others.
        self._dialect = "typescript" if ending in ("ts", "mts", "cts") else "tsx"

    def has_word(self, name: str) -> bool:
        return next(self._offsets(name), None) is not None

    def definitions(self, name: str) -> list[Definition]:
        """How the file defines or imports the name, outside its functions."""
        if not self.has_word(name):
            return []
        found = [self._definition(name, node, role) for node, role in self._bound.get(name, ())]
        imported = [i for i in self.imports if i.alias == name and i.is_top_level]
        return [*filter(None, found), *(Definition(name, i.line, "import") for i in imported)]

    def defined_names(self) -> set[str]:
        """Every name that it binds, local ones too."""
        return {*self._bound, *(i.alias for i in self.imports if i.alias)}

    def uses(self, name: str) -> Iterator[Use]:
        """Where code names it, apart from its definitions and from local variables."""
        for offset in self._offsets(name):
            node = self._root.descendant_for_byte_range(offset, offset + 1)
            if not node or not _NAME_NODE.search(node.type):
                continue
            bindings = self._bound.get(name, ())
            if any(node == bound for bound, _ in bindings):
                continue
            use = self._use(name, node, self.content.count(b"\n", 0, offset) + 1)
            if use.kind != "bare" or not any(self._shadows(*b, offset) for b in bindings):
                yield use

    def strings(self, text: str) -> Iterator[tuple[str, int]]:
        """The string literals that hold the text, each with its line."""
        for found in re.finditer(re.escape(text.encode(errors="replace")), self.content):
            node = self._root.descendant_for_byte_range(*found.span())
            if node and "string" in node.type:
                yield _text(node), node.start_point.row + 1

    @cached_property
    def imports(self) -> list[Import]:
        found = []
        for _, match in self._matches:
            if "module" in match or "imported" in match:
                nodes = {role: nodes[0] for role, nodes in match.items()}
                place = nodes.get("imported") or nodes["module"]
                is_top_level = not self._around("function", place)
                found.append(read_import(self.language, nodes, is_top_level=is_top_level))
        return found

    @property
    def has_wildcard(self) -> bool:
        return bool(self._captured["wildcard"])

    @property
    def is_dynamic(self) -> bool:
        return bool(self._captured["dynamic"])

    def _offsets(self, name: str) -> Iterator[int]:
        # Leading with the literal is many times faster than leading with \b.
        word = re.escape(name.encode())
        return (m.start() for m in re.finditer(rb"%s(?<!\w%s)\b" % (word, word), self.content))

    @cached_property
    def _root(self) -> Node:
        grammar = _grammar(self.language, self._dialect)
        return tree_sitter.Parser(grammar).parse(self.content).root_node

    @cached_property
    def _matches(self) -> list[tuple[int, dict[str, list[Node]]]]:
        dialect = self._dialect if self.language is TYPESCRIPT else ""
        return tree_sitter.QueryCursor(_query(self.language, dialect)).matches(self._root)

    @cached_property
    def _captured(self) -> dict[str, list[Node]]:
        captured: dict[str, list[Node]] = defaultdict(list)
        for _, match in self._matches:
            for role, nodes in match.items():
                captured[role] += nodes
        return captured

    @cached_property
    def _bound(self) -> dict[str, list[tuple[Node, str]]]:
        bound = defaultdict(list)
        parameters = set(self._captured["parameter"])
        for role in ("name", "member", "parameter"):
            for node in self._captured[role]:
                if role != "name" or node not in parameters:
                    bound[_text(node).strip(":@?!")].append((node, role))
        return bound

    def _around(self, role: str, node: Node) -> list[Node]:
        """The functions, types or namespaces that hold the node, but for one that it names."""
        start = node.start_byte
        around = [n for n in self._captured[role] if n.start_byte <= start < n.end_byte]
        return [outer for outer in around if not _is_named_by(outer, node)]

    def _scope(self, node: Node, role: str) -> Node | None:
        """The function to which a name is local."""
        functions = self._around("function", node)
        if role == "member" or (role == "name" and not functions):
            return None
        return max(functions, key=lambda outer: outer.start_byte, default=self._root)

    def _shadows(self, node: Node, role: str, offset: int) -> bool:
        scope = self._scope(node, role)
        return bool(scope and scope.start_byte <= offset < scope.end_byte)

    def _definition(self, name: str, node: Node, role: str) -> Definition | None:
        if self._scope(node, role):
            return None
        types = self._around("type", node)
        owners = [
            outer.child_by_field_name("name") or outer.child_by_field_name("type")
            for outer in (*self._around("namespace", node), *types)
        ]
        declaration = node.parent or node
        while declaration.type.endswith("_declarator") and declaration.parent:
            declaration = declaration.parent
        return Definition(
            name,
            node.start_point.row + 1,
            "member" if types or role == "member" else "top-level",
            tuple(word for owner in owners if owner for word in re.findall(r"\w+", _text(owner))),
            _text(declaration),
        )

    def _use(self, name: str, node: Node, line: int) -> Use:
        if node.type == "simple_symbol":
            return Use(name, line, "symbol")
        if node in self._captured["key"]:
            return Use(name, line, "key")
        whole = node.parent if node.parent and node.parent.type.startswith("template_") else node
        accessor = whole.prev_sibling
        if not accessor or accessor.type not in _ACCESSORS:
            return Use(name, line, "member" if node.type in _MEMBER_NODES else "bare")
        receiver = _text(accessor.prev_sibling) if accessor.prev_sibling else ""
        qualifier = re.findall(r"\w+", receiver) if _PLAIN_RECEIVER.fullmatch(receiver) else []
        return Use(name, line, "scoped" if accessor.type == "::" else "member", tuple(qualifier))


def _is_named_by(outer: Node, node: Node) -> bool:
    name = outer.child_by_field_name("name") or outer.child_by_field_name("declarator")
    if not name or not name.start_byte <= node.start_byte < name.end_byte:
        return False
    # C's declarator holds the parameters as well as the name.
    return b"(" not in (name.text or b"")[: node.start_byte - name.start_byte]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


@cache
def _grammar(language: Language, dialect: str) -> tree_sitter.Language:
    entry = f"language_{dialect}" if language is TYPESCRIPT else "language"
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{language.name}"), entry)())


@cache
def _query(language: Language, dialect: str) -> tree_sitter.Query:
    text = (resources.files(__package__) / "queries" / f"{language.name}.scm").read_text()
    if dialect == "typescript":
        text = re.sub(r"(?m)^\(jsx_.*", "", text)
    return tree_sitter.Query(_grammar(language, dialect), text)
