"""Build the indexes that `db/tables/` declares and the database lacks, without holding up writes.

No migration adds an index to a table that exists already, since in a transaction that would lock the table.
"""

from sqlalchemy import Connection, Index, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateIndex

from zajil.db.tables import metadata

_NO_SUCH_TABLE = "42P01"
# A concurrent build that was cut short leaves an index that is not valid.
_ON_POSTGRES = """SELECT relname FROM pg_class LEFT JOIN pg_index ON indexrelid = oid
    WHERE relnamespace = 'zajil'::regnamespace AND indisvalid IS NOT FALSE"""
# New partitions copy the default one's indexes, so that comes last, or they would get this index twice.
_PARTITIONS = text(
    """SELECT relname, CAST(oid AS bigint) FROM pg_partition_tree(to_regclass(:table)) JOIN pg_class ON oid = relid
    WHERE isleaf ORDER BY relname LIKE '%default', relname"""
)
_IS_VALID = text("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(:index)")


def missing(conn: Connection) -> list[Index]:
    """Those of a table that is itself missing come with it, and are left out."""
    listing = _ON_POSTGRES if conn.dialect.name == "postgresql" else "SELECT name FROM sqlite_schema"
    present = set(conn.exec_driver_sql(listing).scalars())
    declared = (index for table in metadata.sorted_tables if table.name in present for index in table.indexes)
    return sorted((index for index in declared if index.name not in present), key=lambda index: str(index.name))


def build_missing(conn: Connection) -> None:
    """In a transaction. A partitioned table's index adopts those of `build_concurrently`, and builds nothing."""
    for index in missing(conn):
        index.create(conn)


def build_concurrently(conn: Connection, index: Index) -> None:
    """On PostgreSQL, outside any transaction. A partitioned table cannot do this, so each of its partitions does."""
    assert index.table is not None
    table = index.table.name
    kind, _, columns = str(CreateIndex(index).compile(conn)).partition(f" {index.name} ON {table} ")
    partitions = conn.execute(_PARTITIONS, {"table": f"zajil.{table}"}).all()
    for part, name in [(it, f"{index.name!s:.50}_{oid}") for it, oid in partitions] or [(table, str(index.name))]:
        if conn.scalar(_IS_VALID, {"index": f"zajil.{name}"}):
            continue
        try:
            conn.exec_driver_sql(f"DROP INDEX CONCURRENTLY IF EXISTS zajil.{name}")
            conn.exec_driver_sql(f"{kind} CONCURRENTLY {name} ON zajil.{part} {columns}")
        except DBAPIError as error:
            # Retention may have dropped the partition meanwhile.
            if getattr(error.orig, "sqlstate", None) != _NO_SUCH_TABLE:
                raise
