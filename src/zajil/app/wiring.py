"""Build each part of one running Zajil from the parts that it uses. Nothing outside `app` sees the whole."""

from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING

from zajil.core.clock import Clock
from zajil.core.ids import Ids
from zajil.core.profiles import Profiles
from zajil.db.engines.database import Database
from zajil.engine.deliver.attempting import AttemptRunner
from zajil.engine.deliver.content import Contents
from zajil.engine.deliver.endpoint_cache import EndpointCache
from zajil.engine.deliver.polling import Pollers
from zajil.engine.deliver.recording import Recorder
from zajil.engine.deliver.sender import Sender
from zajil.engine.deliver.transforming import LazyTransformer
from zajil.engine.deliver.worker import Dispatcher
from zajil.engine.intake.drain import Drain
from zajil.engine.intake.outbox import OutboxPublisher
from zajil.engine.intake.plugins import PluginInbox
from zajil.engine.intake.rejects.queries import RejectStore
from zajil.engine.intake.rejects.retrying import RejectRetrier
from zajil.engine.intake.request_log import RequestLog
from zajil.engine.intake.webhooks import SourceInbox
from zajil.engine.publish.catalogue import SchemaChecker
from zajil.engine.publish.publisher import Publisher
from zajil.engine.publish.system_events import SystemEventPublisher
from zajil.engine.queue.wakeups import Wakeups
from zajil.infra.crypto import Vault
from zajil.infra.metrics import Metrics
from zajil.infra.settings import Settings
from zajil.journal import Journal
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.sessions import Links, Sessions
from zajil.manage.accounts.models import Limits
from zajil.manage.accounts.service import Accounts
from zajil.manage.apply.accounts import AccountApplier
from zajil.manage.apply.event_types import TypeChecker
from zajil.manage.apply.export import Exporter
from zajil.manage.apply.service import Applier
from zajil.manage.deliveries.commands import DeliveryCommands
from zajil.manage.deliveries.service import Deliveries
from zajil.manage.endpoints.ping import EndpointTester
from zajil.manage.endpoints.previews import Previewer
from zajil.manage.endpoints.rules import EndpointRules
from zajil.manage.endpoints.secrets import EndpointSecrets
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.endpoints.verification import Verification
from zajil.manage.event_types.reference import PublicCatalogue
from zajil.manage.event_types.service import EventTypes
from zajil.manage.event_types.versions import VersionChecker
from zajil.manage.events.backfill import Backfill
from zajil.manage.events.erasure import EventErasure
from zajil.manage.events.outbox_erasure import UnstoredEvents
from zajil.manage.events.routing import EventRouting
from zajil.manage.events.search import EventSearch
from zajil.manage.events.versions import EventVersions
from zajil.manage.rejects.service import Rejects
from zajil.manage.sources.refused import RefusedRequests
from zajil.manage.sources.service import Sources
from zajil.manage.transactions import Transactions
from zajil.manage.usage.monitoring import Monitoring

if TYPE_CHECKING:
    from zajil.engine.intake.consumers.consumer import Consumer
    from zajil.infra.tracing.spans import Tracing


