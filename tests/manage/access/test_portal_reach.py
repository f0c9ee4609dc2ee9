"""A portal's token, and a key that was made in a portal, reach only what that portal shows."""

import pytest

from tests.manage.kit import bearer, refusal
from tests.manage.routes import NOWHERE, RULES, Tenant, send
from tests.web.console.site import User, link_for, shown_once, text_of
from tests.web.svix import test_rights as svix
from tests.web.svix.kit import ask, listed, ok
from zajil.app.svix import routes_of
from zajil.web.api import sections as native_sections
from zajil.web.svix import sections as svix_sections

on_sqlite = pytest.mark.only_on("sqlite")

APP, ENDPOINT, MESSAGE = svix.APP, svix.ENDPOINT, svix.MESSAGE
ON_A_DELIVERYS_PAGE = {
    f"GET {MESSAGE}/attempt/{{attempt_id}}",
    f"POST {MESSAGE}/endpoint/{{endpoint_id}}/resend",
    f"POST {ENDPOINT}/recover",
}
IN_THE_LOG = {
    f"GET {APP}/attempt/endpoint/{{endpoint_id}}",
    f"GET {APP}/attempt/msg/{{msg_id}}",
    f"GET {ENDPOINT}/msg",
    f"POST {ENDPOINT}/bulk-replay",
    *ON_A_DELIVERYS_PAGE,
}
REACHED_IN_THE_DIALECT = {
    "endpoints": {"GET /event-type", *(call for call in svix.RULES if f"{APP}/endpoint" in call)} - IN_THE_LOG,
    "events": {f"GET {APP}/msg", f"GET {MESSAGE}"},
    "log": IN_THE_LOG,
    "dead_letters": ON_A_DELIVERYS_PAGE,
    "catalogue": {"GET /event-type", f"GET {svix.TYPE}"},
    "overview": set(),
}


async def token_for(zajil, **fields):
    return (await ok(zajil, "POST /auth/app-portal-access/acme", fields))["token"]


async def key_made_in_the_console(zajil, key=None):
    """By an owner who came by a link, or else with this key."""
    owner = User(zajil)
    await (owner.post("/sign-in", key=key) if key else owner.get(await link_for(zajil, "owner")))
    made = shown_once(await owner.post("/accounts/acme/new-key", role="owner"))
    await owner.http.aclose()
    return made


async def test_every_route_is_in_a_section(zajil):
    routes = routes_of(zajil.parts)
    assert [route for route in routes if not svix_sections.sections_of(route)] == []
    outside = ("/metrics", "/rejects", "/delays", "/configuration")
    the_operators_own = [call for call in RULES if call.split()[1].startswith(outside)]
    assert [call for call in RULES if not native_sections.sections_of(call.split()[1])] == the_operators_own
    assert all(RULES[call].roles <= {"operator", "metrics", "catalogue"} for call in the_operators_own)


@on_sqlite
@pytest.mark.parametrize("section", REACHED_IN_THE_DIALECT)
async def test_a_token_reaches_only_the_listed_section(start, receiver, section):
    zajil = await start(portal={"sections": [section]})
    ids, _ = await svix.furnish(zajil, receiver, "acme")
    await zajil.patch("/accounts/acme", metadata={"plan": "gold"})
    token, reached = await token_for(zajil), set()
    for call, (roles, _) in svix.RULES.items():
        if "admin" in roles:
            response = await svix.attempt(zajil, receiver, call, ids, token)
            if response.is_success:
                reached.add(call)
                assert "gold" not in response.text
            else:
                assert response.status_code == 403 and "does not offer" in response.text, call
    assert reached == {"GET /app", f"GET {APP}", *REACHED_IN_THE_DIALECT[section]}
    assert (await ask(zajil, "GET /event-type?with_content=true", key=token)).is_success == (section == "catalogue")
    assert (await ask(zajil, "GET /accounts/acme/events", key=token)).status_code == 401
    await ok(zajil, "POST /auth/logout", key=token)


