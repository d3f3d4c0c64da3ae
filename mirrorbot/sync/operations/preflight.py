"""Tries a mirror's credentials, permissions and refs, and writes nothing."""

from mirrorbot.errors import MirrorbotError
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.build.committer import committer_for
from mirrorbot.sync.connection import Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.observe.target import fetch_upstream_tip, resolve_target
from mirrorbot.sync.outcomes import plan_for_error
from mirrorbot.sync.selection import branch_pairs
from mirrorbot.sync.stored.markers import proposal_branch


def check_online(mirror: Mirror, context: SyncContext) -> list[str]:
    """The problems found."""
    try:
        mirror.require_variables()
        if mirror.is_pattern:
            return ["A pattern needs the `app` settings."]
        with connect(mirror, context) as connection:
            if mirror.fork and mirror.signing_key:
                committer_for(connection).commit(connection.cache.empty_tree(), [], "Trial\n")
            for branch, source in branch_pairs(connection).items():
                connection.upstream.require_branch(source)
                if mirror.to:
                    resolve_target(connection, fetch_upstream_tip(connection, source))
                if mirror.fork:
                    _check_fork(connection, branch)
    except (MirrorbotError, OSError) as error:
        return [plan_for_error(error).reason]
    return []


def _check_fork(connection: Connection, branch: str) -> None:
    fork, mirror = connection.fork, connection.mirror
    if fork.branches and not mirror.branches:
        fork.require_branch(branch)
    if forge := fork.endpoint.forge:
        if forge.describe().archived:
            raise MirrorbotError(f"{fork.endpoint.name} is archived; unarchive it.")
        if mirror.pull_request:
            forge.pull_requests(proposal_branch(branch), branch)
    # Even a dry run has to be let in as a writer.
    fork.transport.run(
        "push", "--dry-run", "--atomic", fork.transport.role, ":refs/mirrorbot/preflight/none"
    )
