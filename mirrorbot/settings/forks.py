"""The config that a fork carries: `.github/mirrorbot.yml`, or pull[bot]'s `.github/pull.yml`."""

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from mirrorbot.settings import mirrors
from mirrorbot.settings.document import Section, without_anchor_holders
from mirrorbot.settings.files import CONFIG_PATHS, PULL_NAMES
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.settings.problems import ConfigError, Problem
from mirrorbot.settings.pull import read_pull_config
from mirrorbot.settings.reading import read_settings
from mirrorbot.settings.repositories import sibling
from mirrorbot.settings.strangers import (
    MOST_VALUES,
    Fork,
    oversteps,
    variables_in,
    without_operator_keys,
)
from mirrorbot.settings.validation import all_keys, section_at, sections, validate

__all__ = ["Fork", "discover_mirrors", "mirrors_from_bytes", "read_rules"]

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
                return _marking_inherited(content, file, fork, partial(_parent, fork, repository))
    return None


def _parent(fork: Fork, repository: str, _rule: Mirror) -> list[str]:
    parent = fork.parent_of and fork.parent_of(repository)
    return [parent] if parent else []


def mirrors_from_bytes(content: bytes, file: str, fork: Fork) -> tuple[Mirror, ...]:
    """The rules in the fork's own file, whose name decides its format. Raises ConfigError."""

    def sources(mirror: Mirror) -> list[str] | None:
        known = {name for name in (fork.parent, mirror.upstream) if name}
        return sorted(known - {fork.name}) if known else None

    return _marking_inherited(content, file, fork, sources)


def _marking_inherited(
    content: bytes, file: str, fork: Fork, sources: Callable[[Mirror], list[str] | None]
) -> tuple[Mirror, ...]:
    """`sources` are where a rule's file may have come from; None if that is hidden from us."""
    return tuple(
        mirror.model_copy(update={"inherited": True})
        if mirror.method is Method.HARDRESET
        and _is_inherited(mirror, content, file, fork, sources(mirror))
        else mirror
        for mirror in read_rules(content, file, fork)
    )


def _is_inherited(
    mirror: Mirror, content: bytes, file: str, fork: Fork, sources: list[str] | None
) -> bool:
    """Whether a source's copy of the file asks the same of this fork, or once was this file."""
    stem = _path(file).rpartition(".")[0]
    # An editor's line endings are nobody's choice of a reset.
    spellings = dict.fromkeys([content, content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")])
    return sources is None or any(
        (fork.ever_held and any(fork.ever_held(repository, path, each) for each in spellings))
        or _asks_for_reset(repository, path, mirror.branch, fork)
        for repository in sources
        for path in (f"{stem}.yml", f"{stem}.yaml")
    )


def _asks_for_reset(repository: str, path: str, branch: str | None, fork: Fork) -> bool:
    content = fork.fetch(repository, path) if fork.fetch else None
    try:
        rules = () if content is None else read_rules(content, path, fork)
    except ConfigError:
        # Nobody can tell, and holding a reset loses nothing.
        return True
    return any(rule.method is Method.HARDRESET and rule.branch == branch for rule in rules)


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


def _own_format(top: Section, fork: Fork, problems: list[Problem]) -> tuple[Mirror, ...]:
    """Top-level settings and `defaults` apply to each of `mirrors`, or are the only rule."""

    def rule(section: Section) -> Mirror | None:
        found = validate(Mirror, without_operator_keys(section, fork, problems), problems)
        for key, reason in oversteps(found, fork) if found else ():
            problems.append(Problem(section.place_of(key), f"`{key}` {reason}"))
        return found

    if not top:
        problems.append(Problem(top.place, "the file is empty; start with `method: auto`"))
    top = without_anchor_holders(top, _KEYS)
    problems += variables_in(top)
    shared = Mirror(origin="repository")
    for section in (top.without("mirrors", "defaults"), section_at(top, "defaults", problems)):
        shared = mirrors.over(shared, rule(section) or Mirror())
    listed = sections(top, "mirrors", problems) if "mirrors" in top else [Section(top.place)]
    placed = [
        (fork.mirror(mirrors.over(shared, found)), section.place)
        for section in listed
        if (found := rule(section))
    ]
    return mirrors.settle(placed, problems)
