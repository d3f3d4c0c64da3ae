"""Exports by Copybara, and by the tools that Google used before it."""

from mirrorbot.changelog.dialects.dialect import Dialect, Form

DIALECT = Dialect(
    entry_headers=(
        # `SHA by Name <mail>:` or `NUMBER by user:`
        Form(
            " by ",
            r"^ *+(?P<id>[0-9a-f]{40}|\d{5,12}) ++by "
            r"(?P<author>[^<\n]{1,100}?(?: ?<[^<>\n]*+>)?): *+$",
        ),
        Form("\n\t", r"^Change(?: (?P<id>\d{5,12})|:) *+(?=\n\t)"),
    ),
    id_labels=(r"[A-Za-z]*Origin-RevId", "MOE_MIGRATED_REVID", r"Change(?=:[ \t]*+\d++[ \t]*+\n)"),
    fallback_id_labels=("GitOrigin-RevId",),
    other_labels=("ORIGINAL_AUTHOR", "(?:FUTURE_)?COPYBARA_INTEGRATE_REVIEW", "Base CL"),
    reverts_id=("(?:Automated (?:g4 )?rollback of|Reverts) (?:changelist|change) ",),
    reverts_commit=("Automated (?:g4 )?rollback of commit", "Reverts"),
)
