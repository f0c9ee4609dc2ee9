"""What each account has used. Every count is in one place: first in an entry, and then in a row of `usage`."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Identity, Index, Integer, LargeBinary, Table

from zajil.db.tables.columns import Key, Time, metadata, partial, required

COUNTS = ("events", "deliveries", "attempts", "delivered", "dead", "bytes")
TO_MERGE = {15: "minute % 15 <> 0", 60: "minute % 15 = 0 AND minute % 60 <> 0"}
"""Which rows are still to be merged into periods of so many minutes. No row pays for a place in both indexes."""

# One transaction's counts. They are only appended, so no transaction waits for another's row.
usage_entries = Table(
    "usage_entries",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), Identity(), primary_key=True),
    required("counts", LargeBinary),
)

# Every entry up to this one has been rolled up. An old snapshot keeps those in the index, so reads start after them.
usage_cursor = Table(
    "usage_cursor",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("entry_id", BigInteger),
)

usage = Table(
    "usage",
    metadata,
    # It is not named `account_id`, since erasure empties every table that has such a column.
    Column("account", Key, primary_key=True),
    # Since 1970. As a row ages, it is merged into the first minute of its quarter of an hour, and then of its hour.
    Column("minute", Integer, primary_key=True, autoincrement=False),
    # It tells an account from a deleted one that had the same id.
    Column("account_key", Integer, primary_key=True, autoincrement=False),
    Column("type", Key, primary_key=True),
    # Whether these are a private endpoint's counts.
    Column("private", Boolean, primary_key=True),
    *(required(name, BigInteger) for name in COUNTS),
    partial("usage_minutes", "minute", where=TO_MERGE[15]),
    partial("usage_quarters", "minute", where=TO_MERGE[60]),
    sqlite_with_rowid=False,
)

# When an account will have its whole allowance of events again. Its latest row counts. Rows are appended, since an
# old snapshot would keep every version of a single one, and each update would walk them all.
rate_allowances = Table(
    "rate_allowances",
    metadata,
    Column("account_id", Key, primary_key=True),
    # The `max_events_per_second` that it was spent under, so a new limit starts afresh.
    Column("rate", Double, primary_key=True),
    Column("expires_at", Time, primary_key=True, autoincrement=False),
    Index("rate_allowances_expiring", "expires_at"),
)
