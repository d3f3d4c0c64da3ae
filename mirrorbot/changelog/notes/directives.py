"""Rewrites the reStructuredText directives that hold notes as headings, labels and bullets."""

import re
from textwrap import dedent, indent

from mirrorbot.changelog.notes.kinds import kind_of_heading

_LABELS = {
    "deprecated": "Deprecated",
    "deprecated-removed": "Deprecated",
    "versionremoved": "Removed",
    "versionadded": "Added",
}
_PLAIN = ("change", "versionchanged", "warning", "important", "attention", "caution", "danger")
_DIRECTIVE = rf"(?m)^( *+)\.\. ({'|'.join((*_LABELS, *_PLAIN))})::(.*+)((?:\n(?: *+\n)*+\1 .*+)*+)"
_RELEASE = r"(?m)^\.\. changelog:: *+((?:\n ++:\w++:.*+)++)"
_OPTION = r"(?m)^ *+:(\w++):(?: (.*+)|$)"
_OPTIONS = r"(?:\n ++:\w++:(?: .*+|(?=\n|\Z)))*+"
_VERSIONS = r" *+(?:v?\d\S*+ *+)*+"
_MOST_TELLING_FIRST = ("breaking", "removal", "security", "deprecation", "feature", "fix")


def without_directives(text: str) -> str:
    if "::" not in text:
        return text
    return re.sub(_DIRECTIVE, _as_entry, re.sub(_RELEASE, _as_heading, text))


def _as_heading(found: re.Match[str]) -> str:
    options = dict(re.findall(_OPTION, found[1]))
    return f"###### {options.get('version', 'Unreleased')} {options.get('released', '')}"


def _as_entry(found: re.Match[str]) -> str:
    margin, name, argument, body = found.groups()
    head = re.match(_OPTIONS, body)
    assert head
    options = dict(re.findall(_OPTION, head[0]))
    if name in _LABELS or name == "versionchanged":
        argument = re.sub(f"^{_VERSIONS}", "", argument)
    if not (words := f"{argument}{dedent(body[head.end() :])}".strip()):
        return ""
    numbers = re.findall(r"\d++", f"{options.get('tickets', '')} {options.get('pullreq', '')}")
    words += "".join(f"\n\n#{number}" for number in numbers)
    entry = f"- {indent(words, '  ').lstrip()}"
    if label := _LABELS.get(name) or _label(options.get("tags", "")):
        entry = f"- {label}:\n{indent(entry, '  ')}"
    return indent(entry, margin)


def _label(tags: str) -> str:
    """The tag that tells the kind of change. The others name parts of the project."""
    by_kind = {kind_of_heading(tag): tag.strip() for tag in tags.split(",")}
    kinds = (*_MOST_TELLING_FIRST, "improvement", "internal")
    return next((by_kind[kind] for kind in kinds if kind in by_kind), "")