@dataclass(kw_only=True)
class Parts:
    """The fields are what the gateway opens. Every other part is built from them, and starts no work of its own."""

    settings: Settings
    public_url: str
    profiles: Profiles
    clock: Clock
    chance: Random
    ids: Ids
    vault: Vault
    db: Database
    wakeups: Wakeups
    metrics: Metrics
    tracing: "Tracing | None" = None
    keyring: Keyring
    sender: Sender

    def __post_init__(self) -> None:
        self._build_engine()
        self._build_management()

    def _build_engine(self) -> None:
        settings, profiles, db, metrics = self.settings, self.profiles, self.db, self.metrics
        clock, ids, vault = self.clock, self.ids, self.vault
        self.journal = journal = Journal(clock, ids, settings.operator_account)
        self.schemas = SchemaChecker()
        self.publisher = publisher = Publisher(
            db=db,
            settings=settings,
            profiles=profiles,
            clock=clock,
            ids=ids,
            vault=vault,
            journal=journal,
            checker=self.schemas,
            wakeups=self.wakeups,
            metrics=metrics,
            tracing=self.tracing,
        )
        self.system_events = SystemEventPublisher(db, publisher, settings.operator_account)

        self.request_log = RequestLog(db)
        self.drain = Drain(db, publisher)
        self.outbox = OutboxPublisher(self.drain, journal, metrics)
        self.consumers = self._build_consumers() if settings.consumers else {}
        self.source_inbox = SourceInbox(
            db=db, clock=clock, ids=ids, vault=vault, metrics=metrics, publisher=publisher, request_log=self.request_log
        )
        self.plugin_inbox = PluginInbox(
            db=db, clock=clock, vault=vault, profiles=profiles, metrics=metrics, publisher=publisher
        )

        self.transformer = LazyTransformer(enabled=settings.transformations)
        self.contents = Contents(db, vault, clock, self.transformer, settings.reach(internal=False))
        self.attempt_runner = AttemptRunner(self.contents, self.sender, clock, self.chance)
        self.recorder = Recorder(journal, clock, metrics, self.tracing)
        self.pollers = Pollers(db, clock, profiles, vault, self.attempt_runner, self.recorder, self.wakeups.waiting)

    def _build_consumers(self) -> "dict[str, Consumer]":
        from zajil.engine.intake.consumers.consumer import Consumer
        from zajil.engine.intake.consumers.settings import read_consumers

        return {
            name: Consumer(
                name, it, settings=self.settings, drain=self.drain, journal=self.journal, metrics=self.metrics
            )
            for name, it in read_consumers(self.settings.consumers).items()
        }

    def _build_management(self) -> None:
        settings, profiles, filters = self.settings, self.profiles, self.publisher.filters
        self.transactions = Transactions(self.db, self.vault, self.journal, self.wakeups)
        self.monitoring = Monitoring(self.db, self.clock, self.ids, self.metrics)
        self.links = Links(self.public_url)
        self.sessions = Sessions(self.db, self.clock, self.keyring, self.links)
        limits = Limits(
            max_endpoints=settings.default_max_endpoints, max_events_per_second=settings.default_max_events_per_second
        )
        self.accounts = Accounts(limits, self.keyring)
        self.event_types = EventTypes(self.schemas, VersionChecker(self.schemas, self.publisher.downgrader))
        self.public_catalogue = PublicCatalogue(
            self.transactions, profiles[settings.default_profile], settings.portal.name
        )
        self.sources = Sources(self.public_url, self.request_log)
        self.refused_requests = RefusedRequests(self.public_url, self.source_inbox)

        rules = EndpointRules(
            profiles,
            settings.default_profile,
            settings.portal.profiles,
            settings.reach,
            self.public_url,
            settings.portal.kinds,
            lambda login: login.turned_off(settings),
        )
        self.endpoints = Endpoints(
            rules, settings.strict_event_types, self.transformer, self.keyring, settings.verify_endpoints
        )
        self.secrets = EndpointSecrets(profiles)
        versioner = self.publisher.versioner
        self.tester = EndpointTester(profiles, self.event_types, self.contents, self.sender, self.tracing, versioner)
        self.verification = Verification(self.endpoints, self.tester, self.transactions)
        self.previewer = Previewer(
            rules, filters, self.transformer, self.contents, self.clock, self.ids, self.vault, versioner
        )

        event_versions = EventVersions(versioner)
        account_applier = AccountApplier(self.accounts, self.endpoints, self.secrets, self.sources)
        self.applier = Applier(TypeChecker(self.event_types.versions), account_applier)
        self.exporter = Exporter(self.endpoints, self.sources)

        self.deliveries = Deliveries(profiles)
        self.delivery_commands = DeliveryCommands(filters, event_versions)
        self.event_search = EventSearch(filters, self.clock)
        self.event_routing = EventRouting(profiles, filters, event_versions)
        self.backfill = Backfill(profiles, filters, self.metrics, settings.retention, event_versions)
        store, formats = RejectStore(self.db.is_shared), {name: it.format for name, it in self.consumers.items()}
        retrier = RejectRetrier(store, self.drain, formats)
        self.rejects = Rejects(store, retrier)
        unstored = UnstoredEvents(self.db.is_shared, retrier)
        self.event_erasure = EventErasure(profiles, settings.retention, unstored, versioner)

    def new_dispatcher(self, *, slots: int) -> Dispatcher:
        cache = EndpointCache(self.profiles, self.vault, self.chance)
        return Dispatcher(self.db, self.clock, self.chance, cache, self.attempt_runner, self.recorder, slots=slots)
