"""The areas that a user has defined, which outrank the derived ones."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from mirrorbot.changelog.areas.layout import MOST_FILES, Locations, deciding, spread
from mirrorbot.changelog.areas.names import fold, nested_keys
from mirrorbot.changelog.model import AreaOverride, Change


class Overrides:
    def __init__(self, rules: Mapping[str, AreaOverride]) -> None:
        self._tags = {name: {fold(tag) for tag in rule.tags} for name, rule in rules.items()}
        self._paths = {name: _matcher(rule.paths) for name, rule in rules.items() if rule.paths}

    def area_for(self, change: Change, locations: Locations) -> str | None:
        """The first rule with one of the tags, or else with at least half of the deciding files."""
        keys = {key for tag in change.tags for key in nested_keys(tag)}
        for name, wanted in self._tags.items():
            if keys & wanted:
                return name
        decisive = set(deciding(locations.of(change.paths)))
        paths = [path for path in spread(change.paths, MOST_FILES) if locations[path] in decisive]
        for name, matches in self._paths.items():
            if paths and sum(map(matches, paths)) * 2 >= len(paths):
                return name
        return None


def _matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return cache(GitIgnoreSpec.from_lines(globs).match_file)
