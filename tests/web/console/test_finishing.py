"""Every job can be finished by the role that starts it."""

import asyncio
import html
import json
import os
import re
import subprocess

import pytest

from tests.engine.intake.sending import add_source, send
from tests.support.programs import require_program
from tests.support.rejects import add_reject
from tests.web.console.site import shown_once, text_of

pytestmark = pytest.mark.only_on("sqlite")


def address(page, pattern):
    """Return the first link or form of a page that fits."""
    return html.unescape(re.search(rf'(?:href|action)="({pattern}[^"]*)"', page.text)[1])


async def run_first_command(page):
    command = html.unescape(re.search(r'<pre id="command-1"[^>]*>(.*?)(?:\n\n|</pre>)', page.text, re.S)[1])
    return json.loads(
        (
            await asyncio.to_thread(
                subprocess.run, ["sh", "-c", command], capture_output=True, env={"PATH": os.environ["PATH"]}
            )
        ).stdout
    )


async def test_the_keys_to_publish_and_to_poll_are_made_where_they_are_needed_and_their_commands_run(zajil, user):
    require_program("curl")
    operator, admin = await user("operator"), await user("admin")
    await admin.post("/accounts/acme/new-endpoint?kind=polling")
    [endpoint] = (await zajil.get("/accounts/acme/endpoints"))["data"]
    path = f"/endpoints/{endpoint['id']}"

    form = await operator.open(address(await operator.get("/accounts/acme/events"), "/accounts/acme/new-key"))
    published = await run_first_command(await form.send())
    assert "No keys yet" not in text_of(await (await user("owner")).get("/accounts/acme/keys"))

    page = await admin.get(path)
    assert "It has 1 minute to acknowledge" in text_of(page) and '"lease_seconds": 60' in text_of(page)
    made = await admin.post(address(page, f"{path}/keys"))
    [polled] = (await run_first_command(made))["data"]
    assert (await zajil.get(f"/deliveries/{polled['delivery_id']}"))["event_id"] == published["id"]

    await admin.post(address(await admin.get(f"{path}/keys"), f"{path}/keys/key_"))
    refused = await zajil.http.post(f"{path}/poll", json={}, headers={"Authorization": f"Bearer {shown_once(made)}"})
    assert refused.status_code == 401

    # This is all that an admin may do with keys.
    called, owners = (
        await zajil.endpoint("https://example.com/"),
        await zajil.post("/keys", role="owner", account_id="acme"),
    )
    assert (await admin.post(f"/endpoints/{called['id']}/keys")).status_code == 404
    assert (await admin.post(f"{path}/keys/{owners['id']}/delete")).status_code == 404


async def test_an_account_gets_its_limits_as_it_is_made(zajil, user):
    form = await (await user("operator")).open("/new-account")
    assert "limits.max_endpoints" in form.values
    await form.send(id="globex", **{"limits.max_endpoints": "3"})
    assert (await zajil.get("/accounts/globex"))["limits"]["max_endpoints"] == 3


async def test_notices_stand_above_the_accounts(zajil, receiver, user):
    receiver.answer = lambda got: 410
    await zajil.endpoint(receiver.url)
    await zajil.publish()
    await zajil.settle()
    page = (await (await user("operator")).get("/accounts")).text
    assert page.index('id="notices"') < page.index("<table")


async def test_acting_on_one_row_comes_back_to_the_filtered_list(zajil, receiver, user):
    receiver.answer = lambda got: 400
    await zajil.endpoint(receiver.url, profile="rolchat")
    await zajil.publish()
    await zajil.settle()
    operator = await user("operator")
    listed = await operator.get("/accounts/acme/dead-letters", type="order.paid", status_code=400)
    replayed = await operator.post(address(listed, r"/deliveries/\w+/replay"), seen="dead")
    assert replayed.url == listed.url and "1 delivery was queued again" in text_of(replayed)

    await add_reject(zajil, "acme")
    listed = await operator.get("/rejects", consumer="orders")
    shown = await operator.get(address(listed, "/rejects/rej_"))
    shown = await operator.post(address(shown, r"/rejects/\w+/retry"))
    assert (await operator.post(address(shown, r"/rejects/\w+/discard"))).url == listed.url


async def test_the_backlog_is_exported_as_it_is_listed(zajil, receiver, user):
    receiver.answer = lambda got: 200 if got.target == "/hook" else 503
    for url in (receiver.url, f"{receiver.url}/down", f"{receiver.url}/held"):
        last = await zajil.endpoint(url)
    await zajil.publish()
    await zajil.settle()
    await zajil.patch(f"/endpoints/{last['id']}", enabled=False)
    viewer = await user("viewer")
    page = await viewer.get("/accounts/acme/deliveries", status="backlog")
    exported = await viewer.get(address(page, "/accounts/acme/deliveries/export"))
    assert sorted(re.findall(",(pending|held|delivered),", exported.text)) == ["held", "pending"]


async def test_a_portal_offers_the_default_profile_alone(zajil, user):
    admin, path = await user("admin"), "/accounts/acme/new-endpoint"
    assert 'name="profile"' not in (await admin.get(path)).text
    assert "does not offer" in text_of(await admin.post(path, url="https://example.com/", profile="telm"))
    assert 'name="profile" value="telm"' in (await (await user("operator")).get(path)).text


async def test_no_link_to_a_shared_or_deleted_source_ends_on_an_error(zajil, user):
    await zajil.account("platform")
    shared, own = await add_source(zajil, "stripe", "platform", shared=True), await add_source(zajil)
    await zajil.post(f"/sources/{shared['id']}/assignments", value="acct_1", account_id="acme")
    await send(zajil, shared, b'{"id": "evt_1", "type": "invoice.paid", "account": "acct_1", "data": {"object": {}}}')
    await send(zajil, own)
    admin = await user("admin")
    paths = {each["source_id"]: f"/events/{each['id']}" for each in (await zajil.get("/accounts/acme/events"))["data"]}

    async def links(reader, source):
        return f'href="/sources/{source["id"]}"' in (await reader.get(paths[source["id"]])).text

    assert await links(admin, own) and await links(await user("operator"), shared)
    await zajil.call("DELETE", f"/sources/{own['id']}")
    assert not await links(admin, own) and not await links(admin, shared)
    assert (await (await user("admin", account="platform")).get(f"/sources/{shared['id']}")).status_code == 200
