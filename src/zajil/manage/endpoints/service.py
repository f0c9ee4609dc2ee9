"""Create, read, change and delete endpoints: the URLs that an account subscribes to events."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from zajil.core.endpoint_settings import Settings
from zajil.core.errors import Conflict, Invalid
from zajil.core.profiles import Profiles
from zajil.core.roles import Actor, Right, Scope
from zajil.db import installation, privacy
from zajil.engine import LazyTransformer, replace_current
from zajil.manage import lookups
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.queries import remove_keys_within
from zajil.manage.accounts import erasure
from zajil.manage.deliveries.commands import make_held_due
from zajil.manage.endpoints import concealing, holding, queries
from zajil.manage.endpoints.auditing import audit_change
from zajil.manage.endpoints.models import CreatedEndpoint, Endpoint, EndpointChange, NewEndpoint, shown_fields
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.rules import EndpointRules, names_of, require_rights
from zajil.manage.endpoints.secrets import choose_secret, require_own_secret
from zajil.manage.endpoints.versions import VersionsInEffect
from zajil.manage.event_types.service import check_subscriptions
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.sources import queries as source_queries
from zajil.manage.transactions import Caller, Transaction

Precondition = Callable[[Endpoint], None]
"""Sees the endpoint as it stands, under the lock, and raises to refuse a change."""


@dataclass(frozen=True)
class Endpoints:
    """Await `before_create` or `before_change` first, and `after_delete` last. They do what is too slow for a lock."""

    rules: EndpointRules
    strict_event_types: bool
    transformer: LazyTransformer
    keyring: Keyring
    verifies_urls: bool

    @property
    def profiles(self) -> Profiles:
        return self.rules.profiles

    def get(self, tx: Transaction, id: str) -> Endpoint:
        return self.view(tx, lookups.endpoint(tx.conn, tx.actor.require(Right.READ), id))

    def list(self, tx: Transaction, account_id: str, query: PageQuery) -> Page[Endpoint]:
        scope = tx.actor.require(Right.READ, account_id)
        lookups.account(tx.conn, account_id)
        rows = queries.page(tx.conn, scope, query.window)
        versions = VersionsInEffect(tx)
        return page_of(query, rows, lambda row: self.view(tx, row, versions), order="position")

    def view(self, tx: Transaction, row: EndpointRow, versions: VersionsInEffect | None = None) -> Endpoint:
        return Endpoint.model_validate(self._shown(tx, row, versions) | concealing.settings_of(tx.actor, row))

    def _shown(self, tx: Transaction, row: EndpointRow, versions: VersionsInEffect | None = None) -> dict[str, Any]:
        shown = shown_fields(row, public_url=self.rules.public_url, now=tx.now)
        return shown | {"event_versions": (versions or VersionsInEffect(tx)).of(row)}

    async def before_create(self, caller: Caller, account_id: str, form: NewEndpoint) -> None:
        """Compile the form's code in the sandbox, unless something cheaper already refuses the form."""
        if form.transformation is not None:
            caller.actor.require(Right.MANAGE, account_id)
            await caller.read(self.rules.for_new, account_id, form, id="")
            await self.transformer.check(account_id, form.transformation)

    def create(self, tx: Transaction, account_id: str, form: NewEndpoint) -> CreatedEndpoint:
        scope = tx.actor.require(Right.MANAGE, account_id)
        id = form.id or tx.ids.new("ep")
        values = self.rules.for_new(tx, account_id, form, id=id)
        profile = self.profiles[values["profile"]]
        if form.secret is not None:
            require_own_secret(profile, account_id)
        secret = None if profile.secret_per_account else choose_secret(profile, form.secret)
        public_key = profile.scheme.public_key(secret) if secret else None

        if form.all_accounts:
            installation.mark_catalogue_changed(tx.conn)
        else:
            # Its key decides which versions it starts on, so no change of a current version may be under way.
            installation.hold(tx.conn)
        account = lookups.account_for_change(tx.conn, account_id)
        erasure.require_unused(queries.get_even_if_deleted(tx.conn, id), "endpoint")
        if form.id is not None:
            lookups.require_free_name(queries.with_uid(tx.conn, scope, id), by=id, noun="endpoint", field="id")
        _require_free_uid(tx, scope, id, form.uid)
        private_types = _private_types_after(tx, added=form.event_types)
        if not (private_types or form.all_accounts):
            _require_room(tx, account_id, account.max_endpoints)
        self._require_known(tx, account_id, form, event_types=form.event_types, source_ids=form.source_ids)

        held = {} if form.enabled else holding.disabled(tx.now)
        if self.verifies_urls and holding.address_to_verify(values):
            held |= holding.unverified(tx.now, is_enabled=form.enabled)
        queries.create(
            tx.conn,
            tx.vault,
            values,
            **held,
            id=id,
            account_id=account_id,
            position=tx.ids.new("pos"),
            secret_set_at=tx.now if secret else None,
            public_key=public_key,
            passes_through=profile.passes_through,
            private_types=private_types,
            created_at=tx.now,
        )
        if secret:
            replace_current(tx.conn, id, tx.vault.seal(secret), old_expires_at=None)
        tx.audit("endpoint.created", account_id, id)
        shown = self._shown(tx, lookups.endpoint(tx.conn, scope, id))
        return CreatedEndpoint.model_validate(shown | {"secret": None if public_key else secret})

    async def before_change(self, caller: Caller, id: str, form: EndpointChange) -> None:
        """Compile new code in the sandbox, and make due the deliveries that enabling the endpoint will release."""
        scope = caller.actor.require(Right.MANAGE)
        enables = form.enabled and "enabled" in form.model_fields_set
        if form.transformation is None and not enables:
            return
        row = await caller.read(lambda tx: lookups.endpoint(tx.conn, scope, id))
        # Code that is already saved is not compiled, so that an endpoint can be written back where code is turned off.
        if form.transformation and form.transformation != concealing.code_of(caller.actor, row, row.transformation):
            require_rights(caller.actor, ["transformation"], internal=row.internal)
            await self.transformer.check(row.account_id, form.transformation)
        if enables and not row.enabled:
            # A request that will be refused must not touch the deliveries. They are made due before the endpoint is
            # enabled, so that one which is sent at once and fails again keeps its new place in the schedule.
            await caller.read(self._checked_change, row, form)
            await make_held_due(caller, row.account_id, id)

    def change(
        self, tx: Transaction, id: str, form: EndpointChange, *, precondition: Precondition | None = None
    ) -> Endpoint:
        scope = tx.actor.require(Right.MANAGE)
        row = lookups.locked_endpoint(tx.conn, scope, id)
        if precondition:
            precondition(self.view(tx, row))
        if changes := self._checked_change(tx, row, form):
            save_changes(tx, row, changes, **holding.after_change(row, changes, tx.now, verifies=self.verifies_urls))
            audit_change(tx, row, names_of(changes, form))
        if "enabled" in form.model_fields_set and form.enabled != row.enabled:
            # The change above may have given it a URL that awaits verification.
            row = lookups.endpoint(tx.conn, scope, id)
            state = holding.enabled(row, tx.now) if form.enabled else holding.disabled(tx.now)
            queries.change(tx.conn, id, **state, paused_until=None, updated_at=tx.now)
            tx.audit("endpoint.enabled" if form.enabled else "endpoint.disabled", row.account_id, id)
        tx.wake([(row.account_id, id)])
        return self.view(tx, lookups.endpoint(tx.conn, scope, id))

    def delete(self, tx: Transaction, id: str) -> None:
        """Mark the endpoint as deleted. Its rows are erased afterwards, a few at a time."""
        row = lookups.endpoint_for_change(tx.conn, tx.actor.require(Right.MANAGE), id)
        queries.change(tx.conn, id, deleted_at=tx.now, uid=None)
        remove_keys_within(tx.conn, row.account_id, id)
        tx.audit("endpoint.deleted", row.account_id, id)
        tx.after_commit(self.keyring.forget)

    async def after_delete(self, caller: Caller, id: str) -> None:
        await erasure.begin(caller, erasure.erase_some_of_endpoint, id)

    def _checked_change(self, tx: Transaction, row: EndpointRow, form: EndpointChange) -> dict[str, Any]:
        """Return the settings and credentials that the form would change, or raise. This writes nothing."""
        changes = self.rules.for_change(tx, form, row)
        added_types = set(changes.get("event_types", ())) - set(row.event_types)
        added_sources = set(changes.get("source_ids", ())) - set(row.source_ids)
        self._require_known(tx, row.account_id, row, event_types=added_types, source_ids=added_sources)
        _require_free_uid(tx, tx.actor.require(Right.MANAGE, row.account_id), row.id, changes.get("uid"))
        return changes

    def _require_known(
        self,
        tx: Transaction,
        account_id: str,
        endpoint: Settings,
        *,
        event_types: Collection[str],
        source_ids: Collection[str],
    ) -> None:
        """A mistyped name would leave the endpoint with no events, and no sign of why."""
        scope = Scope(None if endpoint.all_accounts else account_id)
        if source_ids and (unknown := set(source_ids) - source_queries.ids_among(tx.conn, scope, source_ids)):
            whose = "There is" if endpoint.all_accounts else "This account has"
            raise Invalid(f"{whose} no source {min(unknown)!r}. Check the id.", field="source_ids")
        if self.strict_event_types and event_types:
            check_subscriptions(tx.conn, tx.actor.require(Right.MANAGE, account_id), event_types)


