"""What the tests of tenancy share."""

import hmac

import standardwebhooks

from tests.support.providers import SECRET, signed_headers
from zajil.core.clock import to_datetime
from zajil.db.tables import metadata
from zajil.infra.compression import decompress_json

MINUTE, HOUR, DAY = 60, 3600, 24 * 3600
READINGS = ("payloads.viewed", "payloads.searched", "deliveries.exported")
OF_THE_INSTALLATION = {
    "installation",
    "issued_keys",
    "clock",
    "workers",
    "shards",
    "processes",
    "usage",
    "usage_entries",
    "usage_cursor",
}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def refusal(response):
    """Return what a program would tell a refusal by."""
    assert response.is_client_error, response.text
    return response.status_code, response.json()["code"], response.json().get("field")


async def new_key(zajil, role, account_id="acme", **fields):
    return (await zajil.post("/keys", role=role, account_id=account_id, **fields))["key"]


async def audit_log(zajil, account="acme", *, action=None):
    """Oldest first. The test's own readings of payloads are left out, unless they are asked for."""
    entries = (await zajil.get(f"/accounts/{account}/audit", limit=250))["data"]
    return [it for it in reversed(entries) if (it["action"] == action if action else it["action"] not in READINGS)]


async def all_rows(zajil):
    return await zajil.db.read(
        lambda conn: {
            name: conn.execute(table.select().order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }
    )


async def row_counts(zajil):
    """Empty tables are left out, as are those about the installation itself."""
    names = metadata.tables.keys() - OF_THE_INSTALLATION
    counts = await zajil.sql(" UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name in names))
    return {name: count for name, count in counts if count}


async def stored_text(zajil):
    """Every value in the database, in a form that can be searched."""
    values = (value for rows in (await all_rows(zajil)).values() for row in rows for value in row)
    return "\n".join(decompress_json(it).decode("latin-1") if isinstance(it, bytes) else str(it) for it in values)


def is_signed_with(secret, request):
    """Judge a request of any built-in profile, with none of Zajil's code."""
    headers = request.headers
    if "webhook-signature" in headers:
        moment = to_datetime(int(headers["webhook-timestamp"]) * 10**6)
        expected = standardwebhooks.Webhook(secret).sign(headers["webhook-id"], moment, request.body.decode())
        return expected in headers["webhook-signature"].split()
    if "X-Telm-Signature" in headers:
        prefix, timestamp, given = "v1=", headers["X-Telm-Timestamp"], headers["X-Telm-Signature"]
    else:
        prefix, timestamp = "sha256=", headers["X-RolChat-Timestamp"]
        given = headers.get("X-RolChat-Signature-V2") or headers["X-RolChat-Signature"]
    return given == prefix + hmac.digest(secret.encode(), f"{timestamp}.".encode() + request.body, "sha256").hex()


def accepting(secret, otherwise=401):
    """The `answer` of a receiver that knows one secret."""
    return lambda request: 200 if is_signed_with(secret, request) else otherwise


async def use_every_table(zajil, receiver, account="acme"):
    """Do in an account each thing that leaves rows behind, and return its endpoint's id."""
    path = f"/accounts/{account}"
    code = "function handler(webhook) { return webhook; }"
    endpoint = await zajil.endpoint(receiver.url, account, profile="rolchat", headers={"X-Token": "t"})
    # Only a request that is neither transformed nor passed through leaves a template.
    await zajil.publish(account=account)
    await zajil.settle()
    await zajil.patch(f"/endpoints/{endpoint['id']}", transformation=code)
    await zajil.endpoint(receiver.url, account, profile="passthrough")
    for verb in ("revoke", "rotate"):
        await zajil.post(f"/endpoints/{endpoint['id']}/secret/{verb}")
    await new_key(zajil, "viewer", account)
    await zajil.http.post(f"{path}/portal-links", json={"role": "viewer"}, headers={"Idempotency-Key": "link"})
    await zajil.publish(account=account, tags=["kept"])
    erased = {"type": "order.paid", "data": {}, "tags": ["erased"]}
    await zajil.http.post(f"{path}/events", json=erased, headers={"Idempotency-Key": "erased"})
    await zajil.post(f"{path}/events/erase", tag="erased")

    source = await zajil.post(f"{path}/sources", adapter="standard", credentials={"secret": SECRET})
    body = b'{"type": "order.paid", "data": {}}'
    headers = signed_headers("standard", body, seconds=zajil.clock.now() // 10**6)
    assert (await zajil.http.post(source["url"], content=body, headers=headers)).is_success
    assert (await zajil.http.post(source["url"], content=body)).is_client_error
    await zajil.get(f"/sources/{source['id']}/requests")
    shared = await zajil.post(f"{path}/sources", adapter="stripe", shared=True)
    await zajil.post(f"/sources/{shared['id']}/assignments", value="acct_1", account_id=account)
    await zajil.patch(f"/sources/{source['id']}", credentials={"secret": SECRET[:-4]})
    await zajil.settle()
    await zajil.post(f"{path}/deliveries/replay", status="delivered")
    await zajil.settle()

    unused = metadata.tables.keys() - (await row_counts(zajil)).keys()
    # The outbox is written only by an application that shares PostgreSQL. Queued and owed rows soon go.
    expected = {
        *OF_THE_INSTALLATION,
        "event_types",
        "event_type_versions",
        "outbox",
        "outbox_rejected",
        "rejects",
        "consumer_offsets",
    }
    assert unused - {"queue", "owed_events", "owed_deliveries", "rate_allowances"} == expected, (
        f"Use the new table here, so that its retention and erasure are tested: {unused - expected}"
    )
    return endpoint["id"]
