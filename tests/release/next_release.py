"""A made-up next release: today's code with one more migration, which adds a column and an index to busy tables."""

import shutil

from tests.support.programs import ROOT
from zajil.db.engines import schema

TODAY = schema.latest()
NEXT, AFTER_NEXT = (f"{int(TODAY) + step:04}" for step in (1, 2))
INDEXES = ("events_by_region", "queue_by_region")

_TABLES = """
import sqlalchemy as _sa

for _table in (events, queue):
    _table.append_column(_sa.Column("region", _sa.Text))
    _sa.Index(f"{_table.name}_by_region", _table.c.region)
"""


def write_migration(folder, revision, *statements, oldest_code=TODAY, retired=()):
    (folder / "versions" / f"{revision}_made_up.py").write_text(
        f'''"""Give events a region."""
import sqlalchemy as sa
from alembic import op

revision, down_revision, retired = "{revision}", "{int(revision) - 1:04}", {retired!r}
{f"oldest_code = {oldest_code!r}" if oldest_code else ""}

def upgrade():
    {"; ".join(statements) or "pass"}
'''
    )


def adding(table, options=""):
    return f'op.add_column("{table}", sa.Column("region", sa.Text, {options}))'


def build(folder):
    """Return what to put on `PYTHONPATH`."""
    source = shutil.copytree(ROOT / "src", folder / "src")
    (folder / "packages").symlink_to(ROOT / "packages")
    write_migration(source / "zajil/db/migrations", NEXT, adding("events"), adding("queue"))
    with (source / "zajil/db/tables/__init__.py").open("a") as tables:
        tables.write(_TABLES)
    return source
