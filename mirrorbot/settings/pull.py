"""pull[bot]'s `.github/pull.yml`, with the `_extends` that it has from Probot.

A file that pull[bot] runs must go on running, so a mistake that it tolerates is a warning here.
"""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from mirrorbot.settings import mirrors
from mirrorbot.settings.document import YamlMapping, without_anchor_holders
from mirrorbot.settings.model import Method, Mirror, Settings
from mirrorbot.settings.problems import ConfigError, Problem
from mirrorbot.settings.reading import read_settings
from mirrorbot.settings.repositories import identity, owner_of, sibling, without_credentials
from mirrorbot.settings.strangers import MOST_VALUES, Fork, variables_in
from mirrorbot.settings.validation import keys_of, sections, validate, without_unknown_keys
from mirrorbot.settings.values import BranchName, People, Text, branch_name, one_of

_LONGEST_CHAIN = 10
_MOST_WARNINGS = 10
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
    top: YamlMapping
    header: _Header
    mirrors: tuple[Mirror, ...]
    tolerated: list[Problem]


def read_pull_config(content: bytes, file: str, fork: Fork, path: str) -> tuple[Mirror, ...]:
    """Read a pull.yml, and the files that it extends, as mirrors.

    `file` is for messages; `path` is where in a repository `_extends` looks by default.
    """
    chain = _chain(_read(content, file, fork), fork, path)

    def first_with(key: str) -> _File:
        # Probot merges top-level keys only, so the nearest `rules` replaces all others.
        return next((found for found in chain if key in found.top), chain[-1])

    shared = {
        "labels": (first_with("label").header.label,),
        "conflict_label": first_with("conflictLabel").header.conflict_label,
    }
    warnings = [str(problem) for found in chain for problem in found.tolerated][:_MOST_WARNINGS]
    if not any("rules" in found.top for found in chain):
        raise ConfigError(_no_rules(chain[0].top))
    return tuple(
        mirror.model_copy(update=shared | {"warnings": (*warnings, *mirror.warnings)})
        for mirror in first_with("rules").mirrors
    )


def _chain(first: _File, fork: Fork, default_path: str) -> list[_File]:
    """The file and those that it extends, nearest first."""
    chain = [first]
    while target := _EXTENDS.fullmatch((child := chain[-1]).header.extends or ""):
        if len(chain) > _LONGEST_CHAIN:
            raise _bad_extends(child, f"goes in a circle, or through {_LONGEST_CHAIN} files")
        repository = sibling(fork.name, target["owner"], target["name"])
        path = target["path"] or default_path
        if not fork.fetch or not repository:
            raise _bad_extends(child, "cannot be followed here; copy its rules into this file")
        if (content := fork.fetch(repository, path)) is None:
            error = _bad_extends(
                child, f"names {path} in {repository}, which is missing or private"
            )
            if fork.strict or not any("rules" in found.top for found in chain):
                raise error
            child.tolerated.extend(error.problems)
            break
        chain.append(_read(content, f"{repository}/{path}", fork, extended=True))
    return chain


def _bad_extends(child: _File, reason: str) -> ConfigError:
    return ConfigError(Problem(child.top.place_of("_extends"), f"`_extends` {reason}"))


def _no_rules(top: YamlMapping) -> Problem:
    return Problem(top.place, "missing key `rules`; list each `base` and its `upstream` under it")


def _read(content: bytes, file: str, fork: Fork, *, extended: bool = False) -> _File:
    def interpret(top: YamlMapping, problems: list[Problem]) -> _File:
        tolerated: list[Problem] = []
        top = without_unknown_keys(
            _Header, without_anchor_holders(top, keys_of(_Header)), tolerated
        )
        problems += variables_in(top.without("rules"))
        if not extended and "rules" not in top and "_extends" not in top:
            problems.append(_no_rules(top))
        header = validate(_Header, top.without("rules"), problems) or _Header()
        found = _File(top, header, _rules(top, fork, problems, tolerated), tolerated)
        if problems or fork.strict:
            problems += tolerated
        return found

    keys = keys_of(_Header) + keys_of(_Rule)
    return read_settings(content, file, interpret, keys=keys, most_values=MOST_VALUES)


