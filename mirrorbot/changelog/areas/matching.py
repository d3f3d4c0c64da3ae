"""Picking changes by the name of an area, whatever that area became in this range."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mirrorbot.changelog.areas.names import fold
from mirrorbot.changelog.model import Area, Change


def in_areas(change: Change, names: Iterable[str]) -> bool:
    """Whether the change answers to one of the names, ignoring case and punctuation."""
    answers_to = {fold(change.area), *map(fold, change.area_aliases)}
    return any(fold(name) in answers_to for name in names)


def only_areas(areas: Iterable[Area], names: Sequence[str]) -> list[Area]:
    """The areas, cut down to the changes that answer to one of the names."""
    cut = (
        replace(area, changes=[change for change in area.changes if in_areas(change, names)])
        for area in areas
    )
    return [area for area in cut if area.changes]
