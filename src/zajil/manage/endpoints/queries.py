"""Read and write the rows of endpoints."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from zajil.core.clock import Micros
from zajil.core.deliveries import MASK, Cause
from zajil.core.endpoint_settings import Settings
from zajil.core.errors import Conflict
from zajil.core.health import DisabledReason, Health
from zajil.core.roles import Scope
from zajil.db import private_endpoints
from zajil.db.endpoint_settings import (
    SEALED,
    WITH_REVISIONS,
    Sealed,
    StoredCredentials,
    settings_in,
    stored_settings,
    to_columns,
    to_revision,
    to_sealed,
)
from zajil.db.keys import new_key
from zajil.db.paging import Window, windowed, within
from zajil.db.rows import fetch_all, fetch_one, select_as
from zajil.db.tables import accounts, endpoint_credentials, endpoint_health, endpoint_revisions, endpoints, secrets
from zajil.engine import first_unknown
from zajil.infra.crypto import Vault


class EndpointRow(Settings):
    """An endpoint as it is stored: its settings, its identity and its health. It is built without validation."""

    id: str
    key: int
    account_id: str
    position: str
    revision: int
    stored: dict[str, Any] = Field(repr=False)
    header_names: list[str]
    variable_names: list[str] | None
    oauth2_summary: dict[str, Any] | None
    tls_summary: dict[str, Any] | None
    credentials_summary: dict[str, str] | None
    sealed: dict[str, bytes] = Field(repr=False)
    shape_version: int | None
    public_key: str | None
    private_types: list[str] | None
    svix_json: str | None
    created_at: Micros
    updated_at: Micros | None
    disabled_at: Micros | None
    disabled_reason: DisabledReason | Literal["unverified"] | None
    unverified_since: Micros | None
    failure_count: int
    failure_cause: Cause | None
    failure_status_code: int | None
    outage_since: Micros | None
    last_success_at: Micros | None
    secret_since: Micros
    last_overlap_ends_at: Micros | None

    @property
    def enabled(self) -> bool:
        """Whether it is switched on. Its deliveries are still held while it awaits verification."""
        return self.disabled_at is None or self.disabled_reason == "unverified"

    @property
    def awaiting_verification(self) -> bool:
        return self.unverified_since is not None

    @property
    def has_basic_auth(self) -> bool:
        return "basic_auth" in self.sealed

    @property
    def masked_credentials(self) -> dict[str, Any]:
        """What callers read in place of the credentials."""
        return {
            "headers": dict.fromkeys(self.header_names, MASK),
            "variables": dict.fromkeys(self.variable_names or (), MASK),
            "oauth2": self.oauth2_summary and {"params": {}, **self.oauth2_summary},
            "tls": self.tls_summary,
            "credentials": self.credentials_summary,
        }

    def credentials(self, vault: Vault) -> StoredCredentials:
        return StoredCredentials(self.sealed, vault)

    def require_known_settings(self, vault: Vault) -> None:
        """A setting that this process cannot read may forbid a request, or be a credential that a change must clear."""
        if unknown := first_unknown(self.stored, self.sealed, vault):
            reason = f"Only a newer Zajil knows this endpoint's {unknown!r}."
            raise Conflict(f"{reason} Finish the upgrade, and try again.", code="unknown_setting")


class TakenId(NamedTuple):
    id: str
    account_id: str
    deleted_at: Micros | None


FAILURE_COUNT = endpoint_health.c.failure_count + func.coalesce(endpoint_health.c.own_failure_count, 0)
NO_FAILURES: Mapping[str, Any] = {"failure_count": 0} | dict.fromkeys(
    ("failing_since", "timeout_count", "own_failure_count", "own_failing_since", "has_dead_letter")
)

_STATE = EndpointRow.model_fields.keys() - Settings.model_fields.keys()
_RESHAPING = {"url", "transformation", "variables"}
_RETARGETING = {*_RESHAPING, "destination", *SEALED}
_IS_LIVE = endpoints.c.deleted_at.is_(None)
_LIVE = (
    select(
        endpoints,
        endpoint_revisions.c.settings,
        FAILURE_COUNT.label("failure_count"),
        *endpoint_health.c["failure_cause", "failure_status_code", "outage_since", "last_success_at"],
        func.coalesce(endpoints.c.secret_set_at, accounts.c.automation_secret_set_at).label("secret_since"),
        select(func.max(secrets.c.expires_at))
        .where(secrets.c.endpoint_id == endpoints.c.id)
        .label("last_overlap_ends_at"),
    )
    .join_from(WITH_REVISIONS, accounts, accounts.c.id == endpoints.c.account_id)
    .join(endpoint_health, endpoint_health.c.endpoint_id == endpoints.c.id)
    .where(_IS_LIVE)
)


def _read(conn: Connection, query: Select[*tuple[Any, ...]]) -> list[EndpointRow]:
    if not (rows := conn.execute(query).mappings().all()):
        return []
    credentials: dict[str, dict[str, Sealed]] = defaultdict(dict)
    theirs = select(endpoint_credentials).where(endpoint_credentials.c.endpoint_id.in_([row["id"] for row in rows]))
    for it in conn.execute(theirs):
        credentials[it.endpoint_id][it.name] = Sealed(it.sealed, it.shown)
    return [_row(row, credentials[row["id"]]) for row in rows]


def _row(columns: Mapping[Any, Any], credentials: Mapping[str, Sealed]) -> EndpointRow:
    stored, shown = stored_settings(columns), {name: it.shown for name, it in credentials.items()}
    return EndpointRow.model_construct(
        **settings_in(stored),
        **{name: value for name, value in columns.items() if name in _STATE},
        stored=stored,
        header_names=shown.get("headers", []),
        variable_names=shown.get("variables"),
        oauth2_summary=shown.get("oauth2"),
        tls_summary=shown.get("tls"),
        credentials_summary=shown.get("credentials"),
        sealed={name: it.sealed for name, it in credentials.items()},
    )


def _read_first(conn: Connection, query: Select[*tuple[Any, ...]]) -> EndpointRow | None:
    return next(iter(_read(conn, query)), None)


def _visible(conn: Connection, scope: Scope) -> list[ColumnElement[bool]]:
    only_one = [] if scope.endpoint_id is None else [endpoints.c.id == scope.endpoint_id]
    return within(scope, endpoints.c.account_id) + only_one + private_endpoints.visible(conn, scope, endpoints.c.id)


def get(conn: Connection, scope: Scope, id: str) -> EndpointRow | None:
    return _read_first(conn, _LIVE.where(endpoints.c.id == id, *_visible(conn, scope)))


def get_many(conn: Connection, scope: Scope, ids: Collection[str]) -> list[EndpointRow]:
    return _read(conn, _LIVE.where(endpoints.c.id.in_(ids), *_visible(conn, scope)))


def get_even_if_deleted(conn: Connection, id: str) -> TakenId | None:
    return fetch_one(conn, TakenId, select_as(TakenId, endpoints).where(endpoints.c.id == id))


def with_uid(conn: Connection, scope: Scope, uid: str) -> EndpointRow | None:
    """An account may reuse the uid of a private endpoint. The operator, who sees both, gets the private one."""
    is_private = endpoints.c.private_types.is_not(None) | endpoints.c.all_accounts.is_(True)
    order = is_private.desc() if scope.sees_private else is_private, endpoints.c.position
    return _read_first(conn, _LIVE.where(endpoints.c.uid == uid, *_visible(conn, scope)).order_by(*order))


def page(conn: Connection, scope: Scope, window: Window) -> list[EndpointRow]:
    return _read(conn, windowed(_LIVE.where(*_visible(conn, scope)), endpoints.c.position, window))


def count(conn: Connection, scope: Scope) -> int:
    return conn.execute(select(func.count()).where(_IS_LIVE, *_visible(conn, scope))).scalar_one()


def profiles_in_use(conn: Connection) -> set[str]:
    return set(conn.scalars(select(endpoints.c.profile).where(_IS_LIVE).distinct()))


def any_with_profile(conn: Connection, scope: Scope, profiles: Collection[str]) -> bool:
    its = select(endpoints.c.id).where(endpoints.c.profile.in_(profiles), _IS_LIVE, *_visible(conn, scope))
    return conn.execute(its.limit(1)).first() is not None


def create(conn: Connection, vault: Vault, values: Mapping[str, Any], **state: Any) -> None:
    """`values` holds the settings and credentials, and `state` the other columns."""
    conn.execute(insert(endpoints).values(key=new_key(conn), **to_columns(values), **state))
    _add_revision(conn, vault, state["id"], 1, settings=values, credentials=values)
    conn.execute(insert(endpoint_health).values(endpoint_id=state["id"], **Health()._asdict()))


def change_settings(conn: Connection, vault: Vault, row: EndpointRow, changes: Mapping[str, Any], **state: Any) -> None:
    """Replace the endpoint's revision with the next."""
    row.require_known_settings(vault)
    number = row.revision + 1
    if changes.keys() & _RESHAPING:
        state["shape_version"] = (row.shape_version or 0) + 1
    if changes.keys() & _RETARGETING:
        state["since_revision"] = number
    if "url" in changes:
        # The old URL's failures must not help to disable the new one. An outage still ends only with a success.
        state |= NO_FAILURES
    if "max_requests_per_second" in changes:
        state["next_send_at"] = None
    change(conn, row.id, revision=number, **to_columns(changes), **state)
    conn.execute(delete(endpoint_revisions).where(endpoint_revisions.c.endpoint_id == row.id))
    if replaced := changes.keys() & row.sealed.keys():
        its = delete(endpoint_credentials).where(endpoint_credentials.c.endpoint_id == row.id)
        conn.execute(its.where(endpoint_credentials.c.name.in_(replaced)))
    _add_revision(conn, vault, row.id, number, settings={**dict(row), **changes}, credentials=changes)


