"""Recognises the messages with which GitLab merges and reverts a merge request."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    merge_headings=(
        Form(
            "Merge branch '",
            r"Merge branch '(?P<branch>\S{1,200})' into '.*+"
            r"(?=(?s:.*)\nSee merge request \S*(?:!|/merge_requests/)(?P<number>\d{1,9}))",
        ),
    ),
    merge_footers=(r"See merge request \S++",),
    reverts_pull_request=("This reverts merge request !",),
)
