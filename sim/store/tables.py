"""The tables as they are today. The migrations make them, and a test holds the two together."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, MetaData, Table, Text

APPLICATION_ID = int.from_bytes(b"KSIM")
"""In the file's header, where it tells our databases from all others."""

REVISIONS = ("0001",)
"""Every migration, oldest first. Listed here so that opening an up-to-date file does not import Alembic."""

metadata = MetaData()

inputs = Table(
    "inputs",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

runs = Table(
    "runs",
    metadata,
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

# No secondary index: each would slow the writer by half, and a scan of one run is quick.
events = Table(
    "events",
    metadata,
    Column("run", Integer, ForeignKey("runs.id"), primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("at_ms", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("cause", Integer),
    Column("payload", Text, nullable=False),
    sqlite_with_rowid=False,
)

results = Table(
    "results",
    metadata,
    Column("experiment", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("stored_at", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("document", Text, nullable=False),
)
