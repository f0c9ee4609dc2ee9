"""What migrating PostgreSQL takes, beside servers that go on using it."""

import math

from sqlalchemy import Connection
from sqlalchemy.util import await_

from zajil.db.engines import indexes, locks, schema
from zajil.db.engines.postgres_dialect import driver_of, fetch
from zajil.infra.logs import log

LOCK_WAITS = (1 / 8, 1 / 8, 1 / 8, 1 / 4, 1 / 4, 1 / 2, 1, 1)
"""The share of `Postgres.lock_seconds` that each try waits for a lock, while the servers wait behind
it. Short waits disturb least, but autovacuum gives way only to one of over a second."""


def _lifting_limits(*, local: bool) -> str:
    return f"""SELECT set_config(name, '0', {local}) FROM pg_settings
        WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout');
        -- If this process is killed, the server lets go of its locks at once. Not every platform can.
        DO $$ BEGIN PERFORM set_config('client_connection_check_interval', '1s', {local});
        EXCEPTION WHEN invalid_parameter_value THEN NULL; END $$;"""


# The planner is left as it comes, since this work reads whole tables. The role's own limits are lifted.
BEGIN = f"""BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = zajil; {_lifting_limits(local=True)}
    SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';"""


class NotOurTurn(Exception):
    """Another process is restructuring."""


def take_turn(conn: Connection, *, lock_seconds: float) -> None:
    """This never waits, since a concurrent index build would in turn wait for the waiting statement."""
    if not conn.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({locks.LOCK_SPACE}, -1)").scalar():
        raise NotOurTurn
    conn.exec_driver_sql(f"SET LOCAL lock_timeout = {math.ceil(lock_seconds * 1000)}")


def create_and_upgrade(conn: Connection) -> None:
    # Checked first, since even IF NOT EXISTS needs a right that a narrow role lacks.
    if not conn.exec_driver_sql("SELECT 1 FROM pg_namespace WHERE nspname = 'zajil'").first():
        conn.exec_driver_sql("CREATE SCHEMA zajil")
    plan = schema.plan(conn)
    plan.refuse_to_shut_out()
    if plan.needs_pause:
        _lock_tables(conn)
    elif plan.migrations:
        locks.hold_up_transactions(conn)
    schema.upgrade(conn)


def build_indexes(holding_turn: Connection, *, pooled: bool) -> None:
    """The builds cannot be in a transaction, so they have a second connection while the first keeps the turn."""
    missing = indexes.missing(holding_turn)
    # Sent straight to the driver, this also ends the last statement's snapshot, which the builds would wait for.
    await_(driver_of(holding_turn).execute("SET LOCAL idle_in_transaction_session_timeout = 0"))
    with holding_turn.engine.connect() as conn:
        # Through a pooler, these settings would stay on a backend that others use.
        if not pooled:
            await_(driver_of(conn).execute(_lifting_limits(local=False)))
        for index in missing:
            log.info("building an index", index=index.name)
            indexes.build_concurrently(conn, index)


def adopt_indexes(conn: Connection) -> None:
    """Make each partitioned table's index out of those that its partitions now have."""
    if indexes.missing(conn):
        locks.hold_up_transactions(conn)
        indexes.build_missing(conn)


def _lock_tables(conn: Connection) -> None:
    """Keep out a process of the old release, since what it wrote to a table that was already copied would be lost.

    The outbox is left open, so that applications can go on writing to it.
    """
    [(names, size)] = fetch(
        conn,
        f"""SELECT string_agg(quote_ident(relname), ', ' ORDER BY relname), sum(pg_total_relation_size(oid))
        FROM pg_class WHERE relnamespace = 'zajil'::regnamespace AND relkind IN ('r', 'p')
        AND relname NOT IN ('outbox', '{schema.VERSION_TABLE}')""",
    )
    conn.exec_driver_sql(f"LOCK TABLE {names}")
    # SQL cannot see the server's disk.
    log.info("the migration needs about this much free space on the database's disk", megabytes=math.ceil(size / 10**6))
