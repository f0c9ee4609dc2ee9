"""Publish inside your own transaction, in a PostgreSQL database that you share with Zajil.

Each helper inserts one row into `zajil.outbox` and commits nothing. `data` is a value to write as JSON, or `bytes`
that are JSON already and arrive unchanged. A database library is imported only when its helper is called.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    import psycopg
    from sqlalchemy import Connection, TextClause
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session
    from sqlalchemy.orm import Session, scoped_session
    from typing_extensions import Unpack

__all__ = ["apublish_psycopg", "apublish_sqlalchemy", "publish_django", "publish_psycopg", "publish_sqlalchemy"]


class _Options(TypedDict, total=False):
    version: int | None
    group_id: str | None
    ordering_key: str | None
    idempotency_key: str | None
    tags: Sequence[str] | None
    group_ids: Sequence[str | int] | None
    deliver_at: datetime | None


_OPTIONS = tuple(_Options.__annotations__)


def publish_sqlalchemy(
    session: Session | scoped_session[Any] | Connection, account: str, type: str, data: Any, **options: Unpack[_Options]
) -> None:
    """Publish in the transaction of a SQLAlchemy session or connection."""
    session.execute(*_for_sqlalchemy(_row(account, type, data, options)))


async def apublish_sqlalchemy(
    session: AsyncSession | async_scoped_session[Any] | AsyncConnection,
    account: str,
    type: str,
    data: Any,
    **options: Unpack[_Options],
) -> None:
    """Publish in the transaction of an async SQLAlchemy session or connection."""
    await session.execute(*_for_sqlalchemy(_row(account, type, data, options)))


def publish_psycopg(
    connection: psycopg.Connection[Any] | psycopg.Cursor[Any],
    account: str,
    type: str,
    data: Any,
    **options: Unpack[_Options],
) -> None:
    """Publish in the transaction of a psycopg connection or cursor."""
    row = _row(account, type, data, options)
    connection.execute(_insert(row, "%({})s").encode(), row)


async def apublish_psycopg(
    connection: psycopg.AsyncConnection[Any] | psycopg.AsyncCursor[Any],
    account: str,
    type: str,
    data: Any,
    **options: Unpack[_Options],
) -> None:
    """Publish in the transaction of an async psycopg connection or cursor."""
    row = _row(account, type, data, options)
    await connection.execute(_insert(row, "%({})s").encode(), row)


def publish_django(account: str, type: str, data: Any, *, using: str = "default", **options: Unpack[_Options]) -> None:
    """Publish in the `transaction.atomic` block that is open on the Django database `using`."""
    from django.db import connections  # type: ignore[import-untyped]

    row = _row(account, type, data, options)
    with connections[using].cursor() as cursor:
        cursor.execute(_insert(row, "%({})s"), row)


def _insert(row: dict[str, str | int], placeholder: str) -> str:
    # No RETURNING, which would need the right to select.
    return f"INSERT INTO zajil.outbox ({', '.join(row)}) VALUES ({', '.join(map(placeholder.format, row))})"


def _for_sqlalchemy(row: dict[str, str | int]) -> tuple[TextClause, dict[str, str | int]]:
    from sqlalchemy import text

    return text(_insert(row, ":{}")), row


def _row(account: str, type: str, data: Any, options: _Options) -> dict[str, str | int]:
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"The outbox has no {min(unknown)}. Its options are {', '.join(_OPTIONS)}.")
    # Only the columns in use are named, so an application may be upgraded before its gateway is.
    given = {name: value for name, value in options.items() if value is not None}
    row = {"account_id": account, "type": type, "data": _as_json(data), **given}
    return {name: _as_column(name, value) for name, value in row.items()}


def _as_column(name: str, value: object) -> str | int:
    if name == "version":
        if not isinstance(value, int) or isinstance(value, bool):
            raise TypeError("version is a number. Pass an int.")
        return value
    if name in ("tags", "group_ids"):
        if not isinstance(value, list | tuple):
            raise TypeError(f"{name} holds several values. Pass a list.")
        return _as_json(value)
    if name == "deliver_at":
        if not isinstance(value, datetime) or value.utcoffset() is None:
            raise TypeError("deliver_at is a moment. Pass a datetime with a time zone.")
        return value.isoformat()
    # One driver would store a number as its text, and another would fail the caller's transaction.
    if not isinstance(value, str):
        raise TypeError(f"{name} is text in the outbox. Pass a str.")
    return value


def _as_json(data: Any) -> str:
    if isinstance(data, bytes):
        return data.decode("utf-8-sig")
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # Half an emoji has no UTF-8 form, and Python's escape for it is also JSON's.
    return text.encode(errors="backslashreplace").decode()