def may_handle(actor: Actor, endpoint: Endpoint) -> bool:
    """Whether the caller may change and use the endpoint. An account may only look at its internal ones."""
    return actor.may(Right.MANAGE) and not lookups.is_reserved(actor.scope, internal=endpoint.internal)


def save_changes(tx: Transaction, row: EndpointRow, changes: Mapping[str, Any], **state: Any) -> None:
    """Store what `EndpointRules.for_change` returned. An edit by whoever runs the endpoint also ends its pause."""
    added = set(changes.get("event_types", ())) - set(row.event_types)
    state["private_types"] = _private_types_after(tx, added=added, before=row.private_types or ())
    if not lookups.is_reserved(tx.actor.scope, internal=row.internal):
        state["paused_until"] = None
    queries.change_settings(tx.conn, tx.vault, row, changes, **state, updated_at=tx.now)


def _private_types_after(tx: Transaction, *, added: Collection[str], before: Collection[str] = ()) -> list[str] | None:
    """Return the private types that an endpoint receives after a change that adds these names to its `event_types`.

    Only the operator subscribes an endpoint to a private type. A name that was there already does not count, because
    the account may have written it before the type became private.
    """
    if not tx.actor.may(Right.OPERATE):
        # The account may have pointed the endpoint anywhere, so the operator's earlier subscriptions end here.
        return None
    return sorted({*before, *(privacy.types(tx.conn).intersection(added) if added else ())}) or None


def _require_free_uid(tx: Transaction, scope: Scope, id: str, uid: str | None) -> None:
    if uid is not None:
        for holder in (queries.get(tx.conn, scope, uid), queries.with_uid(tx.conn, scope, uid)):
            lookups.require_free_name(holder, by=id, noun="endpoint", field="uid")


def _require_room(tx: Transaction, account_id: str, limit: int | None) -> None:
    """The account's row is locked by now, so two creations cannot both take the last place."""
    if limit is not None and queries.count(tx.conn, Scope(account_id, sees_private=False)) >= limit:
        raise Conflict(
            f"This account has reached its limit on endpoints, which is {limit:,}. "
            "Delete one, or ask the operator to raise the limit.",
            code="too_many_endpoints",
        )
