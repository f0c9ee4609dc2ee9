"""Fill a database of the release's with set-based SQL, which takes minutes where the API would take hours.

The release's tables never change, and today's code upgrades the result when it starts. New rows are copies of those
that the release itself made: one account, `acme`, with one endpoint and, for a history, one delivered event.
"""

import json
import time
from contextlib import AbstractContextManager
from email.utils import formatdate
from itertools import product

from ulid import ULID

from benchmarks.databases import Connection, Store

ENDPOINTS_IN_EACH_ACCOUNT = 3
_FAN_OUT = 4
_MOST_COPIES = 10_000
_DELIVERIES_AT_ONCE = 4_000
_HISTORY_SECONDS = 12 * 86_400
_DEAD = "n % 21 = 0"


def account_id(number: int) -> str:
    return f"account-{number:04}"


def endpoint_id(number: int) -> str:
    return f"customer-{number:04}"


def event_type(number: int) -> str:
    """The type that only the seeded endpoint of this number subscribes to."""
    return f"history.type{number}"


def numbered(stem: str, number: str = "n") -> str:
    """SQL for `stem` followed by four digits."""
    return f"'{stem}' || substr(CAST(10000 + {number} AS text), 2)"


def id_stem(prefix: str, moment: float) -> str:
    """An id of this moment, less the four digits that `numbered` adds."""
    # The library reads an integer as milliseconds.
    return f"{prefix}_{ULID.from_timestamp(float(moment))}"[:-4]


class Copier(AbstractContextManager["Copier"]):
    """Multiplies the one row of a table. Each change is an SQL expression, in which `n` numbers the copies."""

    def __init__(self, store: Store) -> None:
        self.on_postgres = bool(store.url)
        self.database: Connection = store.connect()
        self._models: dict[str, dict[str, object]] = {}
        for setting in (
            ("SET search_path = zajil", "SET synchronous_commit = off")
            if self.on_postgres
            else ("PRAGMA synchronous = off", "PRAGMA cache_size = -1000000", "PRAGMA wal_autocheckpoint = 100000")
        ):
            self.database.execute(setting)
        self.database.execute(
            f"""CREATE TEMP TABLE numbers AS WITH RECURSIVE counted (n) AS (
                SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n + 1 < {_MOST_COPIES}) SELECT n FROM counted"""
        )

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def model(self, table: str) -> dict[str, object]:
        if table not in self._models:
            self.database.execute(f"CREATE TEMP TABLE model_{table} AS SELECT * FROM {table}")
            cursor = self.database.execute(f"SELECT * FROM model_{table}")
            [row] = cursor.fetchall()
            self._models[table] = {column[0]: value for column, value in zip(cursor.description, row, strict=True)}
        return self._models[table]

    def copy(self, table: str, count: int, /, **changes: object) -> None:
        if count > _MOST_COPIES:
            raise ValueError(f"One statement makes at most {_MOST_COPIES:,} copies, and {count:,} were asked for")
        values = ", ".join(str(changes.get(column, f'"{column}"')) for column in self.model(table))
        self.database.execute(f"INSERT INTO {table} SELECT {values} FROM model_{table}, numbers WHERE n < {count}")


def seed(store: Store, *, endpoints: int = 0, accounts: int = 0, deliveries: int = 0) -> None:
    """Give `acme` endpoints that each take a type of their own, and finished deliveries to them over twelve days.
    Each further account has three endpoints that take every event."""
    with Copier(store) as copier:
        copier.copy("accounts", accounts, id=numbered("account-"), position=_positions())
        own_type = """json('["history.type' || n || '"]')"""
        _add_endpoints(copier, endpoints, numbered("customer-"), event_types=own_type)
        for number in range(ENDPOINTS_IN_EACH_ACCOUNT):
            id = numbered(f"hook-{number}-")
            _add_endpoints(copier, accounts, id, account_id=numbered("account-"), event_types="json('[]')")
        began = int(time.time()) - _HISTORY_SECONDS
        for first in range(0, deliveries, _DELIVERIES_AT_ONCE):
            count, second = min(_DELIVERIES_AT_ONCE, deliveries - first), _HISTORY_SECONDS * first // deliveries
            _add_history(copier, count, began + second, endpoint=f"(({first} + n) % {endpoints})")


