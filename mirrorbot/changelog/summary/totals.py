"""The counts that a reader sees, made so that they add up."""

from collections.abc import Iterable, Sequence

from mirrorbot.changelog.model import Area, Change, FoldedGroup


def count_rolled_back(changes: Iterable[Change]) -> int:
    return [change.status for change in changes].count("rolled-back")


def folded_commit_counts(areas: Sequence[Area], folded: Sequence[FoldedGroup]) -> list[int]:
    """For each group, its commits that no change and no earlier group has counted already."""
    seen = {commit for area in areas for change in area.changes for commit in change.commits}
    counts = []
    for group in folded:
        before = len(seen)
        seen.update(group.commits)
        counts.append(len(seen) - before)
    return counts
