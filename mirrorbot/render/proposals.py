"""The title and text of a sync's pull request."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from pathlib import Path

from mirrorbot.render.outline import Outliner
from mirrorbot.render.templating import render_template
from mirrorbot.render.views import ProposalView

_TITLE_LENGTH = 256
_FIRST_GUESS = 128
_OUTPUT_LINES = 40
_STATUS_SIZE = 5_500
_CUT_SHORT = "The rest does not fit here.\n"
# As many as read well, then fewer if room is short.
_FRAMES = (
    {"highlights": 24, "urgent": 56, "areas": 100, "folded": 20},
    {"highlights": 24, "areas": 100, "folded": 20},
    {"highlights": 8, "areas": 20, "folded": 3},
    {"highlights": 0, "areas": 0, "folded": 0},
)


def render_proposal(
    view: ProposalView, *, room: int, templates: Path | None = None
) -> tuple[str, str]:
    """The title, and text of at most `room` bytes. Entries that do not fit are counted."""
    return _title(view, templates), _text(view, room, templates)


def render_status(reason: str, output: str, *, templates: Path | None = None) -> str:
    """Say what a pull request is waiting for, with as much of a command's output as fits."""
    lines = [line[:200] for line in output.splitlines()[-_OUTPUT_LINES:]]
    while True:
        context = {"reason": reason, "output": lines}
        text = render_template("proposal-status.md.j2", context, templates=templates)
        if _size(text) <= _STATUS_SIZE or not lines:
            return text
        del lines[0]


def _kind(view: ProposalView) -> str:
    return "backport" if view.backported else "release" if view.carried_from else "proposal"


def _title(view: ProposalView, templates: Path | None) -> str:
    title = render_template(f"{_kind(view)}-title.txt.j2", {"view": view}, templates=templates)
    return " ".join(title.split())[:_TITLE_LENGTH]


def _text(view: ProposalView, room: int, templates: Path | None) -> str:
    for frame in _FRAMES:
        outliner = Outliner(view.changelog, **frame)
        text = _fill(view, outliner, room, templates)
        if _size(text) <= room:
            return text
    return _opening_paragraphs(text, room)


def _fill(view: ProposalView, outliner: Outliner, room: int, templates: Path | None) -> str:
    """What a person must act on gets up to three quarters of the free room, changes the rest."""
    about_fork = (view.kept_paths, view.taken, view.dropped, view.patches, view.backported)
    longest = max(map(len, (view.conflicts, view.at_risk, *about_fork)))

    @cache
    def render(entries: int, changes: int) -> str:
        context = {
            "view": view,
            "changelog": view.changelog,
            "outline": outliner.outline(changes),
            "web_url": view.upstream_web_url,
            "limit": entries,
            # Every file is named before any file's commits are.
            "detailed": max(entries - longest, 0),
        }
        return render_template(f"{_kind(view)}.md.j2", context, templates=templates)

    least = _size(render(0, 0))
    if least > room:
        return render(0, 0)
    all_entries = longest + max(len(view.conflicts), len(view.patches))
    share = least + (room - least) * 3 // 4
    entries = _most(all_entries, lambda count: _size(render(count, 0)) <= share)
    changes = _most(outliner.listable, lambda count: _size(render(entries, count)) <= room)
    if changes == outliner.listable:
        entries = _most(all_entries, lambda count: _size(render(count, changes)) <= room)
    return render(entries, changes)


def _most(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest count up to `limit` that fits, or 0."""
    # Doubling up from a small count never renders much more than fits.
    low, high = 0, min(_FIRST_GUESS, limit)
    while fits(high):
        if high == limit:
            return limit
        low, high = high, min(2 * high, limit)
    return low + bisect_left(range(low + 1, high), True, key=lambda count: not fits(count))


def _size(text: str) -> int:
    return len(text.encode())


def _opening_paragraphs(text: str, room: int) -> str:
    """The text's first paragraphs, as many as fit.

    For when not even the counts fit, or a template of the user's ignores the limits.
    """
    kept = ""
    for paragraph in text.partition("<details")[0].split("\n\n"):
        if _size(f"{kept}{paragraph}\n\n{_CUT_SHORT}") > room:
            break
        kept += f"{paragraph}\n\n"
    return kept + _CUT_SHORT if len(_CUT_SHORT) <= room else ""