def _add_revision(
    conn: Connection, vault: Vault, id: str, number: int, *, settings: Mapping[str, Any], credentials: Mapping[str, Any]
) -> None:
    conn.execute(insert(endpoint_revisions), {"endpoint_id": id, "number": number, "settings": to_revision(settings)})
    for name, sealed in to_sealed(credentials, vault).items():
        conn.execute(insert(endpoint_credentials), {"endpoint_id": id, "name": name, **sealed._asdict()})


def change(conn: Connection, id: str, **columns: Any) -> None:
    """Set columns of the endpoint and of its health. The health is locked first, as recording does."""
    _lock_health(conn, id)
    if health := {name: columns.pop(name) for name in list(columns) if name in endpoint_health.c}:
        conn.execute(update(endpoint_health).where(endpoint_health.c.endpoint_id == id).values(health))
    conn.execute(update(endpoints).where(endpoints.c.id == id).values(columns))


def _lock_health(conn: Connection, id: str) -> None:
    its = select(endpoint_health.c.endpoint_id).where(endpoint_health.c.endpoint_id == id)
    conn.execute(its.with_for_update(key_share=True))


def mark_account_deleted(conn: Connection, account_id: str, *, now: Micros) -> None:
    its = (endpoints.c.account_id == account_id, _IS_LIVE)
    # Recording locks their health first, by id, and may then disable them.
    healths = select(endpoint_health.c.endpoint_id).where(endpoint_health.c.endpoint_id == endpoints.c.id, *its)
    conn.execute(healths.order_by(endpoint_health.c.endpoint_id).with_for_update(key_share=True, of=endpoint_health))
    conn.execute(update(endpoints).where(*its).values(deleted_at=now))


