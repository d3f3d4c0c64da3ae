"""The merges of Gitea and Forgejo."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    merge_headings=(
        Form(
            "Merge pull request '",
            r"Merge pull request '(?P<title>.{1,300})' \(#(?P<number>\d{1,9})\)"
            r" from (?P<branch>\S++).*+",
        ),
    ),
)
