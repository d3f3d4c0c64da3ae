"""Ranks what arrived, and sums it up in a few sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

from mirrorbot.changelog.model import (
    OTHER_AREA,
    URGENT_KINDS,
    Area,
    Change,
    Changelog,
    ChangelogOptions,
    FoldedGroup,
    Highlight,
)
from mirrorbot.changelog.summary.highlights import REASONS, ReasonFinder
from mirrorbot.changelog.summary.notability import ANNOUNCED_POINTS, notability
from mirrorbot.changelog.summary.statuses import status_prefix
from mirrorbot.changelog.summary.totals import count_rolled_back, folded_commit_counts
from mirrorbot.wording import clip, counted, listed

_BUSY = 3
_NEEDS_A_LOOK = {
    "breaking": ("breaking change", "breaking changes"),
    "security": ("security fix", "security fixes"),
    "rollback": ("rollback of earlier work", "rollbacks of earlier work"),
    "watched": ("match for what you watch", "matches for what you watch"),
    "deprecation": ("deprecation", "deprecations"),
}


def summarise(
    commit_count: int,
    areas: Sequence[Area],
    folded: Sequence[FoldedGroup],
    *,
    options: ChangelogOptions,
    against_fork: bool = False,
    unread_notes: Sequence[str] = (),
) -> Changelog:
    """Make the changelog, putting each area's most notable changes first."""
    changelog = Changelog(commit_count, "", [], list(areas), list(folded), [], list(unread_notes))
    ranked = sorted(_rank(changelog, options), key=itemgetter(0))
    changelog.highlights = [highlight for _, highlight in ranked]
    where = listed([f"`{clip(path, 80)}`" for path in options.paths], 4)
    sentences = [
        *([f"Only changes to {where} are counted."] if where else ()),
        *_totals(changelog),
        *(_effect_on_fork(changelog) if against_fork else ()),
        *_needs_a_look(changelog.highlights),
        *_busiest(changelog.areas),
        *_unread(unread_notes),
    ]
    nothing = f"No new commits touch {where}." if where else "No new commits."
    changelog.summary = " ".join(sentences) if commit_count else nothing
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
                title = status_prefix(change) + change.title
                highlight = Highlight(
                    reason,
                    title,
                    change.commits,
                    detail,
                    area.name,
                    change.pull_request,
                    change.pull_request_url,
                )
                yield (REASONS.index(reason), -points), highlight
            if change.notes and not area.muted and change.status != "rolled-back":
                for highlight in _announced_by(change):
                    yield (REASONS.index(highlight.reason), -ANNOUNCED_POINTS), highlight
        scored.sort(key=itemgetter(0), reverse=True)
        area.changes = [change for _, change in scored]
    for group in changelog.folded:
        for reason, detail in finder.for_group(group).items():
            yield (REASONS.index(reason), 0), Highlight(reason, group.title, group.commits, detail)


def _announced_by(change: Change) -> Iterator[Highlight]:
    """The notes of a release that tell of work which was not found, each under its own words."""
    for note in change.notes:
        if note.about_other_work:
            detail = f"`{note.path}`, in “{clip(change.title, 80)}”"
            for reason in [kind for kind in note.kinds if kind in URGENT_KINDS] or ["release-note"]:
                yield Highlight(reason, note.text, change.commits, detail)


def _totals(changelog: Changelog) -> Iterator[str]:
    changes = changelog.changes
    commits = counted(changelog.commit_count, "commit")
    if not changes:
        yield f"{commits}, with nothing but routine work."
        return
    work = f"{counted(len(changes), 'change')} in {counted(len(changelog.areas), 'area')}"
    routine = sum(folded_commit_counts(changelog.areas, changelog.folded))
    bringing = changelog.commit_count - routine
    if routine:
        yield (
            f"Of {commits}, {counted(bringing, 'brings', 'bring')} {work} "
            f"and {counted(routine, 'is', 'are')} routine."
        )
    else:
        yield f"{counted(bringing, 'commit brings', 'commits bring')} {work}."
    if undone := count_rolled_back(changes):
        yield (
            f"{counted(undone, 'change was', 'changes were')} rolled back, "
            f"which leaves {len(changes) - undone:,}."
        )


def _effect_on_fork(changelog: Changelog) -> Iterator[str]:
    changes = [c for c in changelog.changes if c.fork_paths and c.status != "rolled-back"]
    groups = [g for g in changelog.folded if g.fork_paths and g.reason != "duplicate"]
    files = Counter(path for change in changes for path in change.fork_paths)
    files.update(path for group in groups for path in group.fork_paths)
    if not files:
        yield "No change touches a file that the fork has modified."
        return
    parts = ((len(changes), "change"), (len(groups), "routine group"))
    who = listed([counted(count, noun) for count, noun in parts if count])
    touch = "touches" if len(changes) + len(groups) == 1 else "touch"
    path, times = files.most_common(1)[0]
    most = f", most often `{clip(path, 120)}` ({times:,})" if times > 2 and len(files) > 1 else ""
    yield f"{who} {touch} {counted(len(files), 'file')} that the fork has modified{most}."


def _needs_a_look(highlights: Sequence[Highlight]) -> Iterator[str]:
    counts = Counter(highlight.reason for highlight in highlights)
    found = [counted(counts[key], *nouns) for key, nouns in _NEEDS_A_LOOK.items() if counts[key]]
    if found:
        yield f"Check {listed(found)}."


def _busiest(areas: Sequence[Area]) -> Iterator[str]:
    named = [area for area in areas if area.name != OTHER_AREA and not area.muted]
    named.sort(key=lambda area: len(area.changes), reverse=True)
    if len(named) > 3 and len(named[0].changes) >= _BUSY:
        busiest = [f"{area.name} ({len(area.changes):,})" for area in named[:3]]
        yield f"The busiest areas are {listed(busiest)}."


def _unread(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        files = listed([f"`{clip(path, 80)}`" for path in paths], 1)
        yield f"Could not read the release notes in {files}, so highlights may be missing."
