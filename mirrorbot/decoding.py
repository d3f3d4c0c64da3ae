"""Reads stored JSON back into dataclasses."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

_Shape = TypeVar("_Shape")


def from_json(shape: type[_Shape], data: Any) -> _Shape:
    """Build `shape` from parsed JSON, ignoring keys that a later release may have added."""
    kind: type = shape
    value: _Shape = _adapter(kind).validate_python(data)
    return value


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
