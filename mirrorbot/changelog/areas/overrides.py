"""The areas that a user has defined, which outrank the derived ones."""

from collections.abc import Mapping, Sequence
from functools import cache

from mirrorbot.changelog.areas.area_map import AreaMap, Placement
from mirrorbot.changelog.areas.layout import MOST_FILES, FileGroups, deciding, spread
from mirrorbot.changelog.areas.names import fit, fold, nested_keys
from mirrorbot.changelog.globs import path_matcher
from mirrorbot.changelog.model import AreaOverride, Change


class Overrides:
    def __init__(
        self, rules: Mapping[str, AreaOverride], area_map: AreaMap, file_groups: FileGroups
    ) -> None:
        self._area_map = area_map
        self._file_groups = file_groups
        self._tags = {name: {fold(tag) for tag in rule.tags} for name, rule in rules.items()}
        self._paths = {
            name: cache(path_matcher(rule.paths, f"The area {name!r}"))
            for name, rule in rules.items()
            if rule.paths
        }
        for name in rules:
            area_map.region(name).name = fit(name)

    def apply(self, change: Change, derived: Placement, batch: Sequence[str]) -> Placement:
        """The user's area for a change, if any. A batch entry has its derived area's files."""
        paths = change.paths or [
            path
            for path in batch
            if self._area_map.placement(self._file_groups[path]).region is derived.region
        ]
        name = self._by_tags(change.tags) or self._by_paths(spread(paths, MOST_FILES))
        return Placement(self._area_map.region(name), above=(name,)) if name else derived

    def _by_tags(self, tags: Sequence[str]) -> str | None:
        keys = {key for tag in tags for key in nested_keys(tag)}
        return next((name for name, wanted in self._tags.items() if keys & wanted), None)

    def _by_paths(self, paths: Sequence[str]) -> str | None:
        decisive = set(deciding(self._file_groups.of(paths)))
        paths = [path for path in paths if self._file_groups[path] in decisive]
        for name, matches in self._paths.items():
            if paths and sum(map(matches, paths)) * 2 >= len(paths):
                return name
        return None
