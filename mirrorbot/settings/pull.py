"""pull[bot]'s `.github/pull.yml`, with the `_extends` that it has from Probot."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from mirrorbot.settings import mirrors
from mirrorbot.settings.document import Section, without_anchor_holders
from mirrorbot.settings.model import Method, Mirror, Settings
from mirrorbot.settings.problems import ConfigError, Problem
from mirrorbot.settings.reading import read_settings
from mirrorbot.settings.repositories import identity, owner_of, sibling
from mirrorbot.settings.strangers import MOST_VALUES, Fork, variables_in
from mirrorbot.settings.validation import keys_of, sections, validate
from mirrorbot.settings.values import BranchName, People, Text, branch_name, one_of

_LONGEST_CHAIN = 10
_METHODS = (Method.NONE, Method.MERGE, Method.SQUASH, Method.REBASE, Method.HARDRESET)
_OWNER, _NAME = r"(?P<owner>[A-Za-z0-9][\w-]*)", r"(?P<name>(?!\.\.?(?::|$))[\w.-]+)"
_UPSTREAM = re.compile(rf"(?:{_OWNER}(?:[/:]{_NAME})?: *)?(?P<branch>[^:]+)", re.ASCII)
_EXTENDS = re.compile(rf"(?:{_OWNER}/)?{_NAME}(?::(?P<path>[\w.][\w./-]*\.ya?ml))?", re.ASCII)


def _upstream(upstream: str) -> str:
    parts = _UPSTREAM.fullmatch(upstream)
    if not parts or "//" in upstream:
        raise ValueError("must be owner:branch, or a branch of this repository")
    branch_name(parts["branch"])
    return upstream


def _extends(target: str) -> str:
    if not _EXTENDS.fullmatch(target) or ".." in target:
        raise ValueError("must be repository, owner/repository or owner/repository:path.yml")
    return target


def _version(version: str) -> str:
    if version not in ("1", "1.0"):
        raise ValueError('must be "1"')
    return version


class _Rule(Settings):
    model_config = ConfigDict(alias_generator=to_camel)

    base: BranchName
    upstream: Annotated[Text, AfterValidator(_upstream)]
    merge_method: Annotated[Method, one_of(_METHODS)] | None = None
    merge_unstable: bool = False
    assignees: People = ()
    reviewers: People = ()
    conflict_reviewers: People = ()
    auto_merge: bool = False
    auto_merge_hard_reset: bool = False

    @property
    def method(self) -> Method:
        if self.merge_method or not self.auto_merge:
            return self.merge_method or Method.NONE
        return Method.HARDRESET if self.auto_merge_hard_reset else Method.MERGE


class _Header(Settings):
    model_config = ConfigDict(alias_generator=to_camel)

    version: Annotated[Text, AfterValidator(_version)] = "1"
    rules: None = None
    label: Text = ":arrow_heading_down: pull"
    conflict_label: Text = "merge-conflict"
    extends: Annotated[Text, AfterValidator(_extends)] | None = Field(
        default=None, alias="_extends"
    )


class _File(NamedTuple):
    top: Section
    header: _Header
    mirrors: tuple[Mirror, ...]


def read_pull_config(content: bytes, file: str, fork: Fork, path: str) -> tuple[Mirror, ...]:
    """`file` is for messages; `path` is where in a repository `_extends` looks by default."""
    chain = [_read(content, file, fork)]
    while chain[-1].header.extends:
        if len(chain) > _LONGEST_CHAIN:
            raise _bad_extends(chain[-1], f"goes in a circle, or through {_LONGEST_CHAIN} files")
        chain.append(_extended(chain[-1], fork, path))

    def first_with(key: str) -> _File:
        # Probot merges top-level keys only, so the nearest `rules` replaces all others.
        return next((found for found in chain if key in found.top), chain[-1])

    labels = {
        "labels": (first_with("label").header.label,),
        "conflict_label": first_with("conflictLabel").header.conflict_label,
    }
    if not any("rules" in found.top for found in chain):
        raise ConfigError(_no_rules(chain[0].top))
    return tuple(mirror.model_copy(update=labels) for mirror in first_with("rules").mirrors)


def _extended(child: _File, fork: Fork, default_path: str) -> _File:
    target = _EXTENDS.fullmatch(child.header.extends or "")
    assert target
    repository = sibling(fork.name, target["owner"], target["name"])
    path = target["path"] or default_path
    if not fork.fetch or not repository:
        raise _bad_extends(child, "cannot be followed here; copy its rules into this file")
    content = fork.fetch(repository, path)
    if content is None:
        raise _bad_extends(child, f"names {path} in {repository}, which is missing or private")
    return _read(content, f"{repository}/{path}", fork, extended=True)


def _bad_extends(child: _File, reason: str) -> ConfigError:
    return ConfigError(Problem(child.top.place_of("_extends"), f"`_extends` {reason}"))


def _no_rules(top: Section) -> Problem:
    return Problem(top.place, "missing key `rules`; list each `base` and its `upstream` under it")


def _read(content: bytes, file: str, fork: Fork, *, extended: bool = False) -> _File:
    def interpret(top: Section, problems: list[Problem]) -> _File:
        top = without_anchor_holders(top, keys_of(_Header))
        problems += variables_in(top)
        if not extended and "rules" not in top and "_extends" not in top:
            problems.append(_no_rules(top))
        header = validate(_Header, top.without("rules"), problems) or _Header()
        placed: list[mirrors.PlacedMirror] = []
        for section in sections(top, "rules", problems):
            rule = validate(_Rule, section, problems)
            if rule and (mirror := _mirror(rule, fork)):
                placed.append((mirror, section.place))
        return _File(top, header, mirrors.settle(placed, problems))

    keys = keys_of(_Header) + keys_of(_Rule)
    return read_settings(content, file, interpret, keys=keys, most_values=MOST_VALUES)


def _mirror(rule: _Rule, fork: Fork) -> Mirror | None:
    """None for a rule that names its own branch, as upstream's copy of the file does."""
    parts = _UPSTREAM.fullmatch(rule.upstream)
    assert parts
    upstream, branch = (
        _repository(parts["owner"], parts["name"], fork),
        branch_name(parts["branch"]),
    )
    if upstream == fork.name and branch.casefold() == rule.base.casefold():
        return None
    same_meaning = {"merge_unstable", "assignees", "reviewers", "conflict_reviewers"}
    return fork.mirror(
        Mirror.model_construct(
            upstream=upstream,
            branch=rule.base,
            upstream_branch=branch,
            method=rule.method,
            origin="pull.yml",
            **{key: getattr(rule, key) for key in same_meaning & rule.model_fields_set},
        )
    )


def _repository(owner: str | None, name: str | None, fork: Fork) -> str | None:
    """An owner has one repository in a fork network, which is why pull.yml needs no name."""
    if name:
        named = sibling(fork.name, owner, name)
        return fork.name if named and identity(named) == identity(fork.name) else named
    if not owner or owner.casefold() == owner_of(fork.name):
        return fork.name
    if fork.parent and owner_of(fork.parent) in (owner.casefold(), None):
        return fork.parent
    return sibling(fork.parent or fork.name, owner, None) or fork.defaults.upstream
