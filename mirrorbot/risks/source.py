"""Reads a source file: what it defines, imports and uses."""

import re
import sys
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module, resources
from typing import Literal

import tree_sitter
from tree_sitter import Node

from mirrorbot.risks.imports import Import, read_import
from mirrorbot.risks.languages import CPP, TYPESCRIPT, Language

Match = dict[str, list[Node]]

_ROLES = ("member", "parameter", "name", "key")
_NAME_NODE = re.compile(r"identifier|^constant$|_variable$|^preproc_arg$|^simple_symbol$")
_MEMBER_NODES = ("field_identifier", "shorthand_field_identifier", "property_identifier")
_ACCESSORS = (".", "?.", "&.", "->", "::", "optional_chain")
_CLASS_MACRO = re.compile(
    rb"(class|struct)(?: [A-Z][A-Z\d_]+(?:\([^()\n]*\))?)+(?= (?!final)\w+\s*(?:final\s*)?[:{])"
)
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
    is_override: bool = False


@dataclass(frozen=True)
class Use:
    name: str
    line: int
    kind: Literal["bare", "member", "scoped", "key", "symbol"]
    """`name`, `a.name`, `a::name`, `f(name=1)` or Ruby's `:name`."""
    qualifier: tuple[str, ...] = ()
    """The names before it, if nothing else stands there: `a` and `b` in `a.b.name`."""


@dataclass(frozen=True)
class _Place:
    """One occurrence of a word, with what the query captured at it or around it."""

    node: Node
    line: int
    matches: list[Match]

    def around(self, role: str) -> list[Node]:
        """The nodes captured as `role` that enclose the word, except one that the word names."""
        start = self.node.start_byte
        nodes = (node for match in self.matches for node in match.get(role, ()))
        holding = (node for node in nodes if node.start_byte <= start < node.end_byte)
        return [node for node in holding if not _is_named_by(node, self.node)]

    @cached_property
    def role(self) -> str | None:
        return next((role for role in _ROLES if self.node in self.around(role)), None)

    @cached_property
    def scope(self) -> range | None:
        """If the word declares a local name, the range of bytes in which that is visible."""
        functions = self.around("function")
        if self.role != "parameter" and not (self.role == "name" and functions):
            return None
        innermost = max(functions, key=lambda function: function.start_byte, default=None)
        return range(*innermost.byte_range) if innermost else range(sys.maxsize)


