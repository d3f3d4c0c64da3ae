"""`${NAME}` and `${NAME:-fallback}` in the operator's own file."""

import re
from collections.abc import Mapping
from typing import Any

from mirrorbot.redaction import remember_secret
from mirrorbot.settings.document import Items, YamlMapping
from mirrorbot.settings.model import SECRET_KEYS
from mirrorbot.settings.problems import Position, Problem
from mirrorbot.settings.secrets import UnsetSecret

VARIABLE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<fallback>[^{}]*))?\})?")
_BARE_VARIABLE = re.compile(r"\$[A-Z_][A-Z0-9_]*")
_COMMAND_KEYS = ("verify", "run")
_SET_FOR_COMMANDS = (
    *("HOME", "PATH", "PWD", "TMPDIR"),
    *("MIRRORBOT_BASE", "MIRRORBOT_FORK", "MIRRORBOT_UPSTREAM"),
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY$", re.IGNORECASE)
_TOKEN_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|(\b|_)PAT(\b|_)", re.IGNORECASE)
# A web address's user and password are known by their place; a token anywhere else is not.
_PAST_THE_LOGIN = re.compile(r"https?://.*[/?]|(?!https?:)[\w+]+://")
# These say which entry it is, so they keep their text when a variable is missing.
_IDENTIFYING_KEYS = (
    *("name", "fork", "upstream", "branch", "upstream_branch", "branches"),
    *("markdown", "markdown_folder", "slack_channel", "private_key_file"),
)


class Variables:
    """Expands variables, and puts off the failure for an unset one until it is needed."""

    def __init__(self, environment: Mapping[str, str], problems: list[Problem]) -> None:
        self._environment = environment
        self._problems = problems
        self.warnings: list[Problem] = []

    def expand(self, section: YamlMapping) -> YamlMapping:
        """Expand the settings that every command needs, where only a secret may be missing."""
        missing: list[tuple[str, Position | None]] = []
        expanded = self._section(section, missing)
        for name, place in missing:
            advice = f"set it, or give a fallback as in ${{{name}:-value}}"
            self._problems.append(Problem(place, f"{name} is not set; {advice}"))
        return expanded

    def expand_entry(self, section: YamlMapping) -> tuple[YamlMapping, tuple[str, ...]]:
        """Expand one mirror, digest or App. Also returns the unset variables that it needs."""
        missing: list[tuple[str, Position | None]] = []
        expanded = self._section(section, missing)
        for name, place in missing:
            self._warn(name, place)
        return expanded, tuple(dict.fromkeys(name for name, _ in missing))

    def _section(
        self, section: YamlMapping, missing: list[tuple[str, Position | None]]
    ) -> YamlMapping:
        expanded = YamlMapping(section.place)
        for key, written in section.items():
            place, before = section.place_of(key), len(missing)
            value: Any
            if key in SECRET_KEYS and isinstance(written, str):
                value = self._secret(written, place)
            elif key in _COMMAND_KEYS and isinstance(written, str):
                value = self._command(written, place, missing)
            elif key == "env" and isinstance(written, YamlMapping):
                value = self._command_environment(written, missing)
            else:
                value = self._value(written, place, missing)
            if len(missing) == before or key in _IDENTIFYING_KEYS or isinstance(value, YamlMapping):
                expanded.put(key, value, place)
            elif key == "id":
                expanded.put(key, 0, place)
        return expanded

    def _value(
        self, value: Any, place: Position | None, missing: list[tuple[str, Position | None]]
    ) -> Any:
        if isinstance(value, YamlMapping):
            return self._section(value, missing)
        if isinstance(value, Items):
            items = Items()
            for item, item_place in zip(value, value.places, strict=True):
                items.add(self._value(item, item_place, missing), item_place)
            return items
        if isinstance(value, str):
            value, names = self._text(value, place)
            missing += [(name, place) for name in names]
        return value

    def _secret(self, written: str, place: Position | None) -> str | UnsetSecret:
        if _BARE_VARIABLE.fullmatch(written):
            self._problems.append(Problem(place, "write a variable with braces, as ${NAME}"))
        value, names = self._text(written, place)
        for name in names:
            self._warn(name, place)
        if names:
            return UnsetSecret(names)
        remember_secret(value.strip())
        return value

    def _command(
        self, written: str, place: Position | None, missing: list[tuple[str, Position | None]]
    ) -> str:
        """Expand our variables in a shell command, and leave the shell's own to it."""

        def escape(match: re.Match[str]) -> str:
            is_the_shells = match[0] == "${" or match["name"] in _SET_FOR_COMMANDS
            return f"${match[0]}" if is_the_shells else match[0]

        written = VARIABLE.sub(escape, written)
        self._mask_values(written)
        value, names = self._text(written, place)
        missing += [(name, place) for name in names]
        for name in names:
            advice = f"if {name} is the shell's own variable, write ${name} or $${{{name}}}"
            self.warnings.append(Problem(place, advice))
        return value

    def _command_environment(
        self, written: YamlMapping, missing: list[tuple[str, Position | None]]
    ) -> YamlMapping:
        expanded = YamlMapping(written.place)
        for name, text in written.items():
            value = self._value(text, written.place_of(name), missing)
            if isinstance(text, str):
                self._mask_values(text)
                if _SECRET_NAME.search(name) and not value.startswith("/"):
                    remember_secret(value.strip())
            expanded.put(name, value, written.place_of(name))
        return expanded

    def _mask_values(self, written: str) -> None:
        """Mask, in all output, the values of the variables that this text uses.

        A command may print whatever it is given, and anything but a path may be a secret.
        """
        for match in VARIABLE.finditer(written):
            value = self._environment.get(match["name"] or "", "").strip()
            if not value.startswith("/"):
                remember_secret(value)

    def _text(self, written: str, place: Position | None) -> tuple[str, list[str]]:
        unset = []

        def replace(match: re.Match[str]) -> str:
            name, fallback = match["name"], match["fallback"]
            if match[0] == "$${":
                return "${"
            if not name:
                self._problems.append(
                    Problem(place, "write a variable as ${NAME}, or $${ for the text itself")
                )
            # CI systems pass a secret that nobody defined as an empty variable.
            elif self._environment.get(name, "").strip():
                if _TOKEN_NAME.search(name) and _PAST_THE_LOGIN.match(written[: match.start()]):
                    remember_secret(self._environment[name].strip())
                return self._environment[name]
            elif fallback is not None:
                return fallback
            else:
                unset.append(name)
            return match[0]

        return VARIABLE.sub(replace, written), unset

    def _warn(self, name: str, place: Position | None) -> None:
        self.warnings.append(Problem(place, f"{name} is not set, so what needs it will fail"))
