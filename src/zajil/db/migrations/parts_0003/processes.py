"""Let processes of two releases, or with two master keys, share a database.

This part comes late, since no process can read the schema's revision from its change until the commit.
"""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "processes",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("pid", sa.Integer, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("schema_revision", sa.Text, nullable=False),
        sa.Column("writes_under", sa.Text, nullable=False),
        sa.Column("holds", sa.JSON, nullable=False),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
    )
    op.add_column("installation", sa.Column("master_keys", sa.JSON))
    op.add_column("installation", sa.Column("token_secret", sa.LargeBinary))
    op.add_column("endpoints", sa.Column("passes_through", sa.Boolean))
    op.add_column("zajil_version", sa.Column("oldest_code", sa.Text))
