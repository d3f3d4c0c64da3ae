"""What a running process cannot take from a reloaded config."""

from mirrorbot.errors import UsageError
from mirrorbot.settings.model import Config

_READ_ONCE = ("database_url", "broker_url", "takeover_after")


def require_same_servers(new: Config, old: Config) -> None:
    for key in _READ_ONCE:
        if getattr(new, key) != getattr(old, key):
            raise UsageError(f"A change of `{key}` needs a restart.")
