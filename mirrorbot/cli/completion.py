"""What the shell offers for a fork, a repository or a digest."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click
from click.shell_completion import CompletionItem

from mirrorbot.errors import MirrorbotError
from mirrorbot.home import Home
from mirrorbot.settings.files import find_config

if TYPE_CHECKING:
    from mirrorbot.settings.model import Config


def folders(
    _context: click.Context, _parameter: click.Parameter, typed: str
) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def forks(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """Complete a fork's name from those that `status` lists, or else from folders."""
    from mirrorbot.delivery.branches import known_mirrors
    from mirrorbot.store import Store

    config, states = _config(context), []
    # A key press must not wait for a server.
    if config.database_url is None:
        with (
            suppress(MirrorbotError),
            Store.open(config, Home.from_environment(), create=False) as store,
        ):
            states = store.mirrors.states()
    names = [each.name for each in known_mirrors(config, states) if each.name.startswith(typed)]
    return list(map(CompletionItem, names)) or folders(context, parameter, typed)


def digests(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return [digest.name for digest in _config(context).digests if digest.name.startswith(typed)]


def _config(context: click.Context) -> "Config":
    from mirrorbot.settings.load import load_config
    from mirrorbot.settings.model import Config

    # The command itself will say what is wrong.
    with suppress(MirrorbotError):
        if found := find_config(context.params.get("config_path")):
            return load_config(found)
    return Config()
