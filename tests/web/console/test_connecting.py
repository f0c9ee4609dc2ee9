"""OAuth2, TLS, polling, sources' forms and portal links."""

import hmac
import re

import pytest
import trustme

from tests.web.console.site import OpenForm, client_certificate, marked_fields, shown_once, text_of

pytestmark = pytest.mark.only_on("sqlite")


async def test_oauth2_is_saved_in_part_never_shown_and_not_dropped_unseen(zajil, user):
    path, admin = f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}", await user("admin")
    typed = {"token_url": "https://auth.example.com/token", "client_id": "zajil", "client_secret": "hush-hush"}
    saved = await (await admin.open(f"{path}/oauth2")).send(**{f"oauth2.{name}": text for name, text in typed.items()})
    first, second = await admin.open(f"{path}/oauth2"), await admin.open(f"{path}/oauth2")
    assert "auth.example.com" in saved.text and "hush-hush" not in saved.text + first.page.text

    await first.send(**{"oauth2.scope": "write"})
    saved = await second.send(**{"oauth2.audience": "shop", "oauth2.params": '{"resource": "<b>api"}'})
    stored = (await zajil.get(path))["oauth2"]
    assert stored["params"] == {"resource": "<b>api"} and "&lt;b&gt;api" in saved.text
    for wrong in ('{"scope": "all"}', '{"a": 1}', "resource=api"):
        assert marked_fields(await (await admin.open(f"{path}/oauth2")).send(**{"oauth2.params": wrong})) == {
            "oauth2.params"
        }
    assert (stored["scope"], stored["audience"], stored["has_client_secret"]) == ("write", "shop", True)

    elsewhere = await (await admin.open(f"{path}/oauth2")).send(**{"oauth2.token_url": "https://other.example.com/"})
    assert marked_fields(elsewhere) == {"oauth2.client_secret"}
    moved = await (await admin.open(f"{path}/edit")).send(url="https://other.example.com/")
    assert marked_fields(moved) == {"remove_authentication"}
    await OpenForm(admin, moved).send(remove_authentication="on")
    assert (await zajil.get(path))["oauth2"] is None


async def test_a_certificate_shows_its_subject_and_each_part_can_be_removed(zajil, user):
    path, admin = f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}", await user("admin")
    parts = client_certificate() | {"ca": trustme.CA().cert_pem.bytes().decode()}
    typed = {f"tls.{name}": text.replace("\n", "\r\n") for name, text in parts.items()}
    for wrong in ({"tls.key": client_certificate()["key"]}, {"tls.key": ""}, {"tls.ca": "a"}, {"tls.certificate": "a"}):
        refused = await (await user("admin", language="ar")).post(f"{path}/tls", **typed | wrong)
        assert marked_fields(refused) == set(wrong) and 'class="english"' not in refused.text, wrong

    assert "shop.example" in text_of(await admin.post(f"{path}/tls", **typed))
    assert parts["key"].splitlines()[1] not in (await admin.get(f"{path}/tls")).text
    await admin.post(f"{path}/tls", remove_certificate="on")
    assert (await zajil.get(path))["tls"]["has_ca"] and "shop.example" not in (await admin.get(path)).text
    await admin.post(f"{path}/tls", remove_ca="on")
    assert (await zajil.get(path))["tls"] is None


async def test_a_polling_endpoint_is_made_with_no_url_and_shows_where_to_poll(zajil, user):
    admin = await user("admin")
    form = await admin.open("/accounts/acme/new-endpoint?kind=polling")
    assert not {"url", "headers"} & set(form.values)
    await form.send()
    [endpoint] = (await zajil.get("/accounts/acme/endpoints"))["data"]
    saved = await (await admin.open(f"/endpoints/{endpoint['id']}/edit")).send(description="Behind a firewall")
    assert endpoint["kind"] == "polling" and "Saved." in text_of(saved) and f"curl {endpoint['url']}" in text_of(saved)


async def test_a_public_key_is_shown_to_any_reader_and_no_secret_ever_is(zajil, user):
    admin = await user("admin")
    form = await (await user("operator")).open("/accounts/acme/new-endpoint")
    made = await form.send(url="https://example.com/", profile="standard-ed25519")
    rotated = await admin.post(f"{made.url.path}/rotate")
    public_key = (await zajil.get(made.url.path))["public_key"]
    assert public_key in text_of(rotated) and public_key not in text_of(made) and "shown this once" not in rotated.text
    assert public_key in text_of(await (await user("viewer")).get(made.url.path))


