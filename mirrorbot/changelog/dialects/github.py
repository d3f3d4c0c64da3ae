"""GitHub's merge and revert buttons."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    merge_headings=(
        Form(
            "Merge pull request #",
            r"Merge pull request #(?P<number>\d{1,9})(?: from [^\s/:]*+[/:]?(?P<branch>\S*+))?.*+",
        ),
    ),
    reverts_pull_request=(
        r"Reverts [\w.-]++/[\w.-]++#",
        # Written by hand, so only with nothing but numbers on its line.
        r"(?:This r|R)everts #(?=(?:[\d#, ]|and)++\.?(?:\n|\Z))",
    ),
)
