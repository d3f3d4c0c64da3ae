"""The bot's marked part of a pull request's body. The rest belongs to people.

The markers are a stored format, described in docs/architecture.md.
"""

import re
from dataclasses import dataclass
from hashlib import sha256

_BODY_LIMIT = 65_536
_MARKER_ALLOWANCE = 400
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


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


def read_record(body: str) -> Record:
    begin = _BEGIN.search(body)
    fields = dict(pair.split("=") for pair in begin[1].split()) if begin else {}
    since = fields.get("since", "")
    return Record(
        upstream=fields.get("upstream", ""),
        head=fields.get("head", ""),
        since=int(since) if re.fullmatch("[0-9]{1,12}", since) else 0,
        title=fields.get("title", ""),
        text=fields.get("text", ""),
        decorated=fields.get("decorated", ""),
    )


def with_section(body: str, record: Record, text: str) -> str:
    fields = " ".join(f"{name}={value}" for name, value in vars(record).items())
    above, below = _around_section(body)
    return f"{above}<!-- mirrorbot:begin {fields} -->\n{text.strip()}\n\n{_END}{below}"


def room_in(body: str) -> int:
    return max(0, _BODY_LIMIT - _MARKER_ALLOWANCE - len("".join(_around_section(body)).encode()))


def _around_section(body: str) -> tuple[str, str]:
    begin = _BEGIN.search(body)
    if begin and (end := body.find(_END, begin.end())) >= 0:
        return body[: begin.start()], body[end + len(_END) :]
    # With a marker missing there is no telling whose words these are, so they all stay.
    rest = _BEGIN.sub("", body).replace(_END, "")
    return (f"{rest}\n\n" if rest.strip() else ""), ""
