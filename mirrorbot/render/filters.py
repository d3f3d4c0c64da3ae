"""The filters that mirrorbot adds to Jinja2's own."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from mirrorbot.changelog.messages.titles import comparable
from mirrorbot.changelog.model import Change, FoldedGroup, Highlight
from mirrorbot.changelog.summary.highlights import quoted
from mirrorbot.changelog.summary.statuses import status_prefix
from mirrorbot.render import escaping
from mirrorbot.render.escaping import Escaped
from mirrorbot.render.markup import Markup
from mirrorbot.wording import clip, counted, listed

if TYPE_CHECKING:
    from mirrorbot.results import BadCommit

_GITHUB = "https://github.com/"
_REDIRECT = "https://redirect.github.com/"
_SHORT_ID = 10
_MOST_ORIGIN_IDS = 12
_GERRIT_ID = re.compile(r"I[0-9a-f]{40}")
# Each kind's label, and the words that make it needless.
_KIND_LABELS = {
    "fix": ("Fix: ", ("fix", "bug", "correct")),
    "docs": ("Docs: ", ("doc", "readme", "guide")),
    "test": ("Tests: ", ("test",)),
}


def filters_for(markup: Markup) -> dict[str, Callable[..., Any]]:
    return {
        "clip": clip,
        "code": markup.code,
        "commit": partial(_commit, markup),
        "counted": counted,
        "e": markup.escape,
        "escape": markup.escape,
        "headline": _headline,
        "in_tag": lambda text: Escaped(escaping.markdown_tag_text(str(text))),
        "lines": lambda text: Escaped("\n".join(map(markup.escape, _lines(str(text))))),
        "link": markup.link,
        "listed": listed,
        "note": partial(_note, markup),
        "number": "{:,}".format,
        "prose": lambda text: Escaped(escaping.html_prose(str(text))),
        "references": partial(_references, markup),
        "safe": Escaped,
        "shell": lambda words: Escaped(escaping.shell_command(words)),
    }


def _lines(text: str) -> list[str]:
    return text.expandtabs(4).splitlines()


def _headline(change: Change, length: int = 200) -> str:
    """Its tags and title, which never read as shipped when it was undone."""
    area = change.area.casefold()
    tags = "".join(f"[{tag}] " for tag in change.tags[:3] if tag.casefold() != area)
    title = status_prefix(change) + clip(tags + _kind_label(change, tags) + change.title, length)
    return f"{title} (relanded)" if change.status == "relanded" else title


def _note(markup: Markup, change: Change, length: int = 200) -> Escaped:
    """What upstream's notes say of it and where, to follow its line. Empty if they say nothing."""
    for note in change.notes:
        if note.text and not note.about_other_work and change.status != "rolled-back":
            repeats = comparable(note.text) == comparable(change.title)
            words = f"in `{note.path}`" if repeats else quoted(note, length)
            return Escaped(f" — {markup.escape(words)}")
    return Escaped("")


def _kind_label(change: Change, tags: str) -> str:
    """The label without which "fix: crash" or "docs: add paging" would say something else."""
    if change.kind not in _KIND_LABELS or change.described_by_paths:
        return ""
    label, words = _KIND_LABELS[change.kind]
    said = f"{change.area} {tags}{change.title}".lower()
    return "" if any(word in said for word in words) else label


def _commit(markup: Markup, commit: str, web_url: str | None) -> Escaped:
    url = web_url and f"{web_url.rstrip('/')}/commit/{commit}"
    return markup.link(markup.code(commit[:_SHORT_ID]), url)


def _pull_request(markup: Markup, change: Change | Highlight, web_url: str | None) -> Escaped:
    if url := change.pull_request_url:
        *_, owner, name, _, number = url.split("/")
        label = f"PR {number}" if change.pull_request else f"{owner}/{name} PR {number}"
    else:
        url = f"{(web_url or '').rstrip('/')}/pull/{change.pull_request}"
        label = f"PR {change.pull_request}"
    # Only github.com has an address that leaves no backlink on the pull request.
    on_github = url.lower().startswith(_GITHUB)
    return markup.link(label, _REDIRECT + url[len(_GITHUB) :] if on_github else None)


def _references(
    markup: Markup,
    item: "Change | FoldedGroup | Highlight | BadCommit",
    web_url: str | None,
) -> Escaped:
    if not isinstance(item, Change | FoldedGroup | Highlight):
        item = Highlight("", item.title, [item.commit], pull_request=item.pull_request)
    parts: list[str] = [_commit(markup, commit, web_url) for commit in item.commits[:1]]
    if not isinstance(item, FoldedGroup) and (item.pull_request or item.pull_request_url):
        parts.append(_pull_request(markup, item, web_url))
    if isinstance(item, Change) and item.origin_ids:
        ids = [i[:_SHORT_ID] if _GERRIT_ID.fullmatch(i) else i for i in item.origin_ids]
        parts.append(markup.escape(listed(ids, _MOST_ORIGIN_IDS)))
    return Escaped(", ".join(parts))
