"""How a change's status shows in its title."""

import re

from mirrorbot.changelog.model import Change

_SAYS_ROLLBACK = r"(?i)\W*(?:automated (?:\w+ )?)?(?:revert|roll(?:ing|ed)?[ -]?back|undo)"


def status_prefix(change: Change) -> str:
    """The words before the title of work that was undone, so that it never reads as shipped."""
    if change.status == "rolled-back":
        if change.undoes_fork_content:
            return "Rolled back after the fork took it: "
        return "Rolled back, not shipped: "
    if change.status != "rollback" or change.undoes is not None:
        return ""
    if change.titled_by_rollback:
        return "" if re.match(_SAYS_ROLLBACK, change.title) else "Rollback: "
    return "Rollback of: "
