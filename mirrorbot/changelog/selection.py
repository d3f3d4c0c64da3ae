"""Cuts a changelog down to some paths or areas, so that its totals speak of that part."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from mirrorbot.changelog.areas import only_areas
from mirrorbot.changelog.globs import path_matcher
from mirrorbot.changelog.model import (
    OTHER_AREA,
    Area,
    Change,
    Changelog,
    ChangelogOptions,
    FoldedGroup,
)
from mirrorbot.changelog.summary import summarise
from mirrorbot.git.history import LoggedCommit


def within_areas(
    changelog: Changelog, names: Sequence[str], *, options: ChangelogOptions, against_fork: bool
) -> Changelog:
    """The changelog of the changes that lie in these areas. Routine commits lie in none."""
    areas = only_areas(changelog.areas, names)
    return summarise(
        count_commits(areas, []),
        areas,
        [],
        options=options,
        against_fork=against_fork,
        unread_notes=changelog.unread_notes,
    )


def touching(
    globs: Sequence[str],
    areas: Sequence[Area],
    folded: Sequence[FoldedGroup],
    commits: Mapping[str, LoggedCommit],
) -> tuple[list[Area], list[FoldedGroup]]:
    """The changes and routine commits that touch a path that the patterns match."""
    matches = cache(path_matcher(globs, "paths"))

    def commit_touches(sha: str) -> bool:
        return any(map(matches, commits[sha].files))

    def change_touches(change: Change) -> bool:
        if change.paths:
            return any(map(matches, change.paths))
        # A batch does not say which entry changed which file, so it answers for them all.
        return any(map(commit_touches, change.commits))

    def part_of(group: FoldedGroup) -> FoldedGroup:
        kept = list(filter(commit_touches, group.commits))
        paths = dict.fromkeys(path for sha in kept for path in commits[sha].files)
        words = {word for sha in kept for word in commits[sha].message.replace("=", " ").split()}
        return replace(
            group,
            commits=kept,
            origin_ids=[each for each in group.origin_ids if each in words],
            paths=list(paths),
            fork_paths=[path for path in group.fork_paths if path in paths],
        )

    cut = [replace(area, changes=list(filter(change_touches, area.changes))) for area in areas]
    cut.sort(key=lambda area: (area.name == OTHER_AREA, -len(area.changes)))
    return [a for a in cut if a.changes], [g for g in map(part_of, folded) if g.commits]


def count_commits(areas: Sequence[Area], folded: Sequence[FoldedGroup]) -> int:
    in_changes = {sha for area in areas for change in area.changes for sha in change.commits}
    return len(in_changes.union(*(group.commits for group in folded)))