def multiply_history(store: Store, times: int) -> None:
    """Repeat each second of an upgraded store's history in those that follow. Upgrading them all would take an hour."""
    with Copier(store) as copier:
        run, blob = copier.database.execute, "bytea" if copier.on_postgres else "BLOB"
        literal = "decode('{:012x}', 'hex')" if copier.on_postgres else "x'{:012x}'"
        # The one delivery that the release itself made stands alone, and its ids are not of a whole second.
        seconds = run("SELECT id_second FROM deliveries GROUP BY 1 HAVING count(*) > 1 ORDER BY 1").fetchall()
        for table, key in (("events", "id"), ("payloads", "event_id"), ("deliveries", "id")):
            names = [it[0] for it in run(f"SELECT * FROM {table} LIMIT 0").description]
            for (second,), later in product(seconds, range(1, times)):
                # An id's first six bytes are its milliseconds.
                start, end, new = (literal.format(1000 * (second + it)) for it in (0, 1, later))
                changes = {it: f"CAST({new} || substr({it}, 7) AS {blob})" for it in ("id", "event_id", "attempt_id")}
                changes |= {it: f"{it} + {later * 10**6}" for it in names if it.endswith("_at")}
                changes["id_second"] = f"id_second + {later}"
                values = ", ".join(changes.get(name, name) for name in names)
                run(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} >= {start} AND {key} < {end}")


def _positions() -> str:
    return numbered(id_stem("pos", time.time()))


def _add_endpoints(copier: Copier, count: int, id: str, **changes: str) -> None:
    copier.copy("endpoints", count, id=id, position=_positions(), **changes)
    copier.copy("secrets", count, endpoint_id=id)


def _add_history(copier: Copier, count: int, second: int, *, endpoint: str) -> None:
    event_stem, at = id_stem("evt", second), second * 10**6
    event, delivery = numbered(event_stem, f"n / {_FAN_OUT}"), numbered(id_stem("dlv", second))
    ended_at = f"{at} + 2000 + n"
    outcome = {
        "cause": f"CASE WHEN {_DEAD} THEN 'http_status' END",
        "status_code": f"CASE WHEN {_DEAD} THEN 404 ELSE status_code END",
    }
    copier.copy(
        "events",
        -(-count // _FAN_OUT),
        id=numbered(event_stem),
        type="'history.type' || (n % 50)",
        occurred_at=at,
        created_at=at,
        delivery_count=_FAN_OUT,
    )
    copier.copy(
        "deliveries",
        count,
        id=delivery,
        endpoint_id=numbered("customer-", endpoint),
        event_id=event,
        type=f"'history.type' || (n / {_FAN_OUT} % 50)",
        status=f"CASE WHEN {_DEAD} THEN 'dead' ELSE status END",
        created_at=at,
        queued_at=at,
        finished_at=ended_at,
        **outcome,
    )
    # What differs between real attempts differs here, or a store that keeps equal headers once would be flattered.
    noise = "md5(random()::text) || md5(random()::text)" if copier.on_postgres else "hex(randomblob(21))"
    sent = {
        "webhook-id": event,
        "webhook-timestamp": f"'{second}'",
        "webhook-signature": f"'v1,' || substr({noise}, 1, 42) || 'A='",
    }
    copier.copy(
        "attempts",
        count,
        delivery_id=delivery,
        id=numbered(id_stem("att", second)),
        started_at=f"{at} + 500",
        ended_at=ended_at,
        error=f"CASE WHEN {_DEAD} THEN 'The endpoint answered 404 Not Found.' END",
        request_headers=_with_values(copier, "request_headers", sent),
        response_headers=_with_values(copier, "response_headers", {"date": f"'{formatdate(second, usegmt=True)}'"}),
        **outcome,
    )


def _with_values(copier: Copier, column: str, values: dict[str, str]) -> str:
    """SQL for an attempt's headers, with these in place of the model's."""
    headers, sql = json.loads(str(copier.model("attempts")[column])), column
    for name, value in values.items():
        sql = f"replace({sql}, '{headers[name]}', {value})"
    return sql
