"""Looks up what a command said of a tree, and notes the commands that have yet to run."""

import json
from dataclasses import asdict
from hashlib import sha256

from mirrorbot.commands.model import Request, Verdict
from mirrorbot.commands.sandbox import Confinement
from mirrorbot.settings.model import Mirror, Sandbox
from mirrorbot.settings.repositories import identity
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.verify.records import read_verdicts

__all__ = ["CONFIRMATION", "Verdict", "verdict_for", "wants_commands"]

CONFIRMATION = "confirmation"
"""The attempt with which a bisection tries a failure a second time."""


def verdict_for(
    connection: Connection, branch: str, commit: str, *, attempt: str = ""
) -> Verdict | None:
    """What the mirror's `verify` said of this commit's tree, as `answer` gives it."""
    tree = connection.cache.commit(commit).tree
    verdict = answer(connection, Request(branch, tree, attempt=attempt))
    if verdict and not verdict.passed:
        # A failure that did not repeat would otherwise start the same search at every sync.
        second = kept_verdict(connection, Request(branch, tree, attempt=CONFIRMATION))
        return second if second and second.passed else verdict
    return verdict


def answer(connection: Connection, request: Request) -> Verdict | None:
    """The kept verdict, or None after noting that the command is wanted. It runs no command.

    Raises NeedsPerson if the command is wanted and the sandbox does not work.
    """
    mirror, context = connection.mirror, connection.context
    if verdict := kept_verdict(connection, request):
        return verdict
    Confinement.of(mirror, context.config, context.home).require_working()
    context.commands.want(mirror.name, request)
    return None


def kept_verdict(connection: Connection, request: Request) -> Verdict | None:
    key, context = key_of(connection, request), connection.context
    is_believed = key in context.commands.made or not context.consent.redo
    return read_verdicts(connection).get(key) if is_believed else None


def wants_commands(connection: Connection, branch: str) -> bool:
    """Whether this run has noted a command for the branch, be it `verify` or a resolver's."""
    wanted = connection.context.commands.wanted.get(connection.mirror.name, ())
    return any(request.branch == branch for request in wanted)


def command_of(mirror: Mirror, request: Request) -> str | None:
    """The command that a request is for, or None if the config no longer has it."""
    if request.resolver is None:
        return mirror.verify
    return dict(enumerate(rule.run for rule in mirror.resolvers)).get(request.resolver)


def key_of(connection: Connection, request: Request) -> str:
    """A digest of all that a verdict depends on. It names the fork, so no copy can use it."""
    mirror = connection.mirror
    sandbox = mirror.sandbox
    inputs = [
        identity(connection.fork.endpoint.remote.url),
        command_of(mirror, request),
        sandbox.model_dump(mode="json") if isinstance(sandbox, Sandbox) else sandbox,
        request.tree,
        [asdict(file) for file in request.files],
        request.attempt,
    ]
    return sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
