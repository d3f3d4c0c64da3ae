"""Checks that a resolved file still parses."""

import json
import tomllib
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePosixPath


def language_of(path: str) -> str | None:
    name = PurePosixPath(path)
    return _LANGUAGES.get(name.name) or _LANGUAGES.get(name.suffix.lower())


def breaks_syntax(path: str, content: bytes, fork: bytes, upstream: bytes) -> bool:
    """Whether both sides parse and the resolved file does not."""
    language = language_of(path)
    if not language or content in (fork, upstream) or _parses(language, content):
        return False
    return _parses(language, fork) and _parses(language, upstream)


@lru_cache(maxsize=16)
def _parses(language: str, content: bytes) -> bool:
    try:
        _PARSERS[language](content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _python(content: bytes) -> None:
    """Raise unless it compiles as Python.

    Compiling runs nothing, and also finds a parameter or keyword that is given twice.
    """
    with warnings.catch_warnings(action="ignore"):
        compile(content, "resolved", "exec", dont_inherit=True)


def _json(content: bytes) -> None:
    json.loads(content, object_pairs_hook=lambda pairs: _once_each([key for key, _ in pairs]))


def _yaml(content: bytes) -> None:
    """Raise unless it parses as YAML.

    Only the nodes are built, so unknown tags pass and aliases are not expanded.
    """
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

    try:
        with warnings.catch_warnings(action="ignore"):
            waiting = list(YAML(typ="safe").compose_all(content))
    except (YAMLError, AssertionError) as error:  # It asserts on an unknown %YAML version.
        raise ValueError(error) from error
    seen = set()
    while waiting:
        if id(node := waiting.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, MappingNode):
            _once_each([key.value for key, _ in node.value if isinstance(key, ScalarNode)])
            waiting += (value for _, value in node.value)
        elif isinstance(node, SequenceNode):
            waiting += node.value


def _once_each(keys: list[str]) -> None:
    if len(set(keys)) < len(keys):
        raise ValueError("a key is given twice")


_PARSERS: dict[str, Callable[[bytes], object]] = {
    "JSON": _json,
    "YAML": _yaml,
    "TOML": lambda content: tomllib.loads(content.decode("utf-8-sig")),
    "Python": _python,
}
_LANGUAGES = {
    **dict.fromkeys((".json", ".ipynb", "composer.lock", "Pipfile.lock"), "JSON"),
    **dict.fromkeys((".yml", ".yaml"), "YAML"),
    **dict.fromkeys((".toml", "Pipfile", "Cargo.lock", "uv.lock", "poetry.lock"), "TOML"),
    **dict.fromkeys((".py", ".pyi"), "Python"),
}
