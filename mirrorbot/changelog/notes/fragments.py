"""Reads a changelog fragment: a small file that a change adds, and a release turns into notes.

| Tool                        | Where it says what kind of change it is    |
| towncrier, blurb, unclog    | The name or folder: `12.bugfix.rst`        |
| scriv                       | Headings in the text                       |
| changesets, knope           | Front matter: `"widget": major`            |
| go-changelog                | A block that opens with `release-note:bug` |
| reno, antsibull             | YAML keys, each with a list of notes       |
| changie, chloggen and so on | A YAML or JSON record: `kind` and `body`   |
"""

import json
import re
from collections.abc import Iterator, Mapping

from mirrorbot.changelog.notes.directives import without_directives
from mirrorbot.changelog.notes.kinds import kind_of_heading
from mirrorbot.changelog.notes.markup import NoteEntry, difference

_LONGEST_FRAGMENT = 50_000
_FRONT_MATTER = re.compile(r"\s*+---\n((?:.*+\n)*?)---\n")
_BUMPS = ("major", "minor", "patch")
_NOTE_BLOCK = re.compile(r"```release-note:([\w-]++)\s((?:[^`]|`(?!``))*+)```")
_KIND_KEYS = ("kind", "change_type", "type")
_TEXT_KEYS = ("body", "note", "description", "summary", "title", "comment", "message")
_NUMBER_KEYS = ("pr", "issue", "issues", "merge_request")
# To Ansible these say how large a change is, and to changesets which version it calls for.
_SIZES = {"major_changes": "feature", "minor_changes": "improvement"}


def fragment_entries(path: str, text: str) -> list[NoteEntry]:
    """Its notes. With no text to go by, one empty note if its name tells its kind."""
    *folders, name = path.split("/")
    parts = name.split(".")
    words = [*parts[1:], *folders[1:][-1:]]
    if re.match(r"[A-Za-z ]++-\d{8}-", name):
        words.append(name.partition("-")[0])
    kinds = tuple(word for word in words if kind_of_heading(word))[:1]
    number = re.search(r"^(?:issue-|pull-|pr-)?(\d{1,7})(?:\.|$|-\D)|gh-issue-(\d++)", name)
    citation = f"\n#{number[1] or number[2]}" if number else ""
    text = text[:_LONGEST_FRAGMENT]
    if parts[-1] in ("yaml", "yml", "json"):
        entries = list(_from_data(_load(text, is_json=parts[-1] == "json")))
    else:
        entries = _from_text(text, is_one_note=bool(kinds))
    return [
        NoteEntry(entry.text + citation, kinds + entry.headings)
        for entry in entries or [NoteEntry("")] * len(kinds)
    ]


def _from_text(text: str, *, is_one_note: bool) -> list[NoteEntry]:
    if blocks := _NOTE_BLOCK.findall(text):
        return [NoteEntry(_paragraphs(words), (kind,)) for kind, words in blocks]
    if front := _FRONT_MATTER.match(text):
        bumps = [bump for bump in _BUMPS if re.search(rf": *[\"']?{bump}\b", front[1])]
        return [NoteEntry(_paragraphs(text[front.end() :]), tuple(bumps[:1]))]
    if text.lstrip().startswith(".. "):
        text = without_directives(text)
    entries = difference("", text).added
    has_kinds = any(kind_of_heading(heading) for entry in entries for heading in entry.headings)
    if entries and (is_one_note or not has_kinds) and not text.lstrip().startswith(("- ", "* ")):
        return [NoteEntry(_paragraphs(text))]
    return entries


def _paragraphs(text: str) -> str:
    """One line for each paragraph, without comments and the marks of a heading."""
    text = re.sub(r"<!--(?s:.*?)(?:-->|\Z)|^\.\. .*+|^#++ |^[-=~^]{3,}+$", "", text, flags=re.M)
    paragraphs = (" ".join(part.split()) for part in re.split(r"\n[ \t]*+\n", text))
    return "\n".join(filter(None, paragraphs))[:4000]


def _load(text: str, *, is_json: bool) -> object:
    if not text:
        return None
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return json.loads(text) if is_json else YAML(typ="base").load(text)
    except (ValueError, YAMLError, RecursionError):
        return None


def _from_data(data: object) -> Iterator[NoteEntry]:
    if not isinstance(data, Mapping):
        return
    if words := _first(data, _TEXT_KEYS):
        custom = data.get("custom")
        fields = {**(custom if isinstance(custom, Mapping) else {}), **data}
        numbers = [v for key, v in fields.items() if str(key).lower() in _NUMBER_KEYS]
        cited = "".join(f"\n#{n}" for value in numbers for n in _listed(value) if n.isdigit())
        kinds = ["breaking"] if data.get("breaking") not in (None, False, "false") else []
        yield NoteEntry(_paragraphs(words) + cited, (*kinds, _first(data, _KIND_KEYS)))
        return
    for key, value in data.items():
        if isinstance(key, str) and key != "prelude" and (kind_of_heading(key) or key == "other"):
            for words in _listed(value):
                yield NoteEntry(_paragraphs(words), (_SIZES.get(key, key),))


def _first(record: Mapping[object, object], keys: tuple[str, ...]) -> str:
    return next((value for key in keys if isinstance(value := record.get(key), str)), "")


def _listed(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [str(item) for item in items[:100] if isinstance(item, str | int)]
