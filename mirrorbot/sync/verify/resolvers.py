"""Adds a mirror's own `resolvers` to the built-in rules."""

from contextlib import nullcontext

from mirrorbot.commands.model import ConflictedFile, Request, Verdict
from mirrorbot.commands.sandbox import Confinement
from mirrorbot.merging.merge import Merge, Resolver
from mirrorbot.merging.user_rules import UserRules
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.verify.verdicts import answer, command_of


def with_user_rules(
    connection: Connection, branch: str, built_in: Resolver | None, *, at_once: bool = False
) -> Resolver | None:
    """Make a resolver that also applies the mirror's own rules.

    `built_in`, which must skip the paths that a rule matches, and then the mirror's rules.

    A command that has no verdict yet is noted as wanted. With `at_once`, for a person who is
    waiting, it runs instead, and nothing is written to the fork.
    """
    if not connection.mirror.resolvers:
        return built_in
    made: dict[Request, Verdict] = {}

    def ask(place: int, tree: str, files: tuple[ConflictedFile, ...]) -> Verdict | None:
        request = Request(branch, tree, place, files)
        verdict = made.get(request) or answer(connection, request)
        if verdict is None and at_once:
            verdict = made[request] = _run_now(connection, request)
        return verdict

    rules = UserRules(connection.cache, connection.mirror.resolvers, ask)

    def resolve(merged: Merge) -> Merge:
        return rules(built_in(merged) if built_in else merged)

    return resolve


def _run_now(connection: Connection, request: Request) -> Verdict:
    from mirrorbot.commands.running import run_command

    mirror, context, cache = connection.mirror, connection.context, connection.cache
    command = command_of(mirror, request)
    assert command
    confinement = Confinement.of(mirror, context.config, context.home)
    report = run_command(command, request, confinement, context.home, nullcontext(cache))
    return report.verdict(cache)
