"""What any transaction may append beside its own change: audit entries, notices and system events."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from zajil.core.clock import Clock
from zajil.core.events import AUDIT_RECORDED, OWN_PREFIX
from zajil.core.health import DisabledReason
from zajil.core.ids import Ids
from zajil.core.outages import Outage
from zajil.core.roles import Actor
from zajil.db import privacy, private_endpoints
from zajil.infra.logs import log
from zajil.journal import audit, queries, system_events
from zajil.journal.changes import Changes
from zajil.journal.notices import WORDINGS
from zajil.journal.queries import PendingEvent
from zajil.journal.system_events import DeadLetter


@dataclass(frozen=True)
class Journal:
    """Call each method in the transaction of its cause, so that the entry commits with it or not at all."""

    clock: Clock
    ids: Ids
    operator_account: str | None
    """The account that also gets the system events about other accounts' endpoints."""

    def audit(
        self,
        conn: Connection,
        actor: Actor,
        action: str,
        account_id: str | None,
        target: str,
        /,
        *,
        changes: Changes | None = None,
        operator_only: bool = False,
        **details: Any,
    ) -> None:
        """Record who did what to which thing. `details` may name fields, but never hold a secret."""
        entry = audit.AuditRow(
            id=self.ids.new("aud"),
            account_id=account_id,
            at=self.clock.now(),
            actor=actor.name,
            actor_label=actor.label,
            actor_role=actor.role,
            action=action,
            target=target,
            target_name=audit.name_of_target(conn, action, account_id, target),
            details=details,
            changes=changes or None,
            private=operator_only or audit.is_private_action(conn, action, target, details),
        )
        audit.add(conn, entry)
        if self.operator_account and audit.is_streamed(conn, self.operator_account):
            # Viewers can read that account's events, so it carries only what a viewer may see.
            self._add_events(conn, AUDIT_RECORDED, [(self.operator_account, entry.shown_to(None))])

    def notify(self, conn: Connection, account_id: str | None, kind: str, facts: Mapping[str, str]) -> None:
        """Add a notice for the console and for the account's admins by mail.

        With no account it is the operator's, and is mailed to the admins of the operator's account.
        """
        now = self.clock.now()
        addressee = account_id or self.operator_account
        admins = queries.admins_of(conn, addressee) if addressee else None
        is_private = "endpoint_id" in facts and bool(private_endpoints.among(conn, [facts["endpoint_id"]]))
        recipients = admins.admin_emails if admins and not is_private else []
        queries.add_notice(
            conn,
            id=self.ids.new("ntc"),
            account_id=account_id,
            kind=kind,
            facts=dict(facts),
            locale=admins.locale if admins and admins.locale else "en",
            recipients=recipients,
            private=is_private,
            created_at=now,
            mail_due_at=now if recipients else None,
        )
        log.warning("notice", kind=kind, account_id=account_id, subject=WORDINGS[kind].subject.format_map(facts))

    def deliveries_died(self, conn: Connection, letters: Iterable[DeadLetter]) -> None:
        """A dead system event raises no other, which could loop. Nor does a private one: the account would see it."""
        if others := [dead for dead in letters if not dead.event_type.startswith(OWN_PREFIX)]:
            private = privacy.types(conn)
            hidden = private_endpoints.among(conn, {it.endpoint_id for it in others})
            public = [it for it in others if it.event_type not in private and it.endpoint_id not in hidden]
            self._add_events(conn, system_events.DELIVERY_DEAD, [(it.account_id, it._asdict()) for it in public])

    def endpoint_disabled(self, conn: Connection, account_id: str, endpoint_id: str, reason: DisabledReason) -> None:
        data = {"endpoint_id": endpoint_id, "reason": reason}
        self._add_health_event(conn, system_events.ENDPOINT_DISABLED, account_id, data)

    def endpoint_failing(
        self, conn: Connection, account_id: str, endpoint_id: str, *, since: str, failure_count: int, outage: Outage
    ) -> None:
        data = {"account_id": account_id, "endpoint_id": endpoint_id, "failing_since": since}
        failures = {"failure_count": failure_count, "cause": outage.cause, "status_code": outage.status_code}
        self._add_health_event(conn, system_events.ENDPOINT_FAILING, account_id, data | failures)

    def endpoint_recovered(self, conn: Connection, account_id: str, endpoint_id: str, *, since: str) -> None:
        data = {"account_id": account_id, "endpoint_id": endpoint_id, "failing_since": since}
        self._add_health_event(conn, system_events.ENDPOINT_RECOVERED, account_id, data)

    def secret_revoked(self, conn: Connection, account_id: str, endpoint_id: str, actor: Actor) -> None:
        if not private_endpoints.among(conn, [endpoint_id]):
            data = {"endpoint_id": endpoint_id, "actor": actor.name}
            self._add_events(conn, system_events.SECRET_REVOKED, [(account_id, data)])

    def _add_health_event(self, conn: Connection, type: str, account_id: str, data: dict[str, Any]) -> None:
        """Both the endpoint's account and the operator's get one. Only the operator's hears of a private endpoint."""
        by_account = {} if private_endpoints.among(conn, [data["endpoint_id"]]) else {account_id: data}
        if self.operator_account:
            by_account[self.operator_account] = {"account_id": account_id} | data
        self._add_events(conn, type, by_account.items())

    def _add_events(self, conn: Connection, type: str, events: Iterable[tuple[str, dict[str, Any]]]) -> None:
        now = self.clock.now()
        queries.add_pending_events(
            conn,
            [
                PendingEvent(account, self.ids.new("owe"), type, json.dumps(data).encode(), now)
                for account, data in events
            ],
        )
