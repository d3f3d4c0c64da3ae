"""Runs a command that a sync waits for, without holding the cache, and keeps its verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mirrorbot.commands.model import Request
from mirrorbot.commands.running import run_command
from mirrorbot.commands.sandbox import Confinement
from mirrorbot.git.repository import Repository
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.verify.records import keep_verdict
from mirrorbot.sync.verify.verdicts import command_of, kept_verdict, key_of


class _NothingToRun(Exception):
    pass


def make_verdict(
    mirror: Mirror,
    context: SyncContext,
    request: Request,
    should_stop: Callable[[], bool] = lambda: False,
) -> str | None:
    """Run the command if that is still needed and possible here. Returns a warning, if any.

    Either way the mirror should be synced next, which asks again for whatever it lacks.
    """
    if not (command := command_of(mirror, request)):
        return None

    @contextmanager
    def cache() -> Iterator[Repository]:
        with connect(mirror, context) as connection:
            # Another worker may have the only cache in which the tree was built.
            is_here = connection.cache.attempt("cat-file", "-e", request.tree).status == 0
            if not is_here or kept_verdict(connection, request):
                raise _NothingToRun
            yield connection.cache

    confinement = Confinement.of(mirror, context.config, context.home)
    try:
        report = run_command(command, request, confinement, context.home, cache(), should_stop)
    except _NothingToRun:
        return None
    with connect(mirror, context) as connection:
        key = key_of(connection, request)
        context.commands.made.add(key)
        return keep_verdict(connection, key, report.verdict(connection.cache))
