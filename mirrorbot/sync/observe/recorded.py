"""What earlier runs recorded, for the little that neither git nor the forge remembers."""

from typing import TYPE_CHECKING

from mirrorbot.errors import MirrorbotError
from mirrorbot.sync.connection import Connection

if TYPE_CHECKING:
    from mirrorbot.store.records import BranchState


def recorded_states(connection: Connection) -> list["BranchState"]:
    from mirrorbot.store import Store

    context = connection.context
    try:
        with Store.open(context.config, context.home, create=False) as store:
            return store.mirrors.states([connection.mirror.name])
    except MirrorbotError:
        return []  # Recording the run meets the same trouble, and reports it.
