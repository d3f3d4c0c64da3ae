"""A digest in each destination's format."""

import html
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from mirrorbot.changelog.model import Changelog
from mirrorbot.render.changelog_json import SCHEMA, changelog_to_json
from mirrorbot.render.digest_outlines import full_outlines, short_outlines
from mirrorbot.render.digest_views import DigestView, Notice
from mirrorbot.render.slack import pack_messages

DigestFormat = Literal["markdown", "slack", "json"]

_SLACK_LINK = re.compile(r"<[^<>|]+\|([^<>]*)>")
_ABBREVIATION_LENGTH = 12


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
    full: bool = False,
    printed: bool = False,
    templates: Path | None = None,
    template: Path | None = None,
) -> list[Any]:
    """The parts to send, in order, or none if the template leaves nothing.

    `threaded` puts Slack's areas in messages of their own, `full` lists everything, and `printed`
    is for Markdown that goes to a terminal.
    """
    if format == "json":
        return [_as_json(view)]
    from mirrorbot.render.templating import render_template

    title = render_template("digest-title.txt.j2", {"digest": view}, templates=templates).strip()
    context = {
        "digest": view,
        "title": title,
        "alerts": _grouped(view.alerts),
        "ongoing": _grouped(view.ongoing),
        "sections": full_outlines(view.sections) if full else short_outlines(view.sections),
        "threaded": threaded,
        "full": full,
    }
    name = "digest.md.j2" if format == "markdown" else "digest.slack.j2"
    text = render_template(name, context, templates=templates, override=template, printed=printed)
    if not text.strip():
        return []
    if format == "markdown":
        return [{"date": view.date, "text": text, "accounts": _accounts(view)}]
    details = ""
    if threaded and template is None:
        if not full:
            context["sections"] = short_outlines(view.sections, for_thread=True)
        details = render_template("digest-thread.slack.j2", context, templates=templates)
    return pack_messages(title, text, details)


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


def abbreviated(commit: str) -> str:
    """A commit's id as the accounts of a Markdown file hold it."""
    return commit[:_ABBREVIATION_LENGTH]


def _grouped(notices: Sequence[Notice]) -> list[NoticeGroup]:
    groups: dict[str, NoticeGroup] = {}
    for notice in notices:
        # One outage reaches its mirrors over some minutes, so their ages may differ.
        said = repr(replace(notice, mirror="", age=None))
        groups.setdefault(said, NoticeGroup(notice, [])).mirrors.append(notice.mirror)
    return list(groups.values())


def _accounts(view: DigestView) -> list[tuple[str, list[str]]]:
    """A proposal is left out, so that its commits count once: when they are merged."""
    return [
        (section.track, sorted(map(abbreviated, commits_of(section.changelog))))
        for section in view.sections
        if section.changelog and section.track != "proposed"
    ]


def _as_json(view: DigestView) -> dict[str, Any]:
    notices = {"alerts": view.alerts, "ongoing": view.ongoing, "recovered": view.recovered}
    period = {"since": view.since, "until": view.until}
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
        **{key: at and at.isoformat(timespec="seconds") for key, at in period.items()},
        **{key: list(map(asdict, items)) for key, items in notices.items()},
        "sections": sections,
    }
