"""Publish inside your own transaction, in a PostgreSQL database that you share with Zajil.

Each helper inserts one row into `zajil.outbox` and commits nothing. `data` is a value to write as JSON, or `bytes`
that are JSON already and arrive unchanged. A database library is imported only when its helper is called.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

if TYPE_CHECKING:
    import psycopg
    from sqlalchemy import Connection, TextClause
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session
    from sqlalchemy.orm import Session, scoped_session

__all__ = ["apublish_psycopg", "apublish_sqlalchemy", "publish_django", "publish_psycopg", "publish_sqlalchemy"]


class _Options(TypedDict, total=False):
    group_id: str | None
    ordering_key: str | None
    idempotency_key: str | None


_OPTIONS = tuple(_Options.__annotations__)
_COLUMNS = ("account_id", "type", "data", *_OPTIONS)


def publish_sqlalchemy(
    session: Session | scoped_session[Any] | Connection, account: str, type: str, data: Any, **options: Unpack[_Options]
) -> None:
    """Publish in the transaction of a SQLAlchemy session or connection."""
    session.execute(_for_sqlalchemy(), _row(account, type, data, options))


async def apublish_sqlalchemy(
    session: AsyncSession | async_scoped_session[Any] | AsyncConnection,
    account: str,
    type: str,
    data: Any,
    **options: Unpack[_Options],
) -> None:
    """Publish in the transaction of an async SQLAlchemy session or connection."""
    await session.execute(_for_sqlalchemy(), _row(account, type, data, options))


def publish_psycopg(
    connection: psycopg.Connection[Any] | psycopg.Cursor[Any],
    account: str,
    type: str,
    data: Any,
    **options: Unpack[_Options],
) -> None:
    """Publish in the transaction of a psycopg connection or cursor."""
    connection.execute(_insert("%({})s").encode(), _row(account, type, data, options))


async def apublish_psycopg(
    connection: psycopg.AsyncConnection[Any] | psycopg.AsyncCursor[Any],
    account: str,
    type: str,
    data: Any,
    **options: Unpack[_Options],
) -> None:
    """Publish in the transaction of an async psycopg connection or cursor."""
    await connection.execute(_insert("%({})s").encode(), _row(account, type, data, options))


def publish_django(account: str, type: str, data: Any, *, using: str = "default", **options: Unpack[_Options]) -> None:
    """Publish in the `transaction.atomic` block that is open on the Django database `using`."""
    from django.db import connections  # type: ignore[import-untyped]

    with connections[using].cursor() as cursor:
        cursor.execute(_insert("%({})s"), _row(account, type, data, options))


def _insert(placeholder: str) -> str:
    # No RETURNING, which would need the right to select.
    return f"INSERT INTO zajil.outbox ({', '.join(_COLUMNS)}) VALUES ({', '.join(map(placeholder.format, _COLUMNS))})"


def _for_sqlalchemy() -> TextClause:
    from sqlalchemy import text

    return text(_insert(":{}"))


def _row(account: str, type: str, data: Any, options: _Options) -> dict[str, Any]:
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"The outbox has no {min(unknown)}. Its options are {', '.join(_OPTIONS)}.")
    row = {"account_id": account, "type": type, "data": _as_json(data), **dict.fromkeys(_OPTIONS), **options}
    for name, value in row.items():
        # One driver would store a number as its text, and another would fail the caller's transaction.
        if not isinstance(value, str) and (value is not None or name not in _OPTIONS):
            raise TypeError(f"{name} is text in the outbox. Pass a str.")
    return row


def _as_json(data: Any) -> str:
    if isinstance(data, bytes):
        return data.decode("utf-8-sig")
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # Half an emoji has no UTF-8 form, and Python's escape for it is also JSON's.
    return text.encode(errors="backslashreplace").decode()
