"""Fill a small database through the API, save it, and bring it back."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from tests.release import features
from tests.support.postgres import execute
from tests.support.programs import require_program
from tests.support.providers import SECRET, signed_headers
from zajil.core.clock import SECOND
from zajil.core.profiles import BUILT_IN

DATABASES = Path(__file__).with_name("databases")

EVENT = (
    '{"type": "order.paid", "group_id": -100123, "ordering_key": "17", '
    '"data": {"id": 9007199254740993123, "total": 1.10, "note": "مرحبًا \\ud83d"}}'
)


async def publish_under_a_key(zajil):
    response = await zajil.http.post("/accounts/acme/events", content=EVENT, headers={"Idempotency-Key": "order-17"})
    return response.raise_for_status().json()


async def send_in(zajil, source_id):
    headers = signed_headers("github", b'{"ref": "main"}', seconds=zajil.clock.now() // SECOND)
    response = await zajil.http.post(f"/webhooks/apps/github/{source_id}", content=b'{"ref": "main"}', headers=headers)
    response.raise_for_status()


async def fill(zajil, receiver):
    """Put something in every table, and return what a later release needs to check it."""
    later = await features.fill(zajil, receiver)
    await zajil.account(name="متجر Acme", admin_emails=["ops@example.com"], locale="ar")
    await zajil.call("PUT", "/event-types/order.paid", {"description": "Paid.", "schema": {"type": "object"}})
    secrets = {}
    # Later checks judge each endpoint's deliveries of events by a secret that it shares with its receiver.
    for profile in (name for name, each in BUILT_IN.items() if not (each.passes_through or each.scheme.has_public_key)):
        fields = {"headers": {"X-Token": "a-private-value"}, "event_types": ["order.*"], "ordered": profile == "telm"}
        url = receiver.url.replace("//", "//user:password@")
        secrets[profile] = (await zajil.endpoint(url, id=profile, profile=profile, **fields))["secret"]
    secrets["rolchat-automation"] = (await zajil.get("/accounts/acme/automation/secret"))["secret"]
    secrets["rolchat"] = (await zajil.post("/endpoints/rolchat/secret/revoke"))["secret"]
    secrets["standard"] = (await zajil.post("/endpoints/standard/secret/rotate"))["secret"]
    source = await zajil.post("/accounts/acme/sources", adapter="github", credentials={"secret": SECRET})
    await send_in(zajil, source["id"])
    await zajil.post("/accounts/acme/portal-links", role="viewer")
    await zajil.post("/endpoints/standard/test")

    for receiver.answer in (200, 404, 500):
        await zajil.publish(data={"answered": receiver.answer}, ordering_key="17")
        await zajil.settle()
    receipt = await publish_under_a_key(zajil)
    await zajil.patch("/endpoints/rolchat", enabled=False)
    await zajil.sql("INSERT INTO outbox (account_id, type, data) VALUES ('nobody', 'order.paid', '{}')")
    await zajil.run_jobs()
    await features.cut_short(zajil)

    key = (await zajil.post("/keys", role="viewer", account_id="acme"))["key"]
    paths = ["/accounts", "/keys", "/event-types", f"/sources/{source['id']}/requests"]
    for account in ("acme", "shop"):
        paths += [f"/accounts/{account}/{part}" for part in ("endpoints", "sources", "events", "deliveries")]
    paths += [f"/deliveries/{delivery['id']}" for delivery in await zajil.deliveries()]
    answers = {path: await zajil.get(path) for path in paths}
    # Reading a payload is audited, so the audit log is saved last and compared first.
    answers = {"/audit": await zajil.get("/audit"), **answers}
    return {
        "now": zajil.clock.now(),
        "secrets": secrets,
        "viewer_key": key,
        "source_id": source["id"],
        "receipt": receipt,
        "features": later,
        "answers": answers,
    }


def save(revision, engine, facts, settings):
    """The server must be stopped."""
    if engine == "sqlite":
        with closing(sqlite3.connect(settings.sqlite_path)) as database:
            database.execute("VACUUM INTO ?", [str(DATABASES / f"{revision}.sqlite")])
    else:
        (DATABASES / f"{revision}.postgres.sql").write_text(dump_postgres(settings.database_url))
    (DATABASES / f"{revision}.{engine}.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n")


def dump_postgres(url):
    options = ["--schema=zajil", "--inserts", "--no-owner", "--no-privileges"]
    dump = subprocess.check_output([require_program("pg_dump"), *options, url], text=True)
    # Comments and psql's own commands are left out, so that any driver can run it.
    return re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump)


def restore_sqlite(revision, data_dir):
    data_dir.mkdir()
    shutil.copy(DATABASES / f"{revision}.sqlite", data_dir / "zajil.db")


def restore_postgres(revision, url):
    execute(url, (DATABASES / f"{revision}.postgres.sql").read_text())


def facts_of(revision, engine):
    return json.loads((DATABASES / f"{revision}.{engine}.json").read_text())
