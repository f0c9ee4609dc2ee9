"""Who may call each route, and a request that it accepts. A route with no rule here fails the tests."""

from dataclasses import dataclass
from itertools import count
from string import Formatter

from tests.engine.intake import sending
from tests.manage.kit import bearer, new_key
from tests.support.rejects import add_reject

OPERATOR = {"operator"}
PUBLISHERS = {"operator", "publisher"}
OWNERS = {"operator", "owner"}
ADMINS = OWNERS | {"admin"}
READERS = ADMINS | {"viewer"}
CATALOGUE_WRITERS = {"operator", "catalogue"}
CATALOGUE_READERS = READERS | {"publisher", "plugin", "catalogue"}
ROLES = CATALOGUE_READERS | {"metrics"}

_numbers = count()


@dataclass
class Rule:
    roles: set[str]
    id: str | None = None
    """What `{id}` stands for: the name of a method of `Tenant`."""
    body: dict | None = None
    audit: str | None = None
    """The action that it writes to the audit log."""
    sends: bool = False
    """Whether it makes a request of its own at once."""


EVENT = {"type": "order.paid", "data": {}}
# No test that sends anything uses this address, and the stub resolver does not know it.
NOWHERE = "https://nowhere.example/hook"
AS_IT_IS = "function downgrade(data) { return data }"

