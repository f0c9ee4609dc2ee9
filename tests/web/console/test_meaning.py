"""A form saves what was meant, or says why not."""

import re

import pytest

from tests.web.console.site import OpenForm, marked_fields, text_of

pytestmark = pytest.mark.only_on("sqlite")

NEW_ENDPOINT, NEW_SOURCE = "/accounts/acme/new-endpoint", "/accounts/acme/new-source?adapter="


def address_in(page):
    return re.search(r'id="source-url" dir="ltr">(.*?)<', page.text)[1]


async def test_a_type_that_the_catalogue_lacks_is_saved_only_once_confirmed(zajil, user):
    admin, url = await user("admin"), "https://example.com/"
    assert (await admin.post(NEW_ENDPOINT, url=url, event_types="no.catalogue.yet")).status_code == 200
    await zajil.call("PUT", "/event-types/order.paid", {"description": ""})
    await zajil.call("PUT", "/event-types/order.pia", {"description": "", "private": True})

    asked = await admin.post(NEW_ENDPOINT, url=url, event_types="order.*, order.piad, stripe.*")
    assert "order.piad is not in the catalogue. Did you mean order.paid?" in text_of(asked)
    assert 'name="unlisted_types" value="order.piad stripe.*">' in asked.text
    assert marked_fields(await OpenForm(admin, asked).send()) == {"event_types"}
    await OpenForm(admin, asked).send(unlisted_types="order.piad stripe.*")
    made, _ = (await zajil.get("/accounts/acme/endpoints"))["data"]
    assert made["event_types"] == ["order.*", "order.piad", "stripe.*"]

    form = await admin.open(f"/endpoints/{made['id']}/edit")
    assert "user.made is not in the catalogue." in text_of(await form.send(event_types="stripe.*, user.made"))
    assert "Saved." in text_of(await form.send(event_types="stripe.*, order.paid"))


async def test_a_period_that_ends_before_it_starts_is_a_mistake_on_every_list(zajil, user):
    admin, period = await user("admin"), {"since": "2026-02-02T00:00", "until": "2026-02-01T00:00"}
    for path in ("deliveries", "deliveries/export", "dead-letters", "dead-letters/replay", "events"):
        page = await admin.get(f"/accounts/acme/{path}", **period)
        assert page.status_code == 422 and "must end after it starts" in text_of(page), path
        assert "Nothing matches" not in text_of(page), path


async def test_a_secret_is_masked_and_outlasts_a_mistake_in_another_field(zajil, user):
    operator, endpoint = await user("operator"), await zajil.endpoint("https://example.com/")
    for path, name, mistake in [
        (f"/endpoints/{endpoint['id']}/oauth2", "oauth2.client_secret", {"oauth2.token_url": "?"}),
        (NEW_ENDPOINT, "secret", {"url": "?"}),
        (f"{NEW_ENDPOINT}?kind=sqs", "credentials.secret_access_key", {}),
        (f"{NEW_SOURCE}github", "credentials.secret", {"allowed_source_ips": "?"}),
    ]:
        refused = await (await operator.open(path)).send(**{name: "typed-once"}, **mistake)
        assert refused.status_code == 422 and f'name="{name}" type="password" value="typed-once"' in refused.text
    refused = await (await operator.open(f"{NEW_ENDPOINT}?kind=kafka")).send(**{"credentials.key": "typed-once"})
    assert OpenForm(operator, refused).values["credentials.key"] == ["typed-once"]
    assert "mistyped" not in (await (await user()).post("/sign-in", key="mistyped")).text


async def test_a_wait_with_no_batch_is_not_dropped_unseen(zajil, user):
    typed = {"url": "https://example.com/", "batch.max_wait_seconds": "5"}
    assert marked_fields(await (await user("admin")).post(NEW_ENDPOINT, **typed)) == {"batch.max_events"}


async def test_the_source_form_promises_only_what_a_blank_field_does(zajil, user):
    admin = await user("admin")
    refused = await (await admin.open(f"{NEW_SOURCE}standard")).send(**{"credentials.secret": "whsec_!"})
    assert refused.status_code == 422 and "generated" not in text_of(refused)
    half = await (await admin.open(f"{NEW_SOURCE}meta")).send(**{"credentials.secret": "a"})
    assert marked_fields(half) == {"credentials.verify_token"}

    waiting = await (await admin.open(f"{NEW_SOURCE}stripe")).send()
    assert "Needs credentials" in text_of(waiting)
    form = await admin.open(f"{waiting.url.path}/edit")
    assert "to keep" not in text_of(form.page)
    await form.send(**{"credentials.secret": "whsec_a"})
    assert "to keep" in text_of(await admin.get(f"{waiting.url.path}/edit"))

    unverified = await zajil.post("/accounts/acme/sources", adapter="generic", options={"verify": "none"})
    assert "to keep" not in text_of(await admin.get(f"/sources/{unverified['id']}/edit"))


async def test_going_back_to_the_source_form_never_offers_the_url_of_the_last_one(zajil, user):
    admin = await user("admin")
    first = await admin.open(f"{NEW_SOURCE}stripe")
    await first.send()
    assert address_in(await admin.get(first.page.url)) != address_in(first.page)

    # A browser may show the old page from memory.
    stale = await first.send(name="Second")
    assert "use the new URL below" in text_of(stale)
    await OpenForm(admin, stale).send()
    made = {source["name"]: source["url"] for source in (await zajil.get("/accounts/acme/sources"))["data"]}
    assert made == {None: address_in(first.page), "Second": address_in(stale)}
