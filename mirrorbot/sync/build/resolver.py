"""Chooses how a mirror's conflicts are resolved."""

from mirrorbot.merging.merger import Resolver
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch


def resolver_for(connection: Connection, fork_branch: ForkBranch, target: str) -> Resolver | None:
    return None
