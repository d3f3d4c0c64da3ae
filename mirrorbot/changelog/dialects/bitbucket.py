"""Bitbucket's merges."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    merge_headings=(
        Form("Merged in ", r"Merged in (?P<branch>\S++) \(pull request #(?P<number>\d{1,9})\)"),
    ),
)
