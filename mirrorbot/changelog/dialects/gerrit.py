"""Gerrit's footers."""

from mirrorbot.changelog.dialects.dialect import Dialect

DIALECT = Dialect(
    fallback_id_labels=("Change-Id",),
    other_labels=("Reviewed-on",),
)
