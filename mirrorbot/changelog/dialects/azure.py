"""The merges of Azure DevOps."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    merge_headings=(Form("Merged PR ", r"Merged PR (?P<number>\d{1,9}): (?P<title>.*+)"),),
)
