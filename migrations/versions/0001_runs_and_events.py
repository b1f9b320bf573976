"""Runs, their inputs and their events, and the results of experiments."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "inputs",
        Column("hash", Text, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "runs",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("seed", Integer, nullable=False),
        Column("started_at", Text, nullable=False),
        Column("command", Text),
        Column("version", Text, nullable=False),
        Column("payload_version", Integer, nullable=False),
        Column("status", Text, nullable=False),
        Column("digest", Text),
        Column("summary", Text),
        Column("scenario", Text, ForeignKey("inputs.hash"), nullable=False),
        Column("machines", Text, ForeignKey("inputs.hash")),
    )
    op.create_table(
        "events",
        Column("run", Integer, ForeignKey("runs.id"), primary_key=True),
        Column("seq", Integer, primary_key=True),
        Column("at_ms", Integer, nullable=False),
        Column("kind", Text, nullable=False),
        Column("subject", Text, nullable=False),
        Column("cause", Integer),
        Column("payload", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "results",
        Column("experiment", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("stored_at", Text, nullable=False),
        Column("version", Text, nullable=False),
        Column("document", Text, nullable=False),
    )
