"""What a change's own words say about it."""

import re

from mirrorbot.changelog.model import Change


def read_signals(change: Change) -> dict[str, str]:
    text = change.title.lower()
    found = {}
    if change.marked_breaking or re.search("breaking change|remove deprecated", text):
        found["breaking"] = ""
    elif text.startswith("deprecate"):
        found["deprecation"] = ""
    if "cve-" in text:
        found["security"] = ""
    return found
