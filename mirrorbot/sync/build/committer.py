"""Chooses who commits for a mirror."""

from mirrorbot.git.committing import Committer
from mirrorbot.sync.connection import Connection


def committer_for(connection: Connection) -> Committer:
    mirror = connection.mirror
    identity = mirror.committer or Committer.identity
    return Committer(connection.cache, identity, mirror.signoff, mirror.signing_key)