RULES = {
    "GET /metrics": Rule(OPERATOR | {"metrics"}),
    "POST /accounts": Rule(OPERATOR, body={"id": "{unique}"}, audit="account.created"),
    "GET /accounts": Rule(READERS),
    "GET /accounts/{account}": Rule(READERS),
    "PATCH /accounts/{account}": Rule(OWNERS, body={"name": "{unique}"}, audit="account.changed"),
    "DELETE /accounts/{account}": Rule(OPERATOR, "spare_account", audit="account.deleted"),
    "GET /accounts/{account}/automation/secret": Rule(ADMINS, audit="automation_secret.viewed"),
    "POST /accounts/{account}/automation/secret/rotate": Rule(ADMINS, body={}, audit="automation_secret.rotated"),
    "GET /accounts/{account}/audit": Rule(ADMINS),
    "GET /usage": Rule(OPERATOR),
    "GET /accounts/{account}/usage": Rule(READERS),
    "GET /delays": Rule(OPERATOR),
    "GET /audit": Rule(OPERATOR),
    "POST /accounts/{account}/portal-links": Rule(READERS, body={"role": "viewer"}, audit="portal_link.created"),
    "GET /accounts/{account}/portal-links": Rule(ADMINS),
    "DELETE /portal-links/{id}": Rule(ADMINS, "portal_link", audit="portal_link.ended"),
    "POST /sign-in-links": Rule(OPERATOR, audit="sign_in_link.created"),
    "POST /keys": Rule(OWNERS, body={"role": "viewer", "account_id": "{account}"}, audit="key.created"),
    "GET /keys": Rule(OWNERS),
    "DELETE /keys/{id}": Rule(OWNERS, "spare_key", audit="key.deleted"),
    "POST /accounts/{account}/endpoints": Rule(
        ADMINS, body={"url": NOWHERE, "event_types": ["never"]}, audit="endpoint.created"
    ),
    "GET /accounts/{account}/endpoints": Rule(READERS),
    "GET /endpoints/{id}": Rule(READERS, "plugin"),
    "PATCH /endpoints/{id}": Rule(ADMINS, "spare_endpoint", {"description": "Billing"}, "endpoint.changed"),
    "DELETE /endpoints/{id}": Rule(ADMINS, "spare_endpoint", audit="endpoint.deleted"),
    "POST /endpoints/{id}/test": Rule(ADMINS | {"plugin"}, "plugin", audit="endpoint.tested", sends=True),
    "POST /endpoints/{id}/verify": Rule(ADMINS, "plugin", audit="endpoint.challenged", sends=True),
    "POST /endpoints/{id}/approve": Rule(OPERATOR, "spare_endpoint", {}, "endpoint.approved"),
    "POST /endpoints/{id}/poll": Rule(ADMINS | {"plugin"}, "poller", {}),
    "POST /endpoints/{id}/ack": Rule(ADMINS | {"plugin"}, "poller", {}),
    "POST /accounts/{account}/previews": Rule(ADMINS, body={"event": EVENT}),
    "POST /endpoints/{id}/secret/rotate": Rule(ADMINS, "spare_endpoint", {}, "secret.rotated"),
    "POST /endpoints/{id}/secret/revoke": Rule(ADMINS, "spare_endpoint", {}, "secret.revoked"),
    "DELETE /endpoints/{id}/secret/previous": Rule(ADMINS, "rotated_endpoint", audit="secret.previous_ended"),
    "POST /accounts/{account}/events": Rule(PUBLISHERS, body=EVENT),
    "POST /accounts/{account}/events/batch": Rule(PUBLISHERS, body={"events": [EVENT]}),
    "POST /events/batch": Rule(PUBLISHERS, body={"events": [{**EVENT, "account_id": "acme"}]}),
    "GET /accounts/{account}/events": Rule(READERS),
    "GET /events/{id}": Rule(READERS, "event"),
    "DELETE /events/{id}": Rule(OPERATOR, "event", audit="event.erased"),
    "GET /events/{id}/routing": Rule(READERS, "event"),
    "POST /accounts/{account}/events/erase": Rule(OPERATOR, "tagged_event", {"tag": "user-1"}, "events.erased"),
    "POST /endpoints/{id}/recover": Rule(ADMINS, "disabled_endpoint", {}, "endpoint.enabled"),
    "POST /endpoints/{id}/backfill": Rule(
        ADMINS, "latecomer", {"since": "2020-01-01T00:00:00Z"}, "endpoint.backfilled"
    ),
    "GET /accounts/{account}/deliveries/export": Rule(READERS | {"plugin"}),
    "GET /accounts/{account}/deliveries": Rule(READERS | {"plugin"}),
    "GET /accounts/{account}/deliveries/summary": Rule(READERS | {"plugin"}),
    "GET /deliveries": Rule(OPERATOR),
    "GET /deliveries/{id}": Rule(READERS | {"plugin"}, "pending"),
    "POST /deliveries/{id}/retry": Rule(ADMINS, "pending", audit="delivery.retried"),
    "POST /deliveries/{id}/replay": Rule(ADMINS, "dead", audit="delivery.replayed"),
    "POST /deliveries/{id}/cancel": Rule(ADMINS, "pending", audit="delivery.cancelled"),
    "POST /accounts/{account}/deliveries/retry": Rule(ADMINS, "pending", {}, "deliveries.retried"),
    "POST /accounts/{account}/deliveries/replay": Rule(ADMINS, "dead", {}, "deliveries.replayed"),
    "POST /accounts/{account}/deliveries/cancel": Rule(ADMINS, "pending", {}, "deliveries.cancelled"),
    "GET /rejects": Rule(OPERATOR),
    "GET /rejects/{id}": Rule(OPERATOR, "reject"),
    "POST /rejects/{id}/retry": Rule(OPERATOR, "reject", audit="reject.retried"),
    "DELETE /rejects/{id}": Rule(OPERATOR, "reject", audit="reject.discarded"),
    "POST /rejects/retry": Rule(OPERATOR, "reject", {}, "rejects.retried"),
    "POST /rejects/discard": Rule(OPERATOR, "reject", {}, "rejects.discarded"),
    "GET /unknown-event-types": Rule(OPERATOR),
    "GET /catalogue/openapi.json": Rule(CATALOGUE_READERS),
    "GET /event-types": Rule(CATALOGUE_READERS),
    "GET /event-types/{name}": Rule(CATALOGUE_READERS, "event_type"),
    "PUT /event-types/{name}": Rule(CATALOGUE_WRITERS, "event_type", {"description": "Paid"}, "event_type.saved"),
    "PATCH /event-types/{name}": Rule(CATALOGUE_WRITERS, "event_type", {"private": True}, "event_type.saved"),
    "DELETE /event-types/{name}": Rule(CATALOGUE_WRITERS, "event_type", audit="event_type.deleted"),
    "GET /event-types/{name}/versions": Rule(CATALOGUE_READERS, "versioned_type"),
    "GET /event-types/{name}/versions/{version}": Rule(CATALOGUE_READERS, "versioned_type"),
    "PUT /event-types/{name}/versions/{version}": Rule(
        CATALOGUE_WRITERS, "versioned_type", {"example": "{unique}", "downgrade": AS_IT_IS}, "event_type.version_saved"
    ),
    "PATCH /event-types/{name}/versions/{version}": Rule(
        CATALOGUE_WRITERS, "outdated_type", {"sunset_date": "2040-01-01"}, "event_type.version_saved"
    ),
    "DELETE /event-types/{name}/versions/{version}": Rule(
        CATALOGUE_WRITERS, "versioned_type", audit="event_type.version_deleted"
    ),
    "GET /event-types/{name}/versions/{version}/accounts": Rule(OPERATOR, "versioned_type"),
    "GET /configuration": Rule(CATALOGUE_WRITERS),
    "PATCH /configuration": Rule(
        CATALOGUE_WRITERS, "event_type", {"event_types": [{"name": "parcel.sent", "private": True}]}, "event_type.saved"
    ),
    "POST /accounts/{account}/sources": Rule(
        ADMINS, body={"adapter": "github", "credentials": {"secret": "for-github"}}, audit="source.created"
    ),
    "GET /accounts/{account}/sources": Rule(ADMINS),
    "GET /sources/{id}": Rule(ADMINS, "source"),
    "PATCH /sources/{id}": Rule(ADMINS, "source", {"name": "Repositories"}, "source.changed"),
    "DELETE /sources/{id}": Rule(ADMINS, "source", audit="source.deleted"),
    "DELETE /sources/{id}/credentials/previous": Rule(
        ADMINS, "rotated_source", audit="source.previous_credentials_ended"
    ),
    "GET /sources/{id}/requests": Rule(ADMINS, "source"),
    "GET /sources/{id}/refused-requests": Rule(ADMINS, "source"),
    "GET /refused-requests/{id}": Rule(ADMINS, "refused_request"),
    "POST /sources/{id}/requests/retry": Rule(ADMINS, "mended_source", {}, "source.requests_retried"),
    "POST /sources/{id}/requests/discard": Rule(ADMINS, "mended_source", {}, "source.requests_discarded"),
    "POST /sources/{id}/assignments": Rule(
        OPERATOR, "shared_source", {"value": "acct_1", "account_id": "{account}"}, "assignment.created"
    ),
    "GET /sources/{id}/assignments": Rule(OPERATOR, "shared_source"),
    "DELETE /assignments/{id}": Rule(OPERATOR, "assignment", audit="assignment.deleted"),
    "POST /plugins/{id}/webhook-secret/rotate": Rule(ADMINS, "spare_endpoint", {}, "secret.rotated"),
    "POST /plugins/{id}/webhook-secret/revoke": Rule(ADMINS, "spare_endpoint", {}, "secret.revoked"),
    "GET /plugins/{id}/webhook-dlq": Rule(READERS | {"plugin"}, "plugin"),
    "POST /plugins/{id}/webhook-dlq/{entry_id}/replay": Rule(ADMINS, "plugin", audit="delivery.replayed"),
    "POST /webhooks/test-signature": Rule({"plugin"}, audit="endpoint.tested", sends=True),
}

