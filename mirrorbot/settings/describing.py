"""Says in a few lines how a mirror's settings were understood, for `mirrorbot check`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from mirrorbot.redaction import redact
from mirrorbot.settings.model import Mirror, Settings
from mirrorbot.wording import span

# Those that decide what lands and what runs, beyond the branches and the method.
_KEYS = (
    *("to", "tags", "keep", "releases", "prune", "proposal", "committer", "signoff", "signing_key"),
    *("resolutions", "resolvers", "verify", "sandbox", "bisect", "wait_limit", "owners"),
)


def described_settings(mirror: Mirror) -> Iterator[str]:
    """A line for each such setting that is not at its default, and for each rule of a list."""
    for key, value in _changed(mirror).items():
        if key in _KEYS and _text(value):
            for item in value if key in ("resolvers", "owners") else [value]:
                yield redact(f"{key}: {_text(item)}")


def _changed(settings: Settings) -> dict[str, Any]:
    fields = type(settings).model_fields
    return {
        key: value
        for key, value in settings
        if value != fields[key].get_default(call_default_factory=True)
    }


def _text(value: Any) -> str:
    match value:
        case Settings():
            return "; ".join(f"{key} {_text(inner)}" for key, inner in _changed(value).items())
        case tuple() | dict():  # Of `env`, only the names.
            return ", ".join(map(_text, value))
        case bool():
            return "yes" if value else "no"
        case timedelta():
            return span(value.total_seconds())
    return " ⏎ ".join(str(value).splitlines())