@on_sqlite
async def test_a_key_made_in_a_portal_reaches_only_the_listed_sections_on_every_native_route(start, receiver):
    zajil = await start(portal={"sections": ["endpoints", "keys"]})
    tenant = await Tenant.create(zajil, "acme", receiver.url)
    key = await key_made_in_the_console(zajil)
    for route, rule in RULES.items():
        if "owner" in rule.roles:
            response = await send(zajil, route, *await tenant.request_for(route), key)
            is_listed = any(word in route for word in ("/endpoints", "/previews", "/webhook-secret", "/keys"))
            # Recovering an endpoint replays dead letters.
            if is_listed and not route.endswith("/recover"):
                assert response.is_success, (route, response.text)
            else:
                assert refusal(response)[:2] == (403, "not_offered"), route
    stored = {"event_id": await tenant.event()}
    assert refusal(await zajil.http.post("/accounts/acme/previews", json=stored, headers=bearer(key)))[0] == 403


async def test_the_keys_that_such_a_key_makes_are_bound_too_and_the_operators_are_not(start):
    zajil = await start(portal={"sections": ["keys", "dead_letters"]})
    await zajil.account()
    wanted = {"role": "owner", "account_id": "acme"}
    first = await key_made_in_the_console(zajil)
    for key, status in (
        (first, 403),
        ((await ok(zajil, "POST /keys", wanted, key=first))["key"], 403),
        (await key_made_in_the_console(zajil, first), 403),
        ((await ok(zajil, "POST /keys", wanted))["key"], 200),
    ):
        for path in ("/accounts/acme/events", "/app/acme/msg", "/accounts/acme/deliveries?status=dead&status=held"):
            assert (await ask(zajil, f"GET {path}", key=key)).status_code == status, path
        await ok(zajil, "GET /accounts/acme/deliveries?status=dead", key=key)


@on_sqlite
async def test_a_new_endpoint_gets_only_a_profile_that_the_portal_offers(start):
    zajil = await start(portal={"profiles": ["telm", "rolchat"]})
    await zajil.account()
    key, url = await key_made_in_the_console(zajil), {"url": NOWHERE}
    refused = await ask(zajil, "POST /app/acme/endpoint", url, key=await token_for(zajil))
    assert refused.status_code == 403 and "offers only telm, rolchat" in refused.text
    refused = await ask(zajil, "POST /accounts/acme/endpoints", url | {"profile": "standard"}, key=key)
    assert refusal(refused) == (403, "not_offered", "profile")
    assert (await ok(zajil, "POST /accounts/acme/endpoints", url, key=key))["profile"] == "telm"
    assert (await zajil.endpoint(NOWHERE))["profile"] == "standard"


async def test_a_feature_flag_hides_a_type_from_an_account_unless_its_link_has_the_flag(zajil):
    types = {
        "plain": {"schemas": {"1": {"default": {"feature_flag": "inside"}}}},
        "one.flag": {"featureFlag": "beta"},
        "two.flags": {"featureFlags": ["gold", "beta"]},
    }
    for name, fields in types.items():
        await ok(zajil, f"PUT /event-type/{name}", {"description": ""} | fields)
    assert await listed(zajil, "/event-type", "name") == sorted(types)

    for flags, seen in (([], ["plain"]), (["gold"], ["plain", "two.flags"]), (["beta", "other"], sorted(types))):
        access, guest = await ok(zajil, "POST /auth/app-portal-access/acme", {"featureFlags": flags}), User(zajil)
        token = access["token"]
        assert await listed(zajil, "/event-type", "name", key=token) == seen
        await guest.get(access["url"])
        pages = [text_of(await guest.get(path)) for path in ("/catalogue", "/accounts/acme/new-endpoint")]
        for name in types:
            read = await ask(zajil, f"GET /event-type/{name}", key=token), await guest.get(f"/catalogue/{name}")
            assert [response.status_code for response in read] == [200 if name in seen else 404] * 2
        for name in ("one.flag", "two.flags"):
            assert [name in page for page in pages] == [name in seen] * 2
        await guest.http.aclose()

    key = (await zajil.post("/keys", role="admin", account_id="acme"))["key"]
    assert await listed(zajil, "/event-types", "name", key=key) == ["plain"]
    assert (
        await ask(zajil, "POST /auth/app-portal-access/acme", {"featureFlags": ["beta"]}, key=key)
    ).status_code == 403
    await ok(zajil, "POST /app/acme/endpoint", {"url": NOWHERE, "eventTypes": ["one.flag"]}, key=key)
