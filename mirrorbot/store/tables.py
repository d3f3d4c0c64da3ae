"""The schema. Changing it takes a migration and a new fixture database in tests/store/formats/.

Times are epoch seconds. A branch that is not known yet is the empty string.
"""

import sqlalchemy as sa

metadata = sa.MetaData()

# SQLite numbers rows by itself only in a column of exactly this type.
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("mirror", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("result", sa.JSON, nullable=False),
    sa.Index("runs_by_mirror", "mirror", "branch", "at"),
    sa.Index("runs_by_time", "at"),
)

branches = sa.Table(
    "branches",
    metadata,
    sa.Column("mirror", sa.Text, primary_key=True),
    sa.Column("branch", sa.Text, primary_key=True),
    sa.Column("result", sa.JSON, nullable=False),
    sa.Column("position", sa.JSON),
    sa.Column("checked_at", sa.Double, nullable=False),
    sa.Column("succeeded_at", sa.Double),
    sa.Column("stuck_since", sa.Double),
    sa.Column("first_backup_at", sa.Double),
    sa.Column("trouble_since", sa.Double),
)

fingerprints = sa.Table(
    "fingerprints",
    metadata,
    sa.Column("mirror", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
)

destinations = sa.Table(
    "destinations",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("digested_at", sa.Double, nullable=False),
    sa.Column("covered_until", sa.Double),
    sa.Column("gap", sa.JSON),
)

digest_problems = sa.Table(
    "digest_problems",
    metadata,
    sa.Column("destination", sa.Text, primary_key=True),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("since", sa.Double, nullable=False),
)

cursors = sa.Table(
    "cursors",
    metadata,
    sa.Column("destination", sa.Text, primary_key=True),
    sa.Column("mirror", sa.Text, primary_key=True),
    sa.Column("branch", sa.Text, primary_key=True),
    sa.Column("cursor", sa.JSON, nullable=False),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("destination", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("parts", sa.JSON, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("parts_sent", sa.Integer, nullable=False),
    sa.Column("thread", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("rejected", sa.Boolean, nullable=False),
    sa.Column("retry_at", sa.Double, nullable=False),
    sa.Column("not_before", sa.Double, nullable=False),
    sa.Column("leased_to", sa.Text),
    sa.Column("leased_until", sa.Double),
    sa.Column("wait", sa.Double, nullable=False, server_default="0"),
    sa.Index("outbox_by_destination", "destination", "id"),
    sa.Index("outbox_by_key", "key"),
)

chores = sa.Table(
    "chores",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("done_at", sa.Double, nullable=False),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("until", sa.Double, nullable=False),
)

# At most one row: what this database last had in common with the state repository.
shared_state = sa.Table(
    "shared_state",
    metadata,
    sa.Column("commit_id", sa.Text, primary_key=True),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("last_run", sa.BigInteger, nullable=False),
)


def digest_chore(destination: str) -> str:
    """The name in `chores` of a destination's last digest."""
    return f"digest {destination}"
