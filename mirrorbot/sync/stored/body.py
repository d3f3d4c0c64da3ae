"""The bot's marked part of a pull request's body. The rest belongs to people.

The markers are a stored format, described in docs/architecture.md.
"""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

_BODY_LIMIT = 65_536
_MARKER_ALLOWANCE = 500
_STATUS_ALLOWANCE = 6_000
_AFTER_STATUS = "<!-- mirrorbot:text -->"
_LATER_KEYS = ("status", "waits", "waited", "owners")
_END = "<!-- mirrorbot:end -->"
_BEGIN = re.compile(r"<!-- mirrorbot:begin((?: \w+=\w*)*) -->")


@dataclass(frozen=True)
class Record:
    """What the opening marker remembers."""

    upstream: str = ""
    head: str = ""
    since: int = 0
    """When the bot first saw this head, from which the wait for checks is counted."""
    title: str = ""
    """A digest of the title that the bot wrote, to tell when a person has changed it."""
    text: str = ""
    decorated: str = ""
    """Which labels and reviewers were added, so that removing one is respected."""
    status: str = ""
    """A digest of the paragraph that says what it is waiting for."""
    waits: str = ""
    waited: int = 0
    """Since when it has waited for that kind of thing, if not since `since`."""
    owners: str = ""
    """A digest of the owners who were asked to review."""


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


def read_record(body: str) -> Record:
    begin = _BEGIN.search(body)
    fields = dict(pair.split("=") for pair in begin[1].split()) if begin else {}
    values: dict[str, Any] = {key: fields[key] for key in vars(Record()) if key in fields}
    for key in values.keys() & {"since", "waited"}:
        values[key] = int(values[key]) if re.fullmatch("[0-9]{1,12}", values[key]) else 0
    return Record(**values)


def with_section(body: str, record: Record, text: str, status: str = "") -> str:
    """Replace the bot's part of a body."""
    said = {key: value for key, value in vars(record).items() if value or key not in _LATER_KEYS}
    fields = " ".join(f"{key}={value}" for key, value in said.items())
    above, below = _around_section(body)
    lead = f"{status.strip()}\n\n{_AFTER_STATUS}\n" if status else ""
    return f"{above}<!-- mirrorbot:begin {fields} -->\n{lead}{text.strip()}\n\n{_END}{below}"


def text_in(body: str) -> str:
    """Return the bot's text, without the paragraph that says what it is waiting for."""
    above, below = _around_section(body)
    section = _BEGIN.sub("", body[len(above) : len(body) - len(below)], count=1)
    return section.removesuffix(_END).rpartition(_AFTER_STATUS)[2]


def room_in(body: str) -> int:
    """Count the bytes that are left for the bot's text."""
    taken = _MARKER_ALLOWANCE + _STATUS_ALLOWANCE + len("".join(_around_section(body)).encode())
    return max(0, _BODY_LIMIT - taken)


def _around_section(body: str) -> tuple[str, str]:
    begin = _BEGIN.search(body)
    if begin and (end := body.find(_END, begin.end())) >= 0:
        return body[: begin.start()], body[end + len(_END) :]
    # With a marker missing there is no telling whose words these are, so they all stay.
    rest = _BEGIN.sub("", body).replace(_END, "")
    return (f"{rest}\n\n" if rest.strip() else ""), ""
