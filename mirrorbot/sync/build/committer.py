"""Chooses who commits for a mirror."""

from mirrorbot.git.committing import Committer
from mirrorbot.sync.connection import Connection


def committer_for(connection: Connection) -> Committer:
    return Committer(connection.cache)
