"""The merges of the bors queue."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    merge_headings=tuple(
        Form(cue, cue + r"(?P<number>\d{1,9}) - [^\s:]*+:(?P<branch>[^\s,]*+).*+")
        for cue in ("Auto merge of #", "Rollup merge of #")
    ),
)