async def test_a_secret_and_headers_are_shown_again_only_where_the_profile_allows(zajil, user):
    admin, settings = await user("admin"), {"url": "https://example.com/", "headers": {"X-Team": "billing"}}
    readable, sealed = await zajil.endpoint(**settings, profile="svix"), await zajil.endpoint(**settings)
    assert readable["secret"] not in text_of(await admin.get(f"/endpoints/{readable['id']}/secret"))
    shown = await admin.post(f"/endpoints/{readable['id']}/secret")
    assert shown_once(shown) == readable["secret"] and "billing" in text_of(shown)
    refused = await admin.post(f"/endpoints/{sealed['id']}/secret")
    assert refused.is_client_error and sealed["secret"] not in text_of(refused) and "billing" not in refused.text


async def test_a_source_gets_the_url_that_its_form_showed_and_nobody_can_choose_one(zajil, user):
    await zajil.account("other")
    admin = await user("admin")
    form = await admin.open("/accounts/acme/new-source?adapter=stripe")
    address = re.search(r'id="source-url" dir="ltr">(.*?)<', form.page.text)[1]
    assert address in (await admin.get(form.page.url)).text
    stranger, elsewhere = await user("admin", account="other"), str(form.page.url).replace("/acme/", "/other/")
    for path in (elsewhere, "/accounts/other/new-source?adapter=stripe&reserved=src_mine"):
        assert (await stranger.post(path, **{"credentials.secret": "whsec_a"})).status_code == 404

    await form.send(name="Live", **{"credentials.secret": "whsec_a"})
    [source] = (await zajil.get("/accounts/acme/sources"))["data"]
    assert (source["url"], source["name"]) == (address, "Live")


async def test_a_generic_source_is_set_up_changed_in_part_and_links_to_its_events(zajil, user):
    admin = await user("admin")
    options = {"header": "X-Sign", "prefix": "HMAC ", "type_from": "body:kind", "field": "left-over"}
    form = await admin.open("/accounts/acme/new-source?adapter=generic")
    path = (
        await form.send(**{f"options.{name}": text for name, text in options.items()}, **{"hmac.secret": "s"})
    ).url.path
    first, second = await admin.open(f"{path}/edit"), await admin.open(f"{path}/edit")
    await first.send(**{"options.type_prefix": "shop"})
    await second.send(**{"options.algorithm": "sha1"})

    body = b'{"kind": "sold"}'
    signature = {"X-Sign": "HMAC " + hmac.new(b"s", body, "sha1").hexdigest()}
    assert (await zajil.http.post((await zajil.get(path))["url"], content=body, headers=signature)).is_success
    [event] = (await zajil.get("/accounts/acme/events"))["data"]
    assert event["type"] == "shop.sold" and f'href="/events/{event["id"]}"' in (await admin.get(path)).text
    assert "Unverified" in text_of(await (await admin.open(f"{path}/edit")).send(**{"options.verify": "none"}))


async def test_one_credential_is_changed_alone(zajil, user):
    source = await zajil.post(
        "/accounts/acme/sources", adapter="meta", credentials={"secret": "a", "verify_token": "t"}
    )
    form = await (await user("admin")).open(f"/sources/{source['id']}/edit")
    assert "App secret" in text_of(form.page)
    assert "Saved." in text_of(await form.send(overlap_seconds="0", **{"credentials.secret": "b"}))
    handshake = {"hub.mode": "subscribe", "hub.verify_token": "t", "hub.challenge": "42"}
    assert (await zajil.http.get(source["url"], params=handshake)).text == "42"


async def test_sources_are_ticked_by_name_and_metadata_is_kept_as_typed(zajil, user):
    source = await zajil.post(
        "/accounts/acme/sources", adapter="stripe", name="Live", credentials={"secret": "whsec_a"}
    )
    endpoint, admin = await zajil.endpoint("https://example.com/"), await user("admin")
    form = await admin.open(f"/endpoints/{endpoint['id']}/edit")
    said = text_of(await form.send(source_ids=source["id"], event_types="stripe.*", metadata='{"a: b": "1\\n2"}'))
    assert "Live" in said
    assert (await zajil.get(f"/endpoints/{endpoint['id']}"))["metadata"] == {"a: b": "1\n2"}


async def test_an_admin_sees_who_is_signed_in_and_ends_any_session_but_an_owners(zajil, user):
    viewer, admin, owner = await user("viewer"), await user("admin"), await user("owner")
    links = "/accounts/acme/portal-links"
    ids = {link["role"]: link["id"] for link in (await zajil.get(links))["data"]}
    assert (await viewer.get(links)).status_code == 403
    assert (await viewer.post(f"{links}/{ids['viewer']}/end")).status_code == 403

    listed = await admin.get(links)
    for role in ("viewer", "owner"):
        assert f"{ids[role]} Length of the session: 12 hours Signed in" in text_of(listed)
    assert f"{ids['viewer']}/end" in listed.text and f"{ids['owner']}/end" not in listed.text
    assert (await admin.post(f"{links}/{ids['owner']}/end")).status_code == 403
    ended = await admin.post(f"{links}/{ids['viewer']}/end")
    assert ids["viewer"] not in ended.text and not await viewer.is_signed_in() and await owner.is_signed_in()
