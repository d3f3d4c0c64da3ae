"""What every format does with its mirrors: apply defaults, check them and name them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mirrorbot.settings.model import ChangelogSettings, Mirror, Sandbox, Settings
from mirrorbot.settings.problems import Position, Problem
from mirrorbot.settings.repositories import absolute, identity, relative_to, without_credentials

PlacedMirror = tuple[Mirror, Position | None]


def over(defaults: Mirror, mirror: Mirror) -> Mirror:
    """`mirror`, with what it does not say taken from `defaults`."""
    said = _said(mirror)
    # One branch and a set of branches are two answers to one question.
    if mirror.branches:
        said = {"branch": None, "upstream_branch": None} | said
    if mirror.branch or mirror.upstream_branch:
        said = {"branches": ()} | said
    said["changelog"] = _changelog_over(defaults.changelog, mirror.changelog)
    said["unset_variables"] = defaults.unset_variables + mirror.unset_variables
    return defaults.model_copy(update=said)


def starting_point(changelog: ChangelogSettings, defaults: Mirror) -> Mirror:
    return over(Mirror(changelog=changelog), defaults)


def _changelog_over(base: ChangelogSettings, own: ChangelogSettings) -> ChangelogSettings:
    if not own.model_fields_set:
        return base
    return base.model_copy(update=_said(own) | {"areas": base.areas | own.areas})


def _said(settings: Settings) -> dict[str, Any]:
    return {key: getattr(settings, key) for key in settings.model_fields_set}


def contradictions(mirror: Mirror) -> Iterator[str]:
    if not mirror.fork and not mirror.upstream:
        yield "missing key `fork`; a mirror needs one, or only an `upstream` to watch"
    if mirror.branches and (mirror.branch or mirror.upstream_branch):
        yield "`branches` replaces `branch` and `upstream_branch`; list that branch in it too"
    if syncs_itself(mirror):
        yield "this syncs a branch from itself; name another `upstream` or `upstream_branch`"


def syncs_itself(mirror: Mirror) -> bool:
    return bool(
        mirror.fork
        and mirror.upstream
        and identity(mirror.fork) == identity(mirror.upstream)
        and mirror.branch == mirror.upstream_branch
        and not any(":" in mapping for mapping in mirror.branches)
    )


def with_paths_from(folder: Path | None, mirror: Mirror) -> Mirror:
    if folder is None:
        return mirror
    written = {"fork": mirror.fork, "upstream": mirror.upstream}
    update: dict[str, Any] = {
        key: relative_to(folder, text) for key, text in written.items() if text
    }
    if (key := mirror.signing_key) and _names_a_file(folder, key):
        update["signing_key"] = str(absolute(folder, key))
    if isinstance(sandbox := mirror.sandbox, Sandbox) and (sandbox.readable or sandbox.writable):
        folders = {
            key: tuple(absolute(folder, path) for path in getattr(sandbox, key))
            for key in ("readable", "writable")
        }
        update["sandbox"] = sandbox.model_copy(update=folders)
    return mirror.model_copy(update=update)


def _names_a_file(folder: Path, signing_key: str) -> bool:
    """Tell a key file from a GPG key's name, and from an SSH public key that is written out."""
    is_a_path = "/" in signing_key and " AAAA" not in signing_key
    return is_a_path or os.path.isfile(folder / signing_key)


def check_and_name(
    placed: Sequence[PlacedMirror], problems: list[Problem], folder: Path | None = None
) -> tuple[Mirror, ...]:
    """Check one file's mirrors against each other, and name those that have no name."""
    located = [with_paths_from(folder, mirror) for mirror, _ in placed]
    rules_for = Counter(map(_subject, located))
    branches: dict[tuple[str, str], Position | None] = {}
    names: dict[str, Position | None] = {}
    checked = []
    for mirror, (written, place) in zip(located, placed, strict=True):
        subject = _subject(mirror)
        name = mirror.name or default_name(written, with_branch=rules_for[subject] > 1)
        keys = [(subject, branch) for branch in _branches(mirror)]
        if found := list(contradictions(mirror)):
            problems += [Problem(place, message) for message in found]
        elif mirror.fork and (taken := [branches[key] for key in keys if key in branches]):
            problems.append(same_branch(place, taken[0]))
        elif name in names:
            advice = "give this one its own `name`"
            problems.append(Problem(place, f"{_other(names[name])} has the same name; {advice}"))
        branches.update(dict.fromkeys(keys, place))
        names[name] = place
        checked.append(mirror.model_copy(update={"name": name}))
    return tuple(checked)


def same_branch(place: Position | None, earlier: Position | None) -> Problem:
    advice = "keep one, or give this one another branch"
    return Problem(place, f"{_other(earlier)} syncs the same branch; {advice}")


def default_name(mirror: Mirror, *, with_branch: bool = False) -> str:
    repository = without_credentials(mirror.fork or mirror.upstream or "")
    branches = ",".join(sorted(_branches(mirror))) if with_branch else ""
    return f"{repository}:{branches}" if branches else repository


def _subject(mirror: Mirror) -> str:
    return identity(mirror.fork or mirror.upstream or "")


def _branches(mirror: Mirror) -> list[str]:
    """The branches that it writes or watches, where the default branch is the empty text."""
    one = mirror.branch if mirror.fork else mirror.upstream_branch or mirror.branch
    made = [mapping.rpartition(":")[2] for mapping in mirror.branches if mapping[0] != "!"]
    return made or [one or ""]


def _other(place: Position | None) -> str:
    return f"the rule on line {place.line}" if place else "another rule"
