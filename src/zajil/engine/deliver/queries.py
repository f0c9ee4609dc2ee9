"""Load endpoints in the form that sending needs, with their secrets."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import cycle, islice
from sys import intern
from typing import Any

from sqlalchemy import JSON, Connection, Text, bindparam, cast, delete, func, insert, select, update

from zajil.core.clock import Micros
from zajil.core.endpoint_settings import Batch
from zajil.core.profiles import LARGEST_BODY, Profiles
from zajil.core.secrets import Secret
from zajil.db.endpoint_settings import IN_COLUMNS, WITH_REVISIONS, StoredCredentials, stored_settings
from zajil.db.tables import accounts, endpoint_credentials, endpoint_revisions, endpoints, secrets
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.unknown import first_unknown
from zajil.infra.crypto import Vault

# JSON stays text until `Endpoint.settings` decodes it. Decoded here, one damaged value would fail the whole claim.
_SETTINGS = (cast(it, Text).label(it.name) if isinstance(it.type, JSON) else it for it in endpoints.c[IN_COLUMNS])
# One statement reads the URL and the credentials, so a change cannot pair new credentials with the old URL.
_ENDPOINTS = (
    select(*endpoints.c["id", "key", "account_id", "revision", "shape_version", "unverified_since"], *_SETTINGS)
    .add_columns(endpoint_revisions.c.settings, *endpoint_credentials.c["name", "sealed"])
    .add_columns(accounts.c.key.label("account_key"), accounts.c.version, accounts.c.automation_secret)
    .join_from(WITH_REVISIONS, accounts, accounts.c.id == endpoints.c.account_id)
    .outerjoin(endpoint_credentials, endpoint_credentials.c.endpoint_id == endpoints.c.id)
    .where(endpoints.c.deleted_at.is_(None), endpoints.c.id.in_(bindparam("ids", expanding=True)))
)
_its = endpoint_credentials.alias("its")
_CREDENTIALS_SIZE = select(func.sum(func.length(_its.c.sealed))).where(_its.c.endpoint_id == endpoints.c.id)
_SIZE = func.length(endpoint_revisions.c.settings) + func.coalesce(_CREDENTIALS_SIZE.scalar_subquery(), 0)
_SMALL_ENDPOINTS = _ENDPOINTS.where(bindparam("most_bytes") >= _SIZE)
_SECRETS = select(*secrets.c[("endpoint_id", *Secret._fields)]).where(
    secrets.c.endpoint_id.in_(bindparam("ids", expanding=True))
)
_IS_EARLIER = secrets.c.expires_at.is_not(None)


def load_endpoints(
    conn: Connection,
    ids: Collection[str],
    profiles: Profiles,
    vault: Vault,
    *,
    most_bytes: int | None = None,
    on_unreadable: Callable[[str, str], None] | None = None,
) -> dict[str, Endpoint]:
    """Leave out those that are deleted, or whose settings take more than `most_bytes`.

    Those with a profile or a setting that this process cannot read are left out too, and given to `on_unreadable`
    with the reason.
    """
    if not ids:
        return {}
    query = _ENDPOINTS if most_bytes is None else _SMALL_ENDPOINTS
    rows, credentials = {}, defaultdict[str, dict[str, bytes]](dict)
    for row in conn.execute(query, {"ids": _padded(ids), "most_bytes": most_bytes}):
        rows[row.id] = row
        if row.name:
            credentials[row.id][row.name] = row.sealed
    # Secrets are read after the version that labels them, so they may be newer than it, but never older.
    own_secrets = of_endpoints(conn, list(rows))
    found, no_credentials = {}, StoredCredentials({}, vault)
    for id, row in rows.items():
        sealed = credentials[id]
        try:
            stored = _readable_settings(row._mapping, sealed, profiles, vault)
        except ValueError as error:
            if on_unreadable:
                on_unreadable(id, str(error))
            continue
        profile = profiles[row.profile]
        found[id] = Endpoint(
            id=id,
            key=row.key,
            account_id=intern(row.account_id),
            account_key=row.account_key,
            version=row.version,
            revision=row.revision,
            profile=profile,
            kind=intern(row.kind or "http"),
            url=row.url,
            shape_version=row.shape_version,
            internal=row.internal,
            awaiting_verification=row.unverified_since is not None,
            max_body_bytes=stored.get("max_body_bytes", LARGEST_BODY),
            max_concurrency=row.max_concurrency,
            secrets=[Secret(0, row.automation_secret, None)] if profile.secret_per_account else own_secrets[id],
            transformation=stored.get("transformation"),
            all_accounts=bool(stored.get("all_accounts")),
            has_rate_limit=bool(stored.get("max_requests_per_second")),
            batch=Batch.model_construct(**stored["batch"]) if "batch" in stored else None,
            stored=json.dumps({name: value for name, value in stored.items() if name != "url"}, separators=(",", ":")),
            credentials=StoredCredentials(sealed, vault) if sealed else no_credentials,
            request_bytes=2 * len(sealed.get("headers", b"")) + len(sealed.get("variables", b"")),
            stored_bytes=sum(len(value) for value in row if isinstance(value, str)) + sum(map(len, sealed.values())),
            vault=vault,
        )
    return found


def _padded(ids: Collection[str]) -> list[str]:
    """Each count of ids is a statement of its own, which the driver keeps. So repeat them up to a power of two."""
    return list(islice(cycle(ids), 1 << (len(ids) - 1).bit_length()))


def _readable_settings(
    columns: Mapping[Any, Any], sealed: Mapping[str, bytes], profiles: Profiles, vault: Vault
) -> dict[str, Any]:
    if columns["profile"] not in profiles:
        raise ValueError(f"This process lacks the profile {columns['profile']!r}.")
    stored = stored_settings(columns)
    if unknown := first_unknown(stored, sealed, vault):
        raise ValueError(f"Only a newer Zajil knows this endpoint's {unknown!r}.")
    return stored


def of_endpoints(conn: Connection, endpoint_ids: Collection[str]) -> dict[str, list[Secret]]:
    found: dict[str, list[Secret]] = defaultdict(list)
    for endpoint_id, *fields in conn.execute(_SECRETS, {"ids": _padded(endpoint_ids)}):
        found[endpoint_id].append(Secret(*fields))
    return found


def note_accepted(conn: Connection, endpoint_id: str, number: int) -> None:
    """Remember that the receiver took an earlier secret: this one or, had it ended, an older."""
    own = secrets.c.endpoint_id == endpoint_id
    unmarked = select(secrets.c.number).where(
        own, _IS_EARLIER, secrets.c.number <= number, secrets.c.was_accepted.is_(None)
    )
    # Whoever has one locked is erasing it, and may be waiting for this transaction's lock on the endpoint's health.
    if numbers := conn.scalars(unmarked.with_for_update(skip_locked=True)).all():
        conn.execute(update(secrets).where(own, secrets.c.number.in_(numbers)).values(was_accepted=True))


def has_accepted_an_earlier_secret(conn: Connection, endpoint_id: str) -> bool:
    accepted = select(secrets.c.number).where(secrets.c.endpoint_id == endpoint_id, secrets.c.was_accepted)
    return conn.scalar(accepted.limit(1)) is not None


def replaced_by_current(conn: Connection, endpoint_id: str) -> bytes | None:
    current = secrets.c.endpoint_id == endpoint_id, secrets.c.expires_at.is_(None)
    replaced: bytes | None = conn.scalar(select(secrets.c.replaced).where(*current))
    return replaced


def replace_current(
    conn: Connection, endpoint_id: str, sealed: bytes, *, old_expires_at: Micros | None, replaced: bytes | None = None
) -> None:
    """Add a new current secret. The one before it is erased now, unless it is given an expiry."""
    own = secrets.c.endpoint_id == endpoint_id
    is_current = secrets.c.expires_at.is_(None)
    number = (conn.scalar(select(func.max(secrets.c.number)).where(own)) or 0) + 1
    if old_expires_at is None:
        conn.execute(delete(secrets).where(own, is_current))
    else:
        conn.execute(update(secrets).where(own, is_current).values(expires_at=old_expires_at))
    conn.execute(insert(secrets).values(endpoint_id=endpoint_id, number=number, sealed=sealed, replaced=replaced))


def erase_earlier(conn: Connection, endpoint_id: str) -> None:
    conn.execute(delete(secrets).where(secrets.c.endpoint_id == endpoint_id, _IS_EARLIER))


def erase_all(conn: Connection, endpoint_id: str) -> None:
    conn.execute(delete(secrets).where(secrets.c.endpoint_id == endpoint_id))
