"""The limits on a config that a fork carries, which anyone may have written."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from mirrorbot.settings import mirrors
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.document import Section
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.settings.problems import Problem
from mirrorbot.settings.repositories import identity
from mirrorbot.settings.schedule import Schedule

MOST_VALUES = 5_000
_MOST_RUNS_AN_HOUR = 12
_OPERATOR_KEYS = {
    *("name", "exclude", "fork_token", "upstream_token", "template"),
    *Config.model_fields.keys() - {"mirrors", "defaults", "changelog"},
}
# Narrower than any URL parser, so that git cannot read a different host out of it.
_PLAIN_URL = re.compile(
    r"(?P<origin>https?://[a-z0-9.-]+(:[0-9]{1,5})?)(/(?!\.\.?(/|$))[\w.~+-]+)+/?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Fork:
    """The repository that a config is read for, and what the operator allows it."""

    name: str
    parent: str | None = None
    defaults: Mirror = field(default_factory=Mirror)
    allowed_hosts: Collection[str] = ()
    """Each `host`, `host:port` or, to allow plain HTTP, `http://host:port`."""
    fetch: Callable[[str, str], bytes | None] | None = None
    """Gives a path on a repository's default branch; None only if it does not exist."""
    ever_held: Callable[[str, str, bytes], bool] | None = None
    """Whether a repository's history has these bytes at this path."""
    parent_of: Callable[[str], str | None] | None = None
    strict: bool = False
    """Refuse even the slips in a pull.yml that pull[bot] passes over."""

    def mirror(self, rule: Mirror) -> Mirror:
        """The rule, for this fork, over the operator's defaults."""
        mirror = mirrors.over(self.defaults, rule)
        token = self.defaults.upstream_token
        expected = self.defaults.upstream or self.parent or ""
        if rule.upstream and identity(rule.upstream) == identity(self.name):
            token = self.defaults.fork_token
        elif rule.upstream and identity(rule.upstream) != identity(expected):
            # The operator's token was not meant for an upstream that a stranger chose.
            token = None
        return mirror.model_copy(
            update={"name": "", "fork": self.name, "exclude": (), "upstream_token": token}
        )


def variables_in(section: Section) -> Iterator[Problem]:
    for key, value in section.items():
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Section):
                yield from variables_in(inner)
            elif isinstance(inner, str) and "${" in inner:
                message = "a fork's config cannot read environment variables; write the value out"
                yield Problem(section.place_of(key), message)


def without_operator_keys(section: Section, fork: Fork, problems: list[Problem]) -> Section:
    for key in section.keys() & _OPERATOR_KEYS:
        message = f"`{key}` can only be set in the operator's own config; remove it"
        problems.append(Problem(section.place_of(key), message))
    if "fork" in section and not _is_itself(section["fork"], fork):
        message = "a fork's config is for that fork alone; remove `fork`"
        problems.append(Problem(section.place_of("fork"), message))
    return section.without("fork", *_OPERATOR_KEYS)


def oversteps(rule: Mirror, fork: Fork) -> Iterator[tuple[str, str]]:
    """Each key whose value a stranger may not choose, with the reason."""
    if rule.upstream and not _may_name(rule.upstream, fork):
        hosts = ", ".join(fork.allowed_hosts) or "none"
        yield (
            "upstream",
            "must be owner/name, or a plain https:// URL on a host that the operator allows "
            f"in `app.allowed_hosts` (now: {hosts})",
        )
    if "schedule" in rule.model_fields_set and _too_often(Schedule.parse(rule.schedule)):
        yield "schedule", f"may run {_MOST_RUNS_AN_HOUR} times an hour at most; try 5m or more"


def _is_itself(written: Any, fork: Fork) -> bool:
    return isinstance(written, str) and identity(written) == identity(fork.name)


def _may_name(repository: str, fork: Fork) -> bool:
    if url := _PLAIN_URL.fullmatch(repository):
        allowed = (host if "://" in host else f"https://{host}" for host in fork.allowed_hosts)
        return url["origin"].lower() in (origin.lower().rstrip("/") for origin in allowed)
    return is_short_name(repository) and not repository.endswith(".git")


def _too_often(schedule: Schedule) -> bool:
    first = last = schedule.next_after(datetime(2001, 1, 1, tzinfo=UTC) - timedelta(seconds=1))
    for _ in range(_MOST_RUNS_AN_HOUR):
        last = schedule.next_after(last)
    return last - first < timedelta(hours=1)
