"""Adds the age of trouble, the periods and problems of digests, and the state repository."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("branches", sa.Column("trouble_since", sa.Double(), nullable=True))
    op.add_column("destinations", sa.Column("covered_until", sa.Double(), nullable=True))
    op.add_column("destinations", sa.Column("gap", sa.JSON(), nullable=True))
    op.add_column("outbox", sa.Column("wait", sa.Double(), nullable=False, server_default="0"))
    # The longest waits that the first format could have meant.
    op.execute("UPDATE outbox SET wait = CASE WHEN not_before > 0 THEN 86400 ELSE 3600 END")
    op.create_index("outbox_by_key", "outbox", ["key"])
    op.create_table(
        "digest_problems",
        sa.Column("destination", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("destination"),
    )
    op.create_table(
        "shared_state",
        sa.Column("commit_id", sa.Text(), nullable=False),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.Column("last_run", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("commit_id"),
    )
