"""How a change's status shows in its title."""

import re

from mirrorbot.changelog.model import Change

_SAYS_ROLLBACK = r"(?i)\W*(?:automated (?:\w+ )?)?(?:revert|roll(?:ing|ed)?[ -]?back|undo)"


def status_prefix(change: Change) -> str:
    """Goes before the title of work that was undone, so that it never reads as shipped."""
    if change.status == "rolled-back":
        return "Rolled back, not shipped: "
    if change.status == "rollback" and not re.match(_SAYS_ROLLBACK, change.title):
        return "Rollback of: "
    return ""
