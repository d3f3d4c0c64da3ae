"""What the changelog's HTML page shows beyond the changelog itself."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mirrorbot.changelog.areas import in_areas
from mirrorbot.changelog.model import Change, Changelog, FoldedGroup
from mirrorbot.render.outline import Outline


@dataclass(frozen=True)
class ChangelogPage:
    """Where a served changelog comes from. One that is written to a file has none of this."""

    back: tuple[str, str] | None = None
    """The label and the relative address of the page that leads here."""
    facts: Sequence[tuple[str, str]] = ()
    """Such as the date, the branch and the range, each with its label."""
    notice: str = ""
    is_kept: Callable[[str], bool] | None = None
    """Whether the sync skipped upstream's changes to a path."""
    areas: Sequence[str] = ()
    """The areas to show at first, named as a digest's `areas` are."""

    def skipped_paths(self, item: Change | FoldedGroup) -> list[str]:
        return [*filter(self.is_kept, item.paths)] if self.is_kept else []

    def is_skipped(self, item: Change | FoldedGroup) -> bool:
        return bool(self.is_kept and item.paths and all(map(self.is_kept, item.paths)))

    def is_in_areas(self, change: Change) -> bool:
        return bool(self.areas) and in_areas(change, self.areas)


def page_context(
    changelog: Changelog, outline: Outline, page: ChangelogPage | None
) -> dict[str, object]:
    """The names that only the HTML template gets. Entries go by their first commit."""
    page = page or ChangelogPage()
    highlighted = defaultdict(list)
    for group in outline.highlights:
        for highlight in group.shown:
            highlighted[highlight.commits[0]].append((group.heading, highlight.detail))
    entries: list[Change | FoldedGroup] = [*changelog.changes, *changelog.folded]
    skipped = {entry.commits[0] for entry in entries if page.is_skipped(entry)}
    return {"page": page, "highlighted": dict(highlighted), "skipped": skipped}
