"""An event type or a source may take tags from its events' data."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for table in ("event_types", "sources"):
        op.add_column(table, sa.Column("tags_from", sa.JSON))
        op.add_column(table, sa.Column("tags_from_at", sa.BigInteger))
