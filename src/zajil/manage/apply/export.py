"""Write out what is stored as a configuration, less its defaults. Secrets are left out, or stand as masks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from zajil.core.endpoint_settings import Credentials, OAuth2, Settings
from zajil.core.rawjson import Raw
from zajil.core.roles import Right, Scope
from zajil.core.versions import FIRST_VERSION
from zajil.manage.accounts import queries as account_queries
from zajil.manage.accounts.models import AccountChange
from zajil.manage.accounts.service import get_account
from zajil.manage.apply import masks
from zajil.manage.apply.differences import EVERY_ROW
from zajil.manage.apply.event_types import OWN_FIELDS, StoredType, exact_value, read_types
from zajil.manage.apply.models import DeclaredSource, DeclaredType, DeclaredVersion, ExportQuery
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.endpoints.versions import VersionsInEffect
from zajil.manage.event_types import queries as type_queries
from zajil.manage.event_types.access import require_right
from zajil.manage.sources import queries as source_queries
from zajil.manage.sources.service import Sources
from zajil.manage.transactions import Caller, Transaction


@dataclass(frozen=True)
class Exporter:
    endpoints: Endpoints
    sources: Sources

    async def export(self, caller: Caller, query: ExportQuery) -> dict[str, Any]:
        """Unless one part is asked for, it gives all that the caller could apply."""
        require_right(caller.actor)
        only = "accounts" if query.account else query.only
        exported: dict[str, Any] = {}
        if only != "accounts":
            exported["event_types"] = await caller.read(_event_types)
        if only == "accounts" or (only is None and caller.actor.may(Right.OPERATE)):
            caller.actor.require(Right.OPERATE)
            ids = [query.account] if query.account else await caller.read(_account_ids)
            # A read for each, since any one read has a deadline.
            exported["accounts"] = [await caller.read(self._account, id, reveal=query.reveal) for id in ids]
        return exported

    def _account(self, tx: Transaction, id: str, *, reveal: bool) -> dict[str, Any]:
        shown = get_account(tx, id).model_dump(mode="json")
        fields = {"id": id, **_unlike_defaults(AccountChange, shown)}
        limits = {name: limit for name, limit in fields.pop("limits").items() if limit is not None}
        endpoints = endpoint_queries.page(tx.conn, Scope(id), EVERY_ROW)
        sources = source_queries.page(tx.conn, Scope(id), EVERY_ROW)
        versions = VersionsInEffect(tx)
        whole = [self._endpoint(tx, row, versions) for row in endpoints]
        return fields | _filled(
            limits=limits,
            endpoints=whole if reveal else list(map(masks.masked, whole)),
            sources=[self._source(tx, row.id) for row in sources],
        )

    def _endpoint(self, tx: Transaction, row: EndpointRow, versions: VersionsInEffect) -> dict[str, Any]:
        view = self.endpoints.view(tx, row, versions)
        shown = view.model_dump(mode="json") | {name: exact_value(it.text) for name, it in view if isinstance(it, Raw)}
        if row.kind != "http":
            del shown["url"]
        shown["oauth2"] = shown["oauth2"] and _unlike_defaults(
            OAuth2, {k: v or None for k, v in shown["oauth2"].items()}
        )
        # Only a summary of the certificates can be read.
        del shown["tls"]
        fields = {"id": row.id, **_unlike_defaults(Settings, shown), **_unlike_defaults(Credentials, shown)}
        # The defaults of these two depend on the server and on the profile.
        fields |= {"profile": row.profile, "max_body_bytes": row.max_body_bytes}
        if (profile := self.endpoints.profiles.get(row.profile)) and profile.max_body_bytes == row.max_body_bytes:
            del fields["max_body_bytes"]
        return fields if row.enabled else fields | {"enabled": False}

    def _source(self, tx: Transaction, id: str) -> dict[str, Any]:
        shown = self.sources.get(tx, id).model_dump(mode="json")
        return {"id": id, "adapter": shown["adapter"], **_unlike_defaults(DeclaredSource, shown)}


def _account_ids(tx: Transaction) -> list[str]:
    return sorted(it.id for it in account_queries.page(tx.conn, Scope(), EVERY_ROW, search="", trouble_first=False))


def _event_types(tx: Transaction) -> list[dict[str, Any]]:
    return list(map(_event_type, read_types(tx, sorted(type_queries.names(tx.conn))).values()))


def _event_type(stored: StoredType) -> dict[str, Any]:
    entry, versions = stored.entry, {}
    for number, version in stored.versions.items():
        content = {name: value for name, text in version.texts.items() if (value := exact_value(text)) is not None}
        shown = version.model_dump(mode="json", exclude={"json_schema", "example"})
        versions[str(number)] = content | _unlike_defaults(DeclaredVersion, shown)
    first = versions[str(FIRST_VERSION)]
    of_the_first = {name: first.pop(name) for name in ("schema", "example") if name in first}
    if not first:
        del versions[str(FIRST_VERSION)]
    own = _filled(**entry.model_dump(mode="json", include=set(OWN_FIELDS)))
    current = _unlike_defaults(DeclaredType, {"current_version": entry.current_version})
    named = {"name": entry.name, "description": entry.description}
    return named | own | of_the_first | current | _filled(versions=versions)


def _unlike_defaults(form: type[BaseModel], shown: Mapping[str, Any]) -> dict[str, Any]:
    """Return what is shown under the names of the form's fields, where it is not their default."""
    return {
        name: shown[name]
        for name, field in form.model_fields.items()
        if name in shown and shown[name] != field.get_default(call_default_factory=True)
    }


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
