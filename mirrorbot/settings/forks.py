"""The config that a fork carries: `.github/mirrorbot.yml`, or pull[bot]'s `.github/pull.yml`."""

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from mirrorbot.settings import mirrors
from mirrorbot.settings.document import YamlMapping, without_anchor_holders
from mirrorbot.settings.files import CONFIG_PATHS, PULL_NAMES
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.settings.problems import ConfigError, Problem
from mirrorbot.settings.pull import read_pull_config
from mirrorbot.settings.reading import read_settings
from mirrorbot.settings.repositories import sibling
from mirrorbot.settings.strangers import (
    MOST_VALUES,
    Fork,
    forbidden_values,
    variables_in,
    without_operator_keys,
)
from mirrorbot.settings.validation import all_keys, section_at, sections, validate
from mirrorbot.wording import listed

__all__ = ["NEVER_INHERITED", "Fork", "discover_mirrors", "mirrors_from_bytes", "read_rules"]

NEVER_INHERITED = ("resolvers", "resolutions", "prune", "releases")
"""Ignored where the fork's file came from upstream."""
_KEYS = {"mirrors", "defaults", *all_keys(Mirror)}


def discover_mirrors(fork: Fork) -> tuple[Mirror, ...] | None:
    """The rules of the fork, or else of its owner's `.github` repository; None if neither has any.

    Raises ConfigError for a broken file, and whatever `fork.fetch` raises.
    """
    assert fork.fetch
    for repository in dict.fromkeys(filter(None, (fork.name, sibling(fork.name, None, ".github")))):
        for path in CONFIG_PATHS:
            if (content := fork.fetch(repository, path)) is not None:
                file = f"{repository}/{path}"
                if repository == fork.name:
                    return mirrors_from_bytes(content, file, fork)
                # The owner's `.github` repository may be a fork too, with its parent's file.
                return _distrusting_upstream(
                    content, file, fork, partial(_parent, fork, repository)
                )
    return None


def _parent(fork: Fork, repository: str, _rule: Mirror) -> list[str]:
    parent = fork.parent_of and fork.parent_of(repository)
    return [parent] if parent else []


def mirrors_from_bytes(content: bytes, file: str, fork: Fork) -> tuple[Mirror, ...]:
    """The rules in the fork's own file, whose name decides its format. Raises ConfigError."""

    def sources(mirror: Mirror) -> list[str] | None:
        known = {name for name in (fork.parent, mirror.upstream) if name}
        return sorted(known - {fork.name}) if known else None

    return _distrusting_upstream(content, file, fork, sources)


def _distrusting_upstream(
    content: bytes, file: str, fork: Fork, sources: Callable[[Mirror], list[str] | None]
) -> tuple[Mirror, ...]:
    """The file's rules, without what upstream may not ask of a fork.

    `sources` are where a rule's file may have come from; None if that is hidden from us.
    """
    rules = []
    for rule in read_rules(content, file, fork):
        asked = _risky_keys(rule, fork)
        if asked and fork.is_provisional:
            rules.append(rule.model_copy(update={"inherited": True}))
        else:
            inherited = asked and _inherited_keys(rule, asked, content, file, fork, sources(rule))
            rules.append(_ignoring(rule, inherited, file, fork) if inherited else rule)
    return tuple(rules)


def _risky_keys(rule: Mirror, fork: Fork) -> list[str]:
    """The keys by which the rule could lose the fork's work, if upstream had written them."""
    operators = _operators_rule(rule, fork)
    changed = [key for key in NEVER_INHERITED if getattr(rule, key) != getattr(operators, key)]
    return [*changed, "method"] if rule.method is Method.HARDRESET else changed


def _operators_rule(rule: Mirror, fork: Fork) -> Mirror:
    """What the rule would be if it named only its upstream."""
    return fork.mirror(Mirror.model_construct(upstream=rule.upstream))


