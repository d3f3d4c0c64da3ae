"""A digest in each destination's format, short however many mirrors it covers."""

import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from mirrorbot.changelog.model import Change, Changelog
from mirrorbot.render.changelog_json import SCHEMA, changelog_to_json
from mirrorbot.render.digest_views import DigestView, Notice, Section
from mirrorbot.render.outline import Outline, outline
from mirrorbot.render.slack import pack_messages

DigestFormat = Literal["markdown", "slack", "json"]

_SLACK_LINK = re.compile(r"<[^<>|]+\|([^<>]*)>")
_ACCOUNTED_ID_LENGTH = 12
# Lines for one upstream. Several upstreams share twice as many.
_HIGHLIGHT_LINES = 6
_CHANGE_LINES = 6
_AREAS_NAMED = 8
_THREAD_CHANGE_LINES = 30
# A digest of few changes lists them all.
_LISTED_IN_FULL = 15
# Highlights that never take a line from one of another kind.
_EVERYDAY = ("workflow", "dependency")


@dataclass(frozen=True)
class NoticeGroup:
    """Mirrors with the very same thing to say, as after one outage."""

    notice: Notice
    mirrors: list[str]


def render_digest(
    view: DigestView,
    format: DigestFormat,
    *,
    threaded: bool = False,
    templates: Path | None = None,
    template: Path | None = None,
) -> list[Any]:
    """The parts to send, in order. `threaded` puts Slack's areas in messages of their own."""
    if format == "json":
        return [_as_json(view)]
    from mirrorbot.render.templating import render_template

    title = render_template("digest-title.txt.j2", {"digest": view}, templates=templates).strip()
    context = {
        "digest": view,
        "title": title,
        "alerts": _grouped(view.alerts),
        "sections": _outlined(view.sections, _CHANGE_LINES),
        "threaded": threaded,
    }
    if format == "markdown":
        text = render_template("digest.md.j2", context, templates=templates, override=template)
        return [{"date": view.date, "text": text, "accounts": _accounts(view)}]
    summary = render_template("digest.slack.j2", context, templates=templates, override=template)
    details = ""
    if threaded and template is None:
        context["sections"] = _outlined(view.sections, _THREAD_CHANGE_LINES, areas=30)
        details = render_template("digest-thread.slack.j2", context, templates=templates)
    return pack_messages(title, summary, details)


def as_text(parts: Sequence[Any], format: DigestFormat) -> str:
    """The parts for a person to read in a terminal."""
    if format == "json":
        return json.dumps(parts[0], indent=2)
    if format == "markdown":
        return str(parts[0]["text"])
    texts = (block["text"]["text"] for message in parts for block in message["blocks"])
    return html.unescape(_SLACK_LINK.sub(r"\1", "\n\n".join(texts)))


def commits_of(changelog: Changelog) -> set[str]:
    changes = (commit for change in changelog.changes for commit in change.commits)
    return {*changes, *(commit for group in changelog.folded for commit in group.commits)}


def _grouped(notices: Sequence[Notice]) -> list[NoticeGroup]:
    groups: dict[Notice, NoticeGroup] = {}
    for notice in notices:
        group = groups.setdefault(replace(notice, mirror=""), NoticeGroup(notice, []))
        group.mirrors.append(notice.mirror)
    return list(groups.values())


def _outlined(
    sections: Sequence[Section], changes: int, areas: int = _AREAS_NAMED
) -> list[tuple[Section, Outline | None]]:
    sharers = max(sum(section.changelog is not None for section in sections) / 2, 1)

    def shown(changelog: Changelog) -> Outline:
        few = len(changelog.changes) <= _LISTED_IN_FULL / sharers
        pick = partial(
            outline,
            changes=max(len(changelog.changes) if few else 0, int(changes / sharers)),
            highlights=max(int(_HIGHLIGHT_LINES / sharers), 2),
            areas=None if few else max(int(areas / sharers), 3),
            folded=0,
        )
        picked = pick(changelog)
        if any(len(g.shown) < g.total for g in picked.highlights if g.reason not in _EVERYDAY):
            weighty = [item for item in changelog.highlights if item.reason not in _EVERYDAY]
            picked = pick(replace(changelog, highlights=weighty))
        return _tightened(picked)

    return [(s, shown(s.changelog) if s.changelog else None) for s in sections]


def _tightened(picked: Outline) -> Outline:
    """No heading without a line, and no highlighted change listed again under its area."""
    lines = [item for group in picked.highlights for item in group.shown]

    def is_new(change: Change) -> bool:
        return not any(i.commits == change.commits and change.title in i.title for i in lines)

    areas = [replace(area, shown=list(filter(is_new, area.shown))) for area in picked.areas]
    return replace(picked, areas=areas, highlights=[g for g in picked.highlights if g.shown])


def _accounts(view: DigestView) -> list[tuple[str, list[str]]]:
    """A proposal is left out, so that its commits count once: when they are merged."""
    return [
        (section.track, sorted(c[:_ACCOUNTED_ID_LENGTH] for c in commits_of(section.changelog)))
        for section in view.sections
        if section.changelog and section.track != "proposed"
    ]


def _as_json(view: DigestView) -> dict[str, Any]:
    notices = {"alerts": view.alerts, "ongoing": view.ongoing, "recovered": view.recovered}
    sections = [
        vars(section)
        | {
            "arrivals": list(map(vars, section.arrivals)),
            "changelog": section.changelog and changelog_to_json(section.changelog),
        }
        for section in view.sections
    ]
    return {
        "schema": SCHEMA,
        "date": view.date,
        **{key: list(map(vars, items)) for key, items in notices.items()},
        "sections": sections,
    }
