"""From a file's bytes to its settings, or to every problem in it at once."""

import json
import re
from collections.abc import Callable, Collection
from typing import TypeVar

from mirrorbot.settings.document import YamlMapping, parse
from mirrorbot.settings.files import LARGEST_FILE
from mirrorbot.settings.problems import ConfigError, Position, Problem

_Result = TypeVar("_Result")
_ODD_SPACES = "\u00a0\u3000"
_LINE = re.compile(
    r"(?P<indent>\s*)(?P<dash>-?)(?P<gap>\s*)(?P<key>\w*)(?P<colon>[:\uff1a]?)(?P<rest>.*)"
)


def read_settings(
    content: bytes,
    file: str,
    interpret: Callable[[YamlMapping, list[Problem]], _Result],
    *,
    keys: Collection[str],
    most_values: int,
) -> _Result:
    """What `interpret` makes of the file, unless it adds a problem to the list it is given."""

    def attempt(text: str, problems: list[Problem]) -> _Result:
        result = interpret(parse(text, file, problems, most_values=most_values), problems)
        if problems:
            raise ConfigError(*problems)
        return result

    text = _decode(content, file)
    try:
        return attempt(text, [])
    except ConfigError:
        mended, typos = _mend_typos(text, file, keys)
        if not typos:
            raise
    # This fails too, naming the typos and what they hid in place of their side effects.
    return attempt(mended, typos)


def _decode(content: bytes, file: str) -> str:
    if len(content) > LARGEST_FILE:
        message = "too large: a config may be 1 MB at most; is this the right file?"
        raise ConfigError(Problem(Position(file, 1), message))
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        place = Position(file, content.count(b"\n", 0, error.start) + 1)
        raise ConfigError(Problem(place, "not UTF-8 text; save the file as UTF-8")) from None


def _mend_typos(text: str, file: str, keys: Collection[str]) -> tuple[str, list[Problem]]:
    """Find the typos that make YAML read a line as something else."""
    lines, typos = [], []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        mended, advice = _mend_line(line, keys)
        lines.append(mended)
        typos += [Problem(Position(file, number), message) for message in advice]
    return "\n".join(lines), typos


def _mend_line(line: str, keys: Collection[str]) -> tuple[str, list[str]]:
    if line.startswith("```"):
        return "", ["remove this line of backticks, which belongs to Markdown"]
    parts = _LINE.match(line)
    assert parts
    indent, dash, gap, key, colon, rest = parts.groups()
    advice = []
    if "\t" in indent + gap and key:
        advice.append("indent with spaces instead of tabs")
    if key and any(space in indent + gap + rest[:1] for space in _ODD_SPACES):
        advice.append("replace the non-breaking or full-width spaces with plain ones")
    if key in keys and colon:
        if dash and not gap:
            advice.append(f"add a space after the dash: `- {key}:`")
        if colon != ":":
            advice.append(f"replace the full-width colon with a plain one: `{key}: `")
        # `- upstream:sync` may well be a label; `- upstream:acme/x` is hardly one.
        elif rest[:1].strip() and (not dash or key in ("fork", "base") or not rest.isalpha()):
            advice.append(f"add a space after the colon: `{key}: `")
    if not advice:
        return line, []
    margin = " " * len(indent.expandtabs(2)) + (dash and "-" + " " * max(len(gap), 1))
    return f"{margin}{key}{colon and ': '}{rest.lstrip() if colon else rest}", advice
