"""YAML as plain data that remembers its lines.

Every scalar stays text, so `2.10` and `no` mean whatever their setting takes them for.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from mirrorbot.settings.problems import ConfigError, Position, Problem, closest, looks_like_key

DEEPEST = 20
_NULLS = ("~", "null", "Null", "NULL")
_CURLY_QUOTES = tuple("\u201c\u201d\u2018\u2019\u201e")
_QUOTE_IT = "put quotes around a value that starts with one of * & ! @ % ` { ["


class YamlMapping(dict[str, Any]):
    """A mapping, with the place of each key."""

    def __init__(self, place: Position | None = None) -> None:
        self.place = place
        self.places: dict[str, Position | None] = {}
        self.anchored: set[str] = set()

    def put(self, key: str, value: Any, place: Position | None) -> None:
        self[key] = value
        self.places[key] = place

    def place_of(self, key: str) -> Position | None:
        return self.places.get(key, self.place)

    def without(self, *keys: str) -> "YamlMapping":
        rest = YamlMapping(self.place)
        for key, value in self.items():
            if key not in keys:
                rest.put(key, value, self.place_of(key))
        return rest

    def over(self, base: "YamlMapping") -> "YamlMapping":
        """These keys, and those of `base` that are missing here."""
        merged = self.without()
        for key, value in base.without(*self).items():
            merged.put(key, value, base.place_of(key))
        return merged


class Items(list[Any]):
    """A list, with the place of each item."""

    def __init__(self) -> None:
        self.places: list[Position | None] = []

    def add(self, value: Any, place: Position | None) -> None:
        self.append(value)
        self.places.append(place)


def parse(text: str, file: str, problems: list[Problem], *, most_values: int) -> YamlMapping:
    """Parse YAML. Mistakes that leave the file readable go to `problems`; others raise."""
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(text), file, problems, most_values).top()
    except MarkedYAMLError as error:
        raise ConfigError(*problems, _syntax_problem(error, file)) from None
    except ReaderError as error:
        place = Position(file, text.count("\n", 0, error.position) + 1)
        message = f"remove the control character U+{error.character:04X}"
        raise ConfigError(Problem(place, message)) from None
    except (AssertionError, ValueError, OverflowError):
        # The parser reports these two mistakes without a position.
        message = "not valid YAML; look for a wrong %YAML line or a wrong \\ escape"
        raise ConfigError(Problem(Position(file, 1), message)) from None


def _syntax_problem(error: MarkedYAMLError, file: str) -> Problem:
    # The parser's own text is not shown, because it can quote the line and so a secret.
    said, mark = f"{error.context} {error.problem}", error.problem_mark
    if "quoted scalar" in said:
        advice, mark = "close the quote, and write a backslash as /", error.context_mark
    elif "flow" in said:
        advice = "close the bracket, and quote any item with ${...} or other punctuation"
        mark = error.context_mark
    elif "simple key" in said:
        advice, mark = "write `key: value`, or start a comment with #", error.context_mark
    elif "'\\t'" in said:
        advice = "use spaces instead of tabs"
    elif any(word in said for word in ("any token", "alias", "anchor", "tag")):
        advice = _QUOTE_IT
    elif "mapping values" in said:
        advice = "line this key up with its neighbours; quote a value's `: `, or drop its space"
    else:
        advice = "line this up with its neighbours, and check the quotes"
    return Problem(Position(file, mark.line + 1 if mark else 1), f"not valid YAML; {advice}")


class _Builder:
    """Builds from the parser's events, so that a limit stops it before any harm is done."""

    def __init__(
        self, stream: Iterable[Any], file: str, problems: list[Problem], most_values: int
    ) -> None:
        self._events: Iterator[Any] = iter(stream)
        self._file = file
        self._problems = problems
        self._most_values = most_values
        self._anchors: dict[str, Any] = {}
        self._count = 0

    def top(self) -> YamlMapping:
        top = None
        for event in self._events:
            if isinstance(event, events.NodeEvent) and (value := self._value(event, 0)):
                if top is not None:
                    raise self._refusal(event, "a second document starts here; remove the `---`")
                if not isinstance(value, YamlMapping):
                    raise self._refusal(event, "expected settings written as `key: value`")
                top = value
        return top or YamlMapping(Position(self._file, 1))

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(event, f"no anchor of this name comes before; {_QUOTE_IT}")
            self._count_copy(self._anchors[event.anchor], event, depth)
            return self._anchors[event.anchor]
        self._count_one(event, depth)
        if event.tag and not str(event.tag).startswith("tag:yaml.org,2002:"):
            self._note(event, f"YAML tags are not supported; {_QUOTE_IT}")
        value: Any
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            value = Items()
            for item in self._children():
                value.add(self._value(item, depth + 1), self._place(item))
        else:
            value = self._section(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        if event.style:
            return text
        if text.startswith(_CURLY_QUOTES):
            self._note(event, 'replace the curly quotes with straight ones (")')
            return text.strip("".join(_CURLY_QUOTES) + '"')
        return None if text in _NULLS and not event.tag else text

    def _section(self, start: Any, depth: int) -> YamlMapping:
        section, merged = YamlMapping(self._place(start)), list[Any]()
        for key_event in self._children():
            key = self._value(key_event, depth + 1)
            value_event = next(self._events)
            value = self._value(value_event, depth + 1)
            if not isinstance(key, str):
                self._note(key_event, f"a key must be text; {_QUOTE_IT}")
            elif key == "<<":
                merged += value if isinstance(value, list) else [value]
            elif first := section.places.get(key):
                name = f"`{key}`" if looks_like_key(key) else "this key"
                advice = "keep one, or start a new list item with `- `"
                self._note(key_event, f"duplicate key: {name} is on line {first.line}; {advice}")
            else:
                section.put(key, value, self._place(key_event))
                if value_event.anchor and not isinstance(value_event, events.AliasEvent):
                    section.anchored.add(key)
        for base in merged:
            if not isinstance(base, YamlMapping):
                raise self._refusal(start, "`<<` takes an alias of keys, as in `<<: *common`")
            for key, value in base.items():
                if key not in section:
                    section.put(key, value, base.place_of(key))
        return section

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _count_copy(self, value: Any, alias: Any, depth: int) -> None:
        self._count_one(alias, depth)
        if isinstance(value, str):
            self._count += len(value) // 100
        elif value:
            for child in [*value, *value.values()] if isinstance(value, dict) else value:
                self._count_copy(child, alias, depth + 1)

    def _count_one(self, event: Any, depth: int) -> None:
        self._count += 1
        if depth > DEEPEST:
            raise self._refusal(event, f"nested more than {DEEPEST} levels deep; flatten it")
        if self._count > self._most_values:
            limit = f"more than {self._most_values:,} values once aliases are expanded"
            raise self._refusal(event, f"too large: {limit}; use `defaults` and patterns")

    def _place(self, event: Any) -> Position:
        return Position(self._file, event.start_mark.line + 1)

    def _note(self, event: Any, message: str) -> None:
        self._problems.append(Problem(self._place(event), message))

    def _refusal(self, event: Any, message: str) -> ConfigError:
        return ConfigError(*self._problems, Problem(self._place(event), message))


def without_anchor_holders(top: YamlMapping, keys: Iterable[str]) -> YamlMapping:
    """Drop the top-level keys that are no setting and only define something to alias."""
    known = list(keys)
    holders = (key for key in top.anchored if not closest(key, known))
    return top.without(*holders, *(key for key in top if key.startswith("x-")))
