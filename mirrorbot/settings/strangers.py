"""The limits on a config that a fork carries, which anyone may have written."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, get_origin

from pydantic import BaseModel, SecretStr

from mirrorbot.settings import mirrors
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.document import Items, YamlMapping
from mirrorbot.settings.model import (
    AreaRule,
    ChangelogSettings,
    Config,
    Mirror,
    Owner,
    Releases,
    ResolverRule,
)
from mirrorbot.settings.problems import Problem
from mirrorbot.settings.repositories import identity
from mirrorbot.settings.schedule import Schedule
from mirrorbot.settings.validation import keys_of, model_in

MOST_VALUES = 5_000
_MOST_RUNS_AN_HOUR = 12
ALLOWED_KEYS: dict[type[BaseModel], set[str]] = {
    Mirror: {
        *("upstream", "branch", "upstream_branch", "branches", "tags", "to", "releases", "prune"),
        *("method", "keep", "proposal", "signoff", "follow_rewrites", "blobless"),
        *("resolutions", "resolvers", "bisect", "merge_unstable", "check_grace", "wait_limit"),
        *("pull_request", "labels", "conflict_label", "hold_label", "draft", "lock"),
        *("assignees", "reviewers", "conflict_reviewers", "owners"),
        *("schedule", "timezone", "stale_after", "changelog"),
    },
    ResolverRule: {"paths", "take"},
    Releases: {"tags", "branch"},
    Owner: {"paths", "reviewers"},
    ChangelogSettings: {"origin_labels", "areas", "mute", "watch_paths", "watch_words", "paths"},
    AreaRule: {"paths", "tags"},
}
"""What a fork's own file may set. A new setting is the operator's alone until it is listed here."""
_OUTSIDE_MIRRORS = {"template", *keys_of(Config)} - {"mirrors", "defaults", "changelog"}
# Narrower than any URL parser, so that git cannot read a different host out of it.
_PLAIN_URL = re.compile(
    r"(?P<origin>https?://[a-z0-9.-]+(:[0-9]{1,5})?)(/(?!\.\.?(/|$))[\w.~+-]+)+/?",
    re.ASCII | re.IGNORECASE,
)
EverHeld = Callable[[str, str | None, str, bytes], bool]
"""Whether a repository's default branch, or the one named, ever had a path with these bytes."""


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
    ever_held: EverHeld | None = None
    is_provisional: bool = False
    """Without looking, mark each rule `inherited` that matters if it is. It must be read again."""
    parent_of: Callable[[str], str | None] | None = None
    strict: bool = False
    """Refuse even the mistakes in a pull.yml that pull[bot] tolerates."""
    on_skipped_rule: Callable[[Problem], None] = lambda problem: None

    def mirror(self, rule: Mirror) -> Mirror:
        """The rule, for this fork, over the operator's defaults."""
        mirror = mirrors.over(self.defaults, rule)
        mirror = mirror.model_copy(update={"name": "", "fork": self.name, "exclude": ()})
        expected = self.defaults.upstream or self.parent or ""
        if not rule.upstream or identity(rule.upstream) == identity(expected):
            return mirror
        is_itself = identity(rule.upstream) == identity(self.name)
        return _for_a_chosen_upstream(mirror, self.defaults.fork_token if is_itself else None)


def _for_a_chosen_upstream(mirror: Mirror, token: SecretStr | None) -> Mirror:
    """The mirror without the operator's token, commands and key, which were meant for another."""
    used = {
        "`run`": any(rule.run for rule in mirror.resolvers),
        "`verify`": mirror.verify,
        "`signing_key`": mirror.signing_key,
    }
    warnings = [
        f"The operator's {key} does not apply, since the fork's own config chose the upstream."
        for key, value in used.items()
        if value
    ]
    update = {
        "upstream_token": token,
        "verify": None,
        "signing_key": None,
        # An emptied rule keeps its place, so that no later `take` gets the files meant for it.
        "resolvers": tuple(rule.model_copy(update={"run": None}) for rule in mirror.resolvers),
        "warnings": (*mirror.warnings, *warnings),
    }
    return mirror.model_copy(update=update)


def variables_in(section: YamlMapping) -> Iterator[Problem]:
    for key, value in section.items():
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, YamlMapping):
                yield from variables_in(inner)
            elif isinstance(inner, str) and "${" in inner:
                message = "a fork's config cannot read environment variables; write the value out"
                yield Problem(section.place_of(key), message)


def without_operator_keys(section: YamlMapping, fork: Fork, problems: list[Problem]) -> YamlMapping:
    """A rule with only the allowed keys. Each other setting is added to `problems`."""
    if "fork" in section and not _is_itself(section["fork"], fork):
        message = "a fork's config is for that fork alone; remove `fork`"
        problems.append(Problem(section.place_of("fork"), message))
    problems += [_refusal(section, key) for key in section.keys() & _OUTSIDE_MIRRORS]
    return _allowed(Mirror, section.without("fork", *_OUTSIDE_MIRRORS), problems)


def _allowed(model: type[BaseModel], section: YamlMapping, problems: list[Problem]) -> YamlMapping:
    """Drop the settings that a fork may not choose, and add each to `problems`.

    Keys that are no setting at all stay, so that validation can suggest the right one.
    """
    allowed = YamlMapping(section.place)
    for key, value in section.items():
        if key in keys_of(model):
            if key not in ALLOWED_KEYS.get(model, ()):
                problems.append(_refusal(section, key))
                continue
            value = _allowed_in(model.model_fields[key].annotation, value, problems)
        allowed.put(key, value, section.place_of(key))
    return allowed


def _allowed_in(annotation: Any, value: Any, problems: list[Problem]) -> Any:
    """A setting's value, with the settings that are nested in it filtered too."""
    if not (model := model_in(annotation)):
        return value
    if isinstance(value, Items):
        items = Items()
        for item, place in zip(value, value.places, strict=True):
            before = len(problems)
            allowed = _allowed_in(model, item, problems)
            # Without its refused key the item may be incomplete, which would be a second problem.
            if len(problems) == before:
                items.add(allowed, place)
        return items
    if isinstance(value, YamlMapping) and get_origin(annotation) is dict:
        named = YamlMapping(value.place)
        for name, item in value.items():
            named.put(name, _allowed_in(model, item, problems), value.place_of(name))
        return named
    return _allowed(model, value, problems) if isinstance(value, YamlMapping) else value


def _refusal(section: YamlMapping, key: str) -> Problem:
    message = f"`{key}` can only be set in the operator's own config; remove it"
    return Problem(section.place_of(key), message)


def forbidden_values(rule: Mirror, fork: Fork) -> Iterator[tuple[str, str]]:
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
