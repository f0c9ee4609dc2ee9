"""Rows for every table, made from the metadata, so that a table added later is tested too."""

from sqlalchemy import JSON, delete, insert, select

from zajil.core.ids import unpack_id
from zajil.db.tables import installation, metadata, outbox, processes
from zajil.db.tables.columns import Id
from zajil.db.tables.ownership import shards, workers
from zajil.infra.settings import Settings

NEW_KEY = "a-new-master-key-for-tests-0123456789abcdef"


def settings_of(tmp_path, **settings):
    """The settings of a command that is run beside the `start` fixture's server."""
    return Settings(data_dir=tmp_path / "data", **settings)


def fill_every_table(conn, vault, *, rows):
    # The running worker's own rows would go when it stops.
    for table in (shards, workers, processes):
        conn.execute(delete(table))
    for table in metadata.sorted_tables:
        if table not in (installation, processes):
            conn.execute(insert(table), [{c.name: _value(c, n, vault) for c in table.c} for n in range(1, rows + 1)])


def _value(column, n, vault):
    if column.nullable and n % 3 == 0:
        return None
    if column.info.get("sealed"):
        return vault.seal(f"{column} {n}")
    if isinstance(column.type, JSON):
        return {"list": [n, "زاجل", None]}
    # Rows share the first part of a compound key, so that a batch can end in the middle of one.
    if len(key := list(column.table.primary_key)) > 1 and column is key[0]:
        n //= 7
    if isinstance(column.type, Id):
        return unpack_id(column.type.prefix, n.to_bytes(16))
    # The server has given out the lowest keys already.
    number = n if column.table is outbox else 5000 + n
    values = {str: f"{n} ز'\\", int: number, float: n / 3, bool: n % 2 == 0, bytes: b"\0\xff%d" % n}
    return values[column.type.python_type]


def every_row(conn, vault=None):
    """With a vault, sealed values are opened, which fails unless it has their key."""

    def shown(column, value):
        if vault and column is installation.c.master_keys:
            return list(value) == [vault.key_id]
        return vault.open(value) if vault and value is not None and column.info.get("sealed") else value

    return {
        table.name: [
            tuple(map(shown, table.c, row)) for row in conn.execute(select(table).order_by(*table.primary_key))
        ]
        for table in metadata.sorted_tables
    }