def _rules(
    top: YamlMapping, fork: Fork, problems: list[Problem], tolerated: list[Problem]
) -> tuple[Mirror, ...]:
    placed: list[mirrors.PlacedMirror] = []
    held: list[Mirror] = []
    for number, written in enumerate(sections(top, "rules", problems), 1):
        section, found = without_unknown_keys(_Rule, written, tolerated), list[Problem]()
        problems += variables_in(section)
        if rule := validate(_Rule, section, found):
            if mirror := _mirror(rule, fork):
                placed.append((mirror, section.place))
            else:
                reason = f"this rule is skipped, since it syncs {rule.base} from itself"
                fork.on_skipped_rule(Problem(section.place, reason))
        elif _only_its_branches_are_wrong(section):
            tolerated += found
            keys = {"name": f"{without_credentials(fork.name)}:rule {number}"}
            keys["obstacle"] = f"{found[0]}."
            held.append(fork.mirror(Mirror(origin="pull.yml")).model_copy(update=keys))
        else:
            problems += found
    if held and not placed:
        problems += tolerated
    return (*_one_rule_a_branch(placed, problems, tolerated), *held)


def _only_its_branches_are_wrong(section: YamlMapping) -> bool:
    """Whether the rule is valid except for `base` and `upstream`.

    pull[bot] takes any text for them, and goes on to the next rule when it finds no branch.
    """
    valid = {"base": "main", "upstream": "main"}
    mended = section.without()
    mended.update(valid)
    are_text = all(section.get(key) and isinstance(section[key], str) for key in valid)
    return are_text and validate(_Rule, mended, []) is not None


def _one_rule_a_branch(
    placed: list[mirrors.PlacedMirror], problems: list[Problem], tolerated: list[Problem]
) -> tuple[Mirror, ...]:
    """Keep each branch's first rule, as it has one proposal. Hold any from another source."""
    first: dict[str | None, mirrors.PlacedMirror] = {}
    held: dict[str, Mirror] = {}
    for mirror, place in placed:
        earlier, earlier_place = first.setdefault(mirror.branch, (mirror, place))
        if earlier is mirror:
            continue
        tolerated.append(mirrors.same_branch(place, earlier_place))
        if _source(mirror) == _source(earlier):
            continue
        obstacle = {"obstacle": f"{tolerated[-1]}."}
        name = f"{mirrors.default_name(mirror, with_branch=True)} from {_source(mirror)}"
        held.setdefault(name, mirror.model_copy(update={"name": name, **obstacle}))
        if earlier.method is Method.HARDRESET:
            # By itself it would take off the branch whatever the other rule has brought.
            first[mirror.branch] = earlier.model_copy(update=obstacle), earlier_place
    return (*mirrors.check_and_name(list(first.values()), problems), *held.values())


def _source(mirror: Mirror) -> str:
    return f"{without_credentials(mirror.upstream or 'upstream')}:{mirror.upstream_branch}"


def _mirror(rule: _Rule, fork: Fork) -> Mirror | None:
    """Turn a rule into a mirror.

    None for a rule that names its own branch, as upstream's copy of the file does.
    """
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
    """Find the repository that a rule's `upstream` means.

    An owner has one repository in a fork network, which is why pull.yml needs no name.
    """
    if name:
        named = sibling(fork.name, owner, name)
        return fork.name if named and identity(named) == identity(fork.name) else named
    if not owner or owner.casefold() == owner_of(fork.name):
        return fork.name
    if fork.parent and owner_of(fork.parent) in (owner.casefold(), None):
        return fork.parent
    return sibling(fork.parent or fork.name, owner, None) or fork.defaults.upstream