def deleted_ids(conn: Connection, scope: Scope, *, limit: int) -> list[str]:
    marked = select(endpoints.c.id).where(endpoints.c.deleted_at.is_not(None), *_visible(conn, scope))
    return list(conn.scalars(marked.limit(limit)))


def lock_if_deleted(conn: Connection, id: str) -> bool:
    """Erasing holds this lock, or a slow pass could go on into a new endpoint that took the same id."""
    _lock_health(conn, id)
    marked = select(endpoints.c.id).where(endpoints.c.id == id, endpoints.c.deleted_at.is_not(None))
    return conn.scalar(marked.with_for_update()) is not None


def remove(conn: Connection, id: str) -> None:
    for table in (endpoint_health, endpoint_revisions, endpoint_credentials):
        conn.execute(delete(table).where(table.c.endpoint_id == id))
    conn.execute(delete(endpoints).where(endpoints.c.id == id))


class Unverified(NamedTuple):
    id: str
    account_id: str
    unverified_since: Micros
    challenge_at: Micros


_IS_UNVERIFIED = endpoints.c.unverified_since.is_not(None) & _IS_LIVE


def unverified_ids(conn: Connection, *, limit: int) -> list[str]:
    return list(conn.scalars(select(endpoints.c.id).where(_IS_UNVERIFIED).limit(limit)))


def challenges_due(conn: Connection, *, now: Micros, but_for: Collection[str], limit: int) -> list[Unverified]:
    """Return one enabled endpoint of each account, leaving out the accounts in `but_for`."""
    is_due = _IS_UNVERIFIED, endpoints.c.challenge_at <= now, endpoints.c.disabled_reason == "unverified"
    due = select_as(Unverified, endpoints).where(*is_due, endpoints.c.account_id.not_in(but_for))
    rows = fetch_all(conn, Unverified, due.order_by(endpoints.c.challenge_at).limit(limit))
    return list({row.account_id: row for row in reversed(rows)}.values())


def postpone_challenge_if_unchanged(conn: Connection, due: Unverified, *, until: Micros | None) -> bool:
    unchanged = endpoints.c.id == due.id, endpoints.c.challenge_at == due.challenge_at, _IS_LIVE
    return conn.execute(update(endpoints).where(*unchanged).values(challenge_at=until)).rowcount == 1


class CertificateRow(NamedTuple):
    id: str
    account_id: str
    url: str
    tls_summary: dict[str, Any] | None
    tls_warned: str | None
    """The digests of the certificates that a notice has been raised for, separated by spaces."""


def certificate_page(conn: Connection, *, after: str, limit: int) -> list[CertificateRow]:
    query = (
        select_as(CertificateRow, endpoints)
        .add_columns(endpoint_credentials.c.shown.label("tls_summary"))
        .join_from(endpoints, endpoint_credentials, endpoint_credentials.c.endpoint_id == endpoints.c.id)
        .join(accounts, accounts.c.id == endpoints.c.account_id)
        .where(endpoints.c.id > after, endpoint_credentials.c.name == "tls", _IS_LIVE, accounts.c.deleted_at.is_(None))
    )
    return fetch_all(conn, CertificateRow, query.order_by(endpoints.c.id).limit(limit))


def mark_warned_if_unchanged(conn: Connection, id: str, *, was: str | None, warned: str) -> bool:
    """False means that another process has raised the notice, or that the endpoint is gone."""
    unchanged = endpoints.c.id == id, endpoints.c.tls_warned.is_not_distinct_from(was), _IS_LIVE
    return conn.execute(update(endpoints).where(*unchanged).values(tls_warned=warned)).rowcount == 1
