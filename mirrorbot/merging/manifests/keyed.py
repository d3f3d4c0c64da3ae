"""The three-way merge of ordered mappings."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Clash(Exception):
    """The two sides want different things of one key."""


def refuse(*_values: object) -> NoReturn:
    raise Clash


def merge_by_key(
    base: Mapping[_Key, _Value],
    fork: Mapping[_Key, _Value],
    upstream: Mapping[_Key, _Value],
    combine: Callable[[_Value | None, _Value | None, _Value | None], _Value | None],
    rank: Callable[[_Key], Any],
) -> dict[_Key, _Value]:
    """Merge two sides' changes to a mapping.

    `combine` gets the values that both sides changed. `rank` is the format's own sort order.
    """
    merged = {}
    for key in _merged_order(list(fork), list(upstream), rank):
        was, ours, theirs = base.get(key), fork.get(key), upstream.get(key)
        value = (
            theirs
            if ours in (was, theirs)
            else ours
            if theirs == was
            else combine(was, ours, theirs)
        )
        if value is not None:
            merged[key] = value
    return merged


def _merged_order(
    fork: Sequence[_Key], upstream: Sequence[_Key], rank: Callable[[_Key], Any]
) -> list[_Key]:
    """Both sides' keys, each side's in its own order."""
    shared = set(fork) & set(upstream)
    ours, theirs = deque(fork), deque(upstream)
    order = []
    while ours and theirs:
        if ours[0] == theirs[0]:
            theirs.popleft()
            side = ours
        elif ours[0] in shared and theirs[0] in shared:
            raise Clash
        elif ours[0] in shared or theirs[0] in shared:
            side = theirs if ours[0] in shared else ours
        else:
            side = ours if rank(ours[0]) <= rank(theirs[0]) else theirs
        order.append(side.popleft())
    return [*order, *ours, *theirs]
