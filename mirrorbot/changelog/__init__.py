"""Reads a git range as changes, grouped by area and summed up. See docs/python-api.md."""

from mirrorbot.changelog.model import (
    Area,
    AreaOverride,
    Change,
    Changelog,
    ChangelogOptions,
    FoldedGroup,
    Highlight,
    Note,
)
from mirrorbot.changelog.reading import read_changelog

__all__ = [
    "Area",
    "AreaOverride",
    "Change",
    "Changelog",
    "ChangelogOptions",
    "FoldedGroup",
    "Highlight",
    "Note",
    "read_changelog",
]
