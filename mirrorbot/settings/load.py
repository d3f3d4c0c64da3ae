"""The operator's own mirrorbot.yml."""

import os
from pathlib import Path
from typing import Any, TypeVar

from mirrorbot.errors import UsageError
from mirrorbot.settings import digests, mirrors
from mirrorbot.settings.document import YamlMapping, without_anchor_holders
from mirrorbot.settings.files import find_config, is_fork_config, read_bytes
from mirrorbot.settings.model import App, Config, ConfigEntry, Digest, Host, Mirror, Settings
from mirrorbot.settings.problems import ConfigError, Problem
from mirrorbot.settings.reading import read_settings
from mirrorbot.settings.repositories import absolute, relative_to
from mirrorbot.settings.validation import all_keys, keys_of, section_at, sections, validate
from mirrorbot.settings.variables import Variables

__all__ = ["find_config", "load_config", "load_with_warnings", "make_mirror"]

_MOST_VALUES = 200_000

_Entry = TypeVar("_Entry", bound=ConfigEntry)


def load_config(path: Path | str) -> Config:
    """The settings, with `defaults` applied to each mirror. Raises UsageError."""
    return load_with_warnings(Path(path))[0]


def load_with_warnings(path: Path) -> tuple[Config, list[Problem]]:
    if is_fork_config(path):
        raise UsageError(
            f"{path} is a fork's own config, which works only as `mirrorbot sync --config {path} "
            "FORK`. Keep the config that lists forks, digests and secrets under another path."
        )

    def interpret(top: YamlMapping, problems: list[Problem]) -> tuple[Config, list[Problem]]:
        reader = _Reader(path.absolute().parent, problems)
        config = reader.config(top).model_copy(update={"file": path.absolute()})
        return config, sorted(reader.warnings)

    return read_settings(
        read_bytes(path), str(path), interpret, keys=all_keys(Config), most_values=_MOST_VALUES
    )


def make_mirror(config: Config, **keys: Any) -> Mirror:
    """A mirror from the command line, over the config's defaults. None means "not given"."""
    section, problems = YamlMapping(), list[Problem]()
    section.update({key: value for key, value in keys.items() if value not in (None, ())})
    if given := validate(Mirror, section, problems):
        mirror = mirrors.over(mirrors.starting_point(config.changelog, config.defaults), given)
        if checked := mirrors.check_and_name([(mirror, None)], problems):
            mirror = checked[0]
    if problems:
        raise ConfigError(*problems)
    return mirror


class _Reader:
    """Reads each part by itself, so that one problem hides no other."""

    def __init__(self, folder: Path, problems: list[Problem]) -> None:
        self._folder = folder
        self._problems = problems
        self._variables = Variables(os.environ, problems)
        self.warnings = self._variables.warnings

    def config(self, top: YamlMapping) -> Config:
        if not top:
            self._note(top, "the file is empty; list your forks under `mirrors:`")
        top = without_anchor_holders(top, keys_of(Config))
        rest = self._variables.expand(top.without("mirrors", "defaults", "digests", "hosts", "app"))
        config = validate(Config, rest, self._problems) or Config()
        defaults = mirrors.starting_point(config.changelog, self._defaults(top))
        listed, app = self._mirrors(top, defaults), self._app(top)
        # Patterns and the App find their forks at run time.
        known = None if app or any(mirror.is_pattern for mirror in listed) else listed
        return config.model_copy(
            update={
                "defaults": mirrors.with_paths_from(self._folder, defaults),
                "mirrors": listed,
                "digests": self._digests(top, known),
                "hosts": self._hosts(top),
                "app": app,
                "state_repository": config.state_repository
                and relative_to(self._folder, config.state_repository),
                **self._input(config, "templates", top),
            }
        )

    def _defaults(self, top: YamlMapping) -> Mirror:
        section = section_at(top, "defaults", self._problems)
        for key in section.keys() & {"name", "fork"}:
            self._note(section, f"`{key}` cannot have a default; move it to a mirror", key)
        return self._entry(Mirror, section.without("name", "fork")) or Mirror()

    def _mirrors(self, top: YamlMapping, defaults: Mirror) -> tuple[Mirror, ...]:
        placed = []
        for section in sections(top, "mirrors", self._problems, bare="fork"):
            if mirror := self._entry(Mirror, section):
                if mirror.exclude and not mirror.is_pattern and not mirror.unset_variables:
                    self._note(section, "`exclude` needs a pattern as `fork`: acme/*", "exclude")
                placed.append((mirrors.over(defaults, mirror), section.place))
        return mirrors.check_and_name(placed, self._problems, self._folder)

    def _digests(self, top: YamlMapping, known: tuple[Mirror, ...] | None) -> tuple[Digest, ...]:
        named: dict[str, Digest] = {}
        for section in sections(top, "digests", self._problems):
            if not (digest := self._entry(Digest, section)):
                continue
            if found := list(digests.contradictions(digest)):
                self._problems += [Problem(section.place, message) for message in found]
                continue
            name = digest.name or digests.default_name(digest, section)
            if name in named:
                clash = "name" if digest.name else "destination"
                self._note(
                    section, f"an earlier digest has this {clash}; give this one a new `name`"
                )
            if known and not all(any(m.is_called(g) for m in known) for g in digest.mirrors):
                self._warn(
                    section, "an item of `mirrors` matches no mirror in this file", "mirrors"
                )
            update = self._input(digest, "template", section) | digests.paths_from(
                self._folder, digest
            )
            named[name] = digest.model_copy(update=update | {"name": name})
        return tuple(named.values())

    def _hosts(self, top: YamlMapping) -> tuple[Host, ...]:
        hosts: dict[str, Host] = {}
        for section in sections(top, "hosts", self._problems):
            if host := validate(Host, self._variables.expand(section), self._problems):
                if host.url.casefold() in hosts:
                    self._note(section, "an earlier host has this `url`; keep one")
                hosts[host.url.casefold()] = host
        return tuple(hosts.values())

    def _app(self, top: YamlMapping) -> App | None:
        section = section_at(top, "app", self._problems)
        if not section or not (app := self._entry(App, section)):
            return None
        if (app.private_key is None) == (app.private_key_file is None):
            self._note(top, "`app` needs one of `private_key_file` and `private_key`", "app")
        return app.model_copy(update=self._input(app, "private_key_file", section))

    def _entry(self, model: type[_Entry], section: YamlMapping) -> _Entry | None:
        expanded, unset = self._variables.expand_entry(section)
        entry = validate(model, expanded, self._problems)
        return entry.model_copy(update={"unset_variables": unset}) if entry and unset else entry

    def _input(self, settings: Settings, key: str, section: YamlMapping) -> dict[str, Any]:
        """The update that makes a path to be read absolute."""
        if not (written := getattr(settings, key)):
            return {}
        path = absolute(self._folder, written)
        if not os.path.exists(path):
            self._warn(section, f"`{key}` does not exist; paths start at the config's folder", key)
        return {key: path}

    def _warn(self, section: YamlMapping, message: str, key: str) -> None:
        self.warnings.append(Problem(section.place_of(key), message))

    def _note(self, section: YamlMapping, message: str, key: str = "") -> None:
        self._problems.append(Problem(section.place_of(key), message))
