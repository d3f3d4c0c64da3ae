"""Ranks what arrived, and sums it up in a few sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

from mirrorbot.changelog.highlights import REASONS, ReasonFinder
from mirrorbot.changelog.model import (
    OTHER_AREA,
    Area,
    Changelog,
    ChangelogOptions,
    FoldedGroup,
    Highlight,
)
from mirrorbot.changelog.notability import notability
from mirrorbot.changelog.totals import count_rolled_back, folded_commit_counts
from mirrorbot.changelog.wording import counted, listed

_NEEDS_A_LOOK = {
    "breaking": ("breaking change", "breaking changes"),
    "security": ("security fix", "security fixes"),
    "rollback": ("rollback of earlier work", "rollbacks of earlier work"),
    "watched": ("change that you watch", "changes that you watch"),
    "deprecation": ("deprecation", "deprecations"),
}


def summarise(
    commit_count: int,
    areas: Sequence[Area],
    folded: Sequence[FoldedGroup],
    *,
    options: ChangelogOptions,
    against_fork: bool = False,
) -> Changelog:
    """Make the changelog, putting each area's most notable changes first."""
    changelog = Changelog(commit_count, "", [], list(areas), list(folded))
    ranked = sorted(_rank(changelog, options), key=itemgetter(0))
    changelog.highlights = [highlight for _, highlight in ranked]
    sentences = [
        *_totals(changelog),
        *(_effect_on_fork(changelog) if against_fork else ()),
        *_needs_a_look(changelog.highlights),
        *_busiest(changelog.areas),
    ]
    changelog.summary = " ".join(sentences) if commit_count else "No new commits."
    return changelog


def _rank(
    changelog: Changelog, options: ChangelogOptions
) -> Iterator[tuple[tuple[int, int], Highlight]]:
    """Sorts each area's changes, and yields each highlight after its sort key."""
    paths = set[str]().union(
        *[change.paths for change in changelog.changes],
        *[group.paths for group in changelog.folded],
    )
    finder = ReasonFinder(paths, options)
    for area in changelog.areas:
        scored = []
        for change in area.changes:
            reasons = finder.for_change(change, muted=area.muted)
            points = notability(change, reasons)
            scored.append((points, change))
            for reason, detail in reasons.items():
                highlight = Highlight(reason, change.title, change.commits, detail, area.name)
                yield (REASONS.index(reason), -points), highlight
        scored.sort(key=itemgetter(0), reverse=True)
        area.changes = [change for _, change in scored]
    for group in changelog.folded:
        for reason, detail in finder.for_group(group).items():
            yield (REASONS.index(reason), 0), Highlight(reason, group.title, group.commits, detail)


def _totals(changelog: Changelog) -> Iterator[str]:
    changes = changelog.changes
    commits = counted(changelog.commit_count, "commit")
    if not changes:
        yield f"{commits}, with nothing but routine work."
        return
    bring = "brings" if changelog.commit_count == 1 else "bring"
    areas = counted(len(changelog.areas), "area")
    sentence = f"{commits} {bring} {counted(len(changes), 'change')} in {areas}"
    if routine := sum(folded_commit_counts(changelog.areas, changelog.folded)):
        sentence += f"; {routine:,} of the commits {'is' if routine == 1 else 'are'} routine"
    yield sentence + "."
    if undone := count_rolled_back(changes):
        yield (
            f"{counted(undone, 'change was', 'changes were')} rolled back, "
            f"which leaves {len(changes) - undone:,} shipped."
        )


def _effect_on_fork(changelog: Changelog) -> Iterator[str]:
    touching = [
        change
        for change in changelog.changes
        if change.fork_paths and change.status != "rolled-back"
    ]
    if touching:
        files = {path for change in touching for path in change.fork_paths}
        yield (
            f"{counted(len(touching), 'change touches', 'changes touch')} "
            f"{counted(len(files), 'file')} that the fork has modified."
        )
    elif any(group.fork_paths for group in changelog.folded):
        yield "Only routine commits touch files that the fork has modified."
    else:
        yield "Nothing that shipped touches a file that the fork has modified."


def _needs_a_look(highlights: Sequence[Highlight]) -> Iterator[str]:
    counts = Counter(highlight.reason for highlight in highlights)
    found = [counted(counts[key], *nouns) for key, nouns in _NEEDS_A_LOOK.items() if counts[key]]
    if found:
        yield f"Check {listed(found)}."


def _busiest(areas: Sequence[Area]) -> Iterator[str]:
    named = [area for area in areas if area.name != OTHER_AREA and not area.muted]
    named.sort(key=lambda area: len(area.changes), reverse=True)
    if len(named) > 3:
        busiest = [f"{area.name} ({len(area.changes):,})" for area in named[:3]]
        yield f"The busiest areas are {listed(busiest)}."
