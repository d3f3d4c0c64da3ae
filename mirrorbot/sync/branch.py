"""Syncs one branch. `_sync_once` shows the whole of it, top to bottom."""

from dataclasses import replace

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.results import SyncResult
from mirrorbot.sync.apply import Writer
from mirrorbot.sync.build.upload import upload_for
from mirrorbot.sync.describe.description import describe
from mirrorbot.sync.observe.observer import observe
from mirrorbot.sync.outcomes import combined, ended_by
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.progress.choice import Refusal, choose
from mirrorbot.sync.proposal import Ending, carry_out
from mirrorbot.sync.report import report

# Two is usual: one lands the standing proposal, and one proposes the rest. A search takes more.
_MOST_ROUNDS = 40


def sync_branch(writer: Writer, blank: SyncResult) -> SyncResult:
    """Sync until there is something to wait for, and tell all of it in one result."""
    result, ending = _sync_once(writer, blank, None)
    goes_on, refusal = ending.goes_on, ending.refusal
    for _ in range(_MOST_ROUNDS):
        if not goes_on or blank.dry_run:
            break
        writer.connection.note_fork_changed()
        try:
            later, ending = _sync_once(type(writer)(writer.connection), blank, refusal)
        except MirrorbotError as error:
            if isinstance(error, RemoteMoved) and not result.landed:
                raise
            # What has landed must be told, so this is not left to the caller.
            return combined(result, ended_by(error, blank))
        result = combined(result, later)
        goes_on = ending.goes_on and not (refusal and ending.refusal)
        refusal = ending.refusal
    return result


def _sync_once(
    writer: Writer, blank: SyncResult, refusal: Refusal | None
) -> tuple[SyncResult, Ending]:
    assert blank.branch
    assert blank.upstream_branch
    connection = writer.connection
    seen = observe(connection, blank.branch, blank.upstream_branch)
    choice = choose(connection, seen, refusal)  # Builds, and asks about the standing proposal.
    description = describe(connection, seen, choice.build, choice.state)
    upload = upload_for(connection, seen, choice.build)
    sync = Sync(seen, choice.build, choice.state, description, upload)
    ending = carry_out(writer, sync, choice)  # Plans and applies.
    result = report(writer, sync, ending, blank)
    return replace(result, warnings=(*choice.warnings, *result.warnings)), ending
