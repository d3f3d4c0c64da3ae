"""The verdicts that a fork keeps, so that a fresh disk or another worker runs no command again.

This is a stored format. `refs/mirrorbot/verdicts` is a commit with no parent. Its `verdicts.json`
has the latest verdicts, oldest first, each with `passed`, the masked `output` and the `blobs` that
a resolver wrote, which lie beside it under their ids. Each key is a SHA-256 of the fork's address,
the command, its sandbox, the tree, the conflicted versions and the attempt.
"""

import json
from dataclasses import asdict

from mirrorbot.commands.model import Verdict
from mirrorbot.decoding import from_json
from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.sync.connection import Connection

VERDICTS = "refs/mirrorbot/verdicts"
MOST_VERDICTS = 200
_INDEX = "verdicts.json"
_TRIES_IN_A_RACE = 3


def read_verdicts(connection: Connection) -> dict[str, Verdict]:
    """Read the verdicts that the fork keeps, by key and oldest first."""
    cache, fork = connection.cache, connection.fork
    verdicts = {}
    if VERDICTS in fork.listing.refs:
        commit = fork.fetch([VERDICTS])[VERDICTS]
        fork.transport.fetch_files([commit], [])
        verdicts = _read(cache, commit)
    for commit in cache.refs(_unpushed(connection)).values():
        verdicts |= _read(cache, commit)
    return verdicts


def keep_verdict(connection: Connection, key: str, verdict: Verdict) -> str | None:
    """Add it to the fork's, or if that fails to the cache's. Returns a warning in that case."""
    cache, fork, unpushed = connection.cache, connection.fork, _unpushed(connection)
    earlier = [_read(cache, commit) for commit in cache.refs(unpushed).values()]
    ours = (earlier[0] if earlier else {}) | {key: verdict}
    cache.set_refs({unpushed: _write(cache, ours)})
    tries = _TRIES_IN_A_RACE
    while True:
        try:
            theirs = {k: v for k, v in read_verdicts(connection).items() if k not in ours}
            lease = fork.listing.refs.get(VERDICTS, "")
            connection.note_fork_changed()
            fork.transport.push([RefUpdate(VERDICTS, _write(cache, theirs | ours), lease)])
        except MirrorbotError as error:
            if not (isinstance(error, RemoteMoved) and (tries := tries - 1)):
                return (
                    f"A verdict is kept only on this disk, since the fork did not take it: {error}"
                )
        else:
            cache.set_refs({unpushed: None})
            return None


def _unpushed(connection: Connection) -> str:
    return connection.fork.transport.cached_name("refs/unpushed-verdicts")


def _read(cache: Repository, commit: str) -> dict[str, Verdict]:
    try:
        return from_json(dict[str, Verdict], json.loads(cache.read(commit, _INDEX)))
    except ValueError:
        return {}  # Verdicts can be made again, and the next one replaces what is there.


def _write(cache: Repository, verdicts: dict[str, Verdict]) -> str:
    newest = dict(list(verdicts.items())[-MOST_VERDICTS:])
    index = json.dumps({key: asdict(verdict) for key, verdict in newest.items()}, indent=1)
    files = {blob: blob for verdict in newest.values() for blob in verdict.blobs if blob}
    files[_INDEX] = cache.write_object("blob", index.encode())
    entries = "".join(f"100644 blob {blob}\t{name}\n" for name, blob in files.items())
    tree = cache.text("mktree", stdin=entries.encode())
    return cache.write_commit(tree, [], "Verdicts of mirrorbot's commands\n")