class SourceFile:
    """A file's content, which is parsed only once it is asked about a word that it holds.

    The query runs only at that word's places, since a whole file's matches cost more than parsing.
    """

    def __init__(self, content: bytes, language: Language, ending: str) -> None:
        self.content = content
        self.language = language
        # `<T>x` is a cast in a .ts file, and markup in the others.
        is_plain = ending in ("ts", "mts", "cts")
        self._dialect = ("typescript" if is_plain else "tsx") if language is TYPESCRIPT else ""
        self._places: dict[int, _Place | None] = {}

    def has_word(self, name: str) -> bool:
        return next(self._offsets(name), None) is not None

    def definitions(self, name: str) -> Iterator[Definition]:
        """How the file defines or imports the name, outside its functions."""
        for place in self._occurrences(name):
            if any(imported.alias == name for imported in self._imports_in(place.matches)):
                if not place.around("function"):
                    yield Definition(name, place.line, "import")
            elif place.role in ("name", "member") and not place.scope:
                yield _definition(name, place)

    def names_bound_on(self, lines: Iterable[range]) -> set[str]:
        """The names that those lines may define or import, local ones too."""
        found: set[str] = set()
        for span in lines:
            cursor = self._cursor()
            cursor.set_point_range((span.start - 1, 0), (span.stop - 1, 0))
            matches = [match for _, match in cursor.matches(self._root)]
            found.update(i.alias for i in self._imports_in(matches) if i.alias)
            nodes = (n for match in matches for r in ("name", "member") for n in match.get(r, ()))
            found.update(_text(node).strip(":@?!") for node in nodes)
        return found

    def uses(self, name: str, lines: Container[int] | None = None) -> Iterator[Use]:
        """Where code names it, apart from its definitions and from local variables."""
        for place in self._occurrences(name, lines):
            is_name = _NAME_NODE.search(place.node.type) and not place.around("module")
            if is_name and place.role in (None, "key"):
                use = _use(name, place)
                if use.kind != "bare" or not self._is_local(name, place):
                    yield use

    def strings(self, text: str) -> Iterator[tuple[str, int]]:
        """The string literals that hold the text, each with its line."""
        for found in re.finditer(re.escape(text.encode(errors="replace")), self.content):
            node = self._root.descendant_for_byte_range(*found.span())
            if node and "string" in node.type:
                yield _text(node), node.start_point.row + 1

    @cached_property
    def imports(self) -> list[Import]:
        return list(self._imports_in(self._matches))

    def is_marked(self, role: Literal["wildcard", "dynamic"]) -> bool:
        """Whether the query finds that capture outside the file's functions and types."""
        places = (self._place(m[role][0].start_byte) for m in self._matches if role in m)
        return any(p and not p.around("function") and not p.around("type") for p in places)

    def _imports_in(self, matches: list[Match]) -> Iterator[Import]:
        for match in matches:
            if "module" in match or "imported" in match:
                yield read_import(self.language, {role: nodes[0] for role, nodes in match.items()})

    def _offsets(self, name: str) -> Iterator[int]:
        # Leading with the literal is many times faster than leading with \b.
        word = re.escape(name.encode())
        return (m.start() for m in re.finditer(rb"%s(?<!\w%s)\b" % (word, word), self.content))

    def _occurrences(self, name: str, lines: Container[int] | None = None) -> Iterator[_Place]:
        line, counted = 1, 0
        for offset in self._offsets(name):
            line, counted = line + self.content.count(b"\n", counted, offset), offset
            if (lines is None or line in lines) and (place := self._place(offset)):
                yield place

    def _is_local(self, name: str, place: _Place) -> bool:
        functions = [range(*function.byte_range) for function in place.around("function")]
        outermost = max(functions, key=len, default=range(len(self.content)))
        others = (self._place(offset) for offset in self._offsets(name) if offset in outermost)
        return any(o and o.scope and place.node.start_byte in o.scope for o in others)

    def _place(self, offset: int) -> _Place | None:
        if offset not in self._places:
            node = self._root.descendant_for_byte_range(offset, offset + 1)
            if not node or "comment" in node.type:
                return None
            cursor = self._cursor()
            cursor.set_byte_range(offset, offset + 1)
            matches = [match for _, match in cursor.matches(self._root)]
            # A macro's body is one node, which may take several lines.
            line = node.start_point.row + 1 + self.content.count(b"\n", node.start_byte, offset)
            self._places[offset] = _Place(node, line, matches)
        return self._places[offset]

    def _cursor(self) -> tree_sitter.QueryCursor:
        return tree_sitter.QueryCursor(_query(self.language, self._dialect))

    @cached_property
    def _root(self) -> Node:
        grammar = _grammar(self.language, self._dialect)
        content = self.content
        if self.language is CPP:
            # The grammar takes `class API_EXPORT Name {` for a function. Blanks keep the offsets.
            content = _CLASS_MACRO.sub(lambda found: found[1].ljust(len(found[0])), content)
        return tree_sitter.Parser(grammar).parse(content).root_node

    @cached_property
    def _matches(self) -> list[Match]:
        return [match for _, match in self._cursor().matches(self._root)]


def lost(before: Iterable[Definition], after: Iterator[Definition]) -> list[Definition]:
    """The definitions of one name that were there before, and have no successor after.

    A member does not replace a top-level name, nor the other way round.
    """
    missing = list(before)
    while missing and (kept := next(after, None)):
        missing = [d for d in missing if (d.kind == "member") != (kept.kind == "member")]
    return missing


def _definition(name: str, place: _Place) -> Definition:
    types = place.around("type")
    owners = [
        outer.child_by_field_name("name") or outer.child_by_field_name("type")
        for outer in (*place.around("namespace"), *types)
    ]
    declaration = place.node.parent or place.node
    while declaration.type.endswith("_declarator") and declaration.parent:
        declaration = declaration.parent
    return Definition(
        name,
        place.line,
        "member" if types or place.role == "member" else "top-level",
        tuple(word for owner in owners if owner for word in re.findall(r"\w+", _text(owner))),
        _text(declaration),
        place.node in place.around("override"),
    )


def _use(name: str, place: _Place) -> Use:
    node, line = place.node, place.line
    if node.type == "simple_symbol":
        return Use(name, line, "symbol")
    if place.role == "key":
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
    entry = f"language_{dialect}" if dialect else "language"
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{language.name}"), entry)())


@cache
def _query(language: Language, dialect: str) -> tree_sitter.Query:
    text = (resources.files(__package__) / "queries" / f"{language.name}.scm").read_text()
    if dialect == "typescript":
        text = re.sub(r"(?m)^\(jsx_.*", "", text)
    return tree_sitter.Query(_grammar(language, dialect), text)
