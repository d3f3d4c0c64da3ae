"""A changelog in each of the formats that `mirrorbot changelog` prints."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from mirrorbot.changelog.model import Changelog
from mirrorbot.errors import UsageError
from mirrorbot.render.changelog_json import changelog_to_json

if TYPE_CHECKING:
    from mirrorbot.render.changelog_page import ChangelogPage

FORMATS = ("markdown", "slack", "html", "json")
MOST_LINES = 120

_TEMPLATES = {
    "markdown": ("changelog.md.j2", "highlights.md.j2", "areas.md.j2"),
    "slack": ("changelog.slack.j2", "highlights.slack.j2", "areas.slack.j2"),
    "html": ("changelog.html.j2",),
}


def prepare(format: str, templates: Path | None = None) -> None:
    """Import and compile what the format needs, so that this can overlap with reading history."""
    if format not in _TEMPLATES:
        return
    from mirrorbot.render import outline  # noqa: F401
    from mirrorbot.render.templating import load_template

    for name in _TEMPLATES[format]:
        load_template(name, templates=templates, printed=True)


def render_changelog(
    changelog: Changelog,
    format: str = "markdown",
    *,
    title: str = "Changelog",
    web_url: str | None = None,
    full: bool = False,
    templates: Path | None = None,
    served: "ChangelogPage | None" = None,
) -> str:
    """The text in one format. `web_url` is for links, and `templates` a folder of overrides."""
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if format == "json":
        return json.dumps(changelog_to_json(changelog), check_circular=False) + "\n"

    from mirrorbot.render.outline import Outline, Outliner, outline
    from mirrorbot.render.templating import render_template

    def render(name: str, shown: Outline, **more: object) -> str:
        context = {"changelog": changelog, "title": title, "web_url": web_url, "full": full}
        return render_template(
            name, context | {"outline": shown, **more}, templates=templates, printed=True
        )

    page = _TEMPLATES[format][0]
    if format == "slack":
        from mirrorbot.render.slack import pack_messages

        brief = {"changes": 30, "highlights": 12, "urgent": 18, "areas": 30, "folded": 0}
        shown = outline(changelog, **({} if full else brief))
        messages = pack_messages(title, render(page, shown), render("areas.slack.j2", shown))
        return json.dumps(messages, indent=2) + "\n"
    if format == "html":
        from mirrorbot.render.changelog_page import page_context

        shown = outline(changelog)
        return render(page, shown, **page_context(changelog, shown, served))
    if full:
        return render(page, outline(changelog))
    outliner = Outliner(changelog, highlights=24, urgent=26, areas=40, folded=5)
    spare_lines = max(MOST_LINES - render(page, outliner.outline(0)).count("\n"), 0)
    return render(page, outliner.outline(spare_lines, repeat_highlights=False))
