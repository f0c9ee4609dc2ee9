"""The processes that use a shared database, of every role."""

from sqlalchemy import Column, Integer, Table, Text

from zajil.db.tables.columns import Json, Time, metadata, required

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    required("host", Text),
    required("pid", Integer),
    required("role", Text),
    required("version", Text),
    # The latest that its code knows.
    required("schema_revision", Text),
    # These two are ids of master keys.
    required("writes_under", Text),
    required("holds", Json),
    # By the database's clock.
    required("seen_at", Time),
)