def _ignoring(rule: Mirror, inherited: list[str], file: str, fork: Fork) -> Mirror:
    """Replace the rule's inherited settings with the operator's, and warn of it.

    A hard reset is only marked, since it still runs on a fork with no commits of its own.
    """
    update: dict[str, Any] = {"inherited": "method" in inherited}
    if ignored := [key for key in inherited if key != "method"]:
        operators = _operators_rule(rule, fork)
        update |= {key: getattr(operators, key) for key in ignored}
        warning = (
            f"Ignored {listed([f'`{key}`' for key in ignored])} in {file}, which came from "
            "upstream. To make that the fork's own choice, put it in the operator's config."
        )
        update["warnings"] = (*rule.warnings, warning)
    return rule.model_copy(update=update)


def _inherited_keys(
    rule: Mirror, keys: list[str], content: bytes, file: str, fork: Fork, sources: list[str] | None
) -> list[str]:
    """Those of the keys that came with upstream's files, and were not the fork's choice.

    All of them if a source once had this very file; else those that its copy asks for too.
    """
    if sources is None:
        return keys
    stem = _path(file).rpartition(".")[0]
    copies = [(source, f"{stem}.{suffix}") for source in sources for suffix in ("yml", "yaml")]
    # An editor's line endings are nobody's choice.
    spellings = dict.fromkeys([content, content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")])
    if fork.ever_held and any(
        fork.ever_held(source, rule.upstream_branch, path, spelling)
        for source, path in copies
        for spelling in spellings
    ):
        return keys
    try:
        theirs = [each for source, path in copies for each in _rules_in(source, path, fork)]
    except ConfigError:
        return keys  # Nobody can tell, and doing less loses nothing.
    return [key for key in keys if any(_asks_the_same(other, rule, key) for other in theirs)]


def _rules_in(repository: str, path: str, fork: Fork) -> tuple[Mirror, ...]:
    content = fork.fetch(repository, path) if fork.fetch else None
    return () if content is None else read_rules(content, path, fork)


def _asks_the_same(theirs: Mirror, ours: Mirror, key: str) -> bool:
    if key == "method":
        return theirs.method is Method.HARDRESET and theirs.branch == ours.branch
    if key == "resolvers":
        # A merge can add upstream's rule to a list that the fork began.
        return any(rule in ours.resolvers for rule in theirs.resolvers if rule.take)
    return bool(getattr(theirs, key) == getattr(ours, key))


def _path(file: str) -> str:
    return f".github/{PurePosixPath(file).name.lower()}"


def read_rules(content: bytes, file: str, fork: Fork) -> tuple[Mirror, ...]:
    """The rules in a file, without asking whether upstream wrote them."""
    if _path(file).endswith(PULL_NAMES):
        return read_pull_config(content, file, fork, _path(file))
    return read_settings(
        content,
        file,
        lambda top, problems: _own_format(top, fork, problems),
        keys=_KEYS,
        most_values=MOST_VALUES,
    )


def _own_format(top: YamlMapping, fork: Fork, problems: list[Problem]) -> tuple[Mirror, ...]:
    """Top-level settings and `defaults` apply to each of `mirrors`, or are the only rule."""

    def rule(section: YamlMapping) -> Mirror | None:
        found = validate(Mirror, without_operator_keys(section, fork, problems), problems)
        for key, reason in forbidden_values(found, fork) if found else ():
            problems.append(Problem(section.place_of(key), f"`{key}` {reason}"))
        return found

    if not top:
        problems.append(Problem(top.place, "the file is empty; start with `method: auto`"))
    top = without_anchor_holders(top, _KEYS)
    problems += variables_in(top)
    shared = Mirror(origin="repository")
    for section in (top.without("mirrors", "defaults"), section_at(top, "defaults", problems)):
        shared = mirrors.over(shared, rule(section) or Mirror())
    written = sections(top, "mirrors", problems) if "mirrors" in top else [YamlMapping(top.place)]
    placed = [
        (fork.mirror(mirrors.over(shared, found)), section.place)
        for section in written
        if (found := rule(section))
    ]
    return mirrors.check_and_name(placed, problems)
