"""Picking changes by the name of an area, whatever that area became in this range."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mirrorbot.changelog.areas.area_map import Placement
from mirrorbot.changelog.areas.names import GENERIC_WORDS, fold, nested_keys, own_keys
from mirrorbot.changelog.model import Area, Change


def aliases_of(placement: Placement) -> list[str]:
    """What the change's area is called in a range that splits or folds it differently."""
    name = placement.region.name
    aliases = [name, *placement.above]
    for word in placement.within:
        aliases.append(f"{name}/{word}")
        if word not in GENERIC_WORDS:
            aliases.append(word)
    return aliases


def in_areas(change: Change, names: Iterable[str]) -> bool:
    """Whether the change answers to one of the names, ignoring case and punctuation."""
    keys = {fold(change.area)}.union(*map(nested_keys, change.tags))
    for alias in change.area_aliases:
        keys |= own_keys(alias)
    # `acme.data` is the folder `data`, even in a month when nobody has used the tag.
    return any(fold(name) in keys or fold(name.rpartition(".")[2]) in keys for name in names)


def only_areas(areas: Iterable[Area], names: Sequence[str]) -> list[Area]:
    """The areas, cut down to the changes that answer to one of the names."""
    cut = (
        replace(area, changes=[change for change in area.changes if in_areas(change, names)])
        for area in areas
    )
    return [area for area in cut if area.changes]
