"""Take an event from a RolChat plugin, after the five checks that RolChat asks of every receiver."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.errors import NotFound, ZajilError
from zajil.core.profiles import Profiles
from zajil.core.secrets import usable
from zajil.db.engines.database import Database
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.queries import load_endpoints
from zajil.engine.intake.arrival import Arrival, publish_if_new, work_on
from zajil.engine.intake.inbound import queries
from zajil.engine.log import events, seen
from zajil.engine.publish.publisher import Publisher
from zajil.infra.batcher import GroupCommit
from zajil.infra.crypto import Vault
from zajil.infra.metrics import Metrics
from zajil.providers import plugin
from zajil.providers.adapter import Refusal, Request
from zajil.verify import Webhook
from zajil.verify.receiver import NONCE_SECONDS

# Timestamps count whole seconds, so one stays fresh for a second longer than twice the tolerance.
_NONCES_KEPT_FOR: Micros = (NONCE_SECONDS + 1) * SECOND
_REQUESTS_PER_TRANSACTION = 200


@dataclass(kw_only=True)
class PluginInbox:
    db: Database
    clock: Clock
    vault: Vault
    profiles: Profiles
    metrics: Metrics
    publisher: Publisher

    def __post_init__(self) -> None:
        self._lookups = GroupCommit(self._look_up, most=_REQUESTS_PER_TRANSACTION, owner=str)
        self._nonces = GroupCommit(self._use_nonces, most=_REQUESTS_PER_TRANSACTION, owner=lambda nonce: nonce[0])

    async def receive(self, endpoint_id: str, arrival: Arrival) -> None:
        """Return once the event is on disk, or is known to be a repeat."""
        try:
            if (sender := await self._lookups.submit(endpoint_id)) is None:
                raise NotFound("No enabled endpoint with the rolchat profile has this id. Check the id.")
            async with arrival.admit(sender.account_id, sender.settings.allowed_source_ips) as request:
                await self._take(sender, request)
        except (Refusal, ZajilError) as refusal:
            self.metrics.inbound_refusals.labels("plugin", refusal.status).inc()
            raise

    async def _take(self, sender: Endpoint, request: Request) -> None:
        now, wall, scheme = self.clock.now(), self.clock.wall(), sender.profile.scheme
        secrets = [self.vault.open(secret.sealed) for secret in usable(sender.secrets, now=now)]
        nonce = await work_on(request, lambda: plugin.authenticate(scheme, request, secrets, now=wall))
        if nonce and not await self._nonces.submit((sender.account_id, f"nonce:{sender.id}:{nonce}")):
            reason = f"{scheme.nonce_header} was used before. Send a new one with every request, retries included."
            raise Refusal(409, "replayed_nonce", reason)
        webhook, event = await work_on(request, lambda: plugin.read(scheme, request, endpoint_id=sender.id, now=wall))
        if not await self._is_our_own(sender, webhook):
            seen_by = f"plugin:{sender.id}"
            await publish_if_new(self.publisher, sender.account_id, [event], seen_by=seen_by, sender_id=sender.id)

    async def _is_our_own(self, sender: Endpoint, webhook: Webhook) -> bool:
        """Both directions are signed alike, so whoever sees a delivery could post it back as the plugin's."""
        if not webhook.id.startswith("evt_"):
            return False
        # A test is stored only after its answer has come, so until then it is known by its content.
        if (webhook.type, webhook.data) == ("ping", {"endpoint_id": sender.id}):
            return True
        return await self.db.read(events.account_of, webhook.id) == sender.account_id

    async def _look_up(self, ids: Sequence[str]) -> list[Endpoint | None]:
        return await self.db.read(self._read_plugins, ids)

    def _read_plugins(self, conn: Connection, ids: Sequence[str]) -> list[Endpoint | None]:
        profiles = [name for name, profile in self.profiles.items() if profile.sends_in]
        loaded = load_endpoints(conn, queries.plugins(conn, set(ids), profiles), self.profiles, self.vault)
        return [loaded.get(id) for id in ids]

    async def _use_nonces(self, nonces: Sequence[tuple[str, str]]) -> list[bool]:
        """Remember the nonces, and return whether each was new. Of two equal ones in a group, only the first is."""
        now = self.clock.now()
        new = await self.db.write(seen.remember_if_new, nonces, now=now, keep=_NONCES_KEPT_FOR)
        return [nonce in new and nonces.index(nonce) == place for place, nonce in enumerate(nonces)]