# These take no key. The inbound ones ask for a signature instead.
INBOUND = {
    "POST /webhooks/plugins/{endpoint_id}",
    "POST /webhooks/{category}/{adapter}",
    "GET /webhooks/{category}/{adapter}",
    "POST /webhooks/{category}/{adapter}/{source_id}",
    "GET /webhooks/{category}/{adapter}/{source_id}",
}
KEYLESS = {"GET /healthz", "GET /readyz", *INBOUND}


async def openapi_document(zajil):
    return (await zajil.http.get(f"{zajil.url}/openapi.json")).json()


def operations(document):
    return {
        f"{method.upper()} {path.removeprefix('/api/v1')}": operation
        for path, by_method in document["paths"].items()
        for method, operation in by_method.items()
    }


def names_in(route):
    return [name for _, name, _, _ in Formatter().parse(route) if name]


async def send(zajil, route, values, body, key, **options):
    method, path = route.split()
    values = {"version": 1, **values}
    url = zajil.url + path if path in ("/metrics", "/healthz", "/readyz") else path.format_map({"version": 1} | values)
    request = zajil.http.build_request(method, url, json=body, **options)
    del request.headers["Authorization"]
    request.headers.update(bearer(key) if key else {})
    return await zajil.http.send(request)


class Tenant:
    """An account with a plugin and a key of each role. Its other methods each return the id of something in it."""

    poller_id = None

    @classmethod
    async def create(cls, zajil, id, url=NOWHERE):
        self = cls()
        self.zajil, self.id = zajil, id
        # Routes need deliveries that are still pending, and nothing may be sent to a URL that a fuzzer made up.
        zajil.hold()
        await zajil.account(id)
        self.plugin_id = (await zajil.endpoint(url, id, profile="rolchat"))["id"]
        self.keys = {role: await new_key(zajil, role, id) for role in ("publisher", "owner", "admin", "viewer")}
        self.keys["plugin"] = await new_key(zajil, "plugin", id, endpoint_id=self.plugin_id)
        self.keys |= {role: await new_key(zajil, role, None) for role in ("metrics", "catalogue", "operator")}
        return self

    def key_for(self, route, role):
        """A plugin key is for one endpoint, so the polling one has its own."""
        return self.poller_key if (RULES[route].id, role) == ("poller", "plugin") else self.keys[role]

    async def request_for(self, route):
        """Make what the route needs, and return the values for its path, and its body."""
        rule = RULES[route]
        id = await getattr(self, rule.id)() if rule.id else None
        values = {"id": id, "name": id, "version": 2, "account": id if rule.id == "spare_account" else self.id}
        if "{entry_id}" in route:
            values["entry_id"] = await self.dead()
        fill = {"{account}": self.id, "{unique}": f"new-{next(_numbers)}"}
        body = rule.body and {name: fill.get(str(value), value) for name, value in rule.body.items()}
        return {name: values[name] for name in names_in(route)}, body

    async def plugin(self):
        return self.plugin_id

    async def poller(self):
        if self.poller_id is None:
            path = f"/accounts/{self.id}/endpoints"
            self.poller_id = (await self.zajil.post(path, kind="polling", event_types=["never"]))["id"]
            self.poller_key = await new_key(self.zajil, "plugin", self.id, endpoint_id=self.poller_id)
        return self.poller_id

    async def spare_account(self):
        return (await self.zajil.account(f"spare-{next(_numbers)}"))["id"]

    async def spare_endpoint(self):
        return (await self.zajil.endpoint(NOWHERE, self.id, event_types=["never"]))["id"]

    async def disabled_endpoint(self):
        return (await self.zajil.patch(f"/endpoints/{await self.spare_endpoint()}", enabled=False))["id"]

    async def rotated_endpoint(self):
        await self.zajil.post(f"/endpoints/{(id := await self.spare_endpoint())}/secret/rotate")
        return id

    async def tagged_event(self):
        return (await self.zajil.publish(account=self.id, endpoint_ids=[self.plugin_id], tags=["user-1"]))["id"]

    async def latecomer(self):
        await self.zajil.publish("parcel.lost", account=self.id, group_id=(group := next(_numbers)))
        return (await self.zajil.endpoint(NOWHERE, self.id, group_ids=[group]))["id"]

    async def spare_key(self):
        return (await self.zajil.post("/keys", role="viewer", account_id=self.id))["id"]

    async def portal_link(self):
        return (await self.zajil.post(f"/accounts/{self.id}/portal-links", role="viewer"))["id"]

    async def event(self):
        return (await self.zajil.publish(account=self.id, endpoint_ids=[self.plugin_id]))["id"]

    async def pending(self):
        [delivery] = await self.zajil.deliveries(self.id, event_id=await self.event())
        return delivery["id"]

    async def dead(self):
        return (await self.zajil.call("POST", f"/deliveries/{await self.pending()}/cancel"))["id"]

    async def reject(self):
        return await add_reject(self.zajil, self.id)

    async def event_type(self):
        entry = {"description": "Sent", "private": False}
        return (await self.zajil.call("PUT", "/event-types/parcel.sent", entry))["name"]

    async def versioned_type(self):
        await self.zajil.call("PUT", path := f"/event-types/parcel.weighed{next(_numbers)}", {"description": "Weighed"})
        return (await self.zajil.call("PUT", f"{path}/versions/2", {"downgrade": AS_IT_IS}))["type"]

    async def outdated_type(self):
        path = f"/event-types/{await self.versioned_type()}"
        await self.zajil.call("PUT", f"{path}/versions/3", {"downgrade": AS_IT_IS})
        return (await self.zajil.patch(path, current_version=3))["name"]

    async def source(self):
        body = RULES["POST /accounts/{account}/sources"].body
        return (await self.zajil.post(f"/accounts/{self.id}/sources", **body))["id"]

    async def mended_source(self):
        """It has refused one request, which it would now take."""
        source = await sending.add_source(self.zajil, account=self.id)
        await sending.send(self.zajil, source, secret="a-newer-one")
        return (await self.zajil.patch(f"/sources/{source['id']}", credentials={"secret": "a-newer-one"}))["id"]

    async def refused_request(self):
        return (await self.zajil.get(f"/sources/{await self.mended_source()}/refused-requests"))["data"][0]["id"]

    async def shared_source(self):
        return (await sending.add_source(self.zajil, "stripe", self.id, shared=True))["id"]

    async def assignment(self):
        path = f"/sources/{await self.shared_source()}/assignments"
        return (await self.zajil.post(path, value="acct_1", account_id=self.id))["id"]

    async def rotated_source(self):
        await self.zajil.patch(f"/sources/{(id := await self.source())}", credentials={"secret": "a-newer-one"})
        return id
