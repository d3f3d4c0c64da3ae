"""Stands in for `itertools.batched`, which Python 3.11 lacks."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_SIZE = 500


def batches(items: Sequence[T], size: int = _SIZE) -> list[Sequence[T]]:
    """Slices short enough for one command line, or one `IN (...)`."""
    return [items[at : at + size] for at in range(0, len(items), size)]
