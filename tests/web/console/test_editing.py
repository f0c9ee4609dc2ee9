"""A save changes only what its user changed, and says so where someone else changed the same thing."""

import asyncio
import re

import pytest

from tests.web.console.site import SOURCE_SECRET, OpenForm, User, link_for, marked_fields, text_of
from zajil.web.console.endpoint_labels import LABELS, SETTINGS

on_sqlite = pytest.mark.only_on("sqlite")


async def _endpoint(zajil):
    await zajil.call("PUT", "/event-types/order.paid", {"description": ""})
    settings = {"group_ids": [17, "a, b", "c"], "event_types": ["user.*", "order.paid"], "max_requests_per_second": 2}
    path = f"/endpoints/{(await zajil.endpoint('https://example.com/', **settings))['id']}"
    return f"{path}/edit", path, "description", {"headers": {"X-Team": "a"}, "group_ids": ["c"], "ordered": True}


async def _source(zajil):
    made = await zajil.post("/accounts/acme/sources", adapter="standard", credentials={"secret": SOURCE_SECRET})
    return f"/sources/{made['id']}/edit", f"/sources/{made['id']}", "allowed_source_ips", {"default": True}


async def _account(zajil):
    theirs = {"admin_emails": ["ops@example.com"], "limits": {"max_endpoints": 3}}
    return "/accounts/acme/settings", "/accounts/acme", "name", theirs


async def _event_type(zajil):
    await zajil.call("PUT", "/event-types/a.b", {"description": "First"})
    return (
        "/catalogue/a.b/edit",
        "/event-types/a.b",
        "description",
        {"description": "First", "schema": {"type": "object"}},
    )


async def _change(zajil, path, fields):
    reply = await zajil.http.request("PUT" if "event-types" in path else "PATCH", path, json=fields)
    return reply.raise_for_status().json()


def _stored(field, text):
    return [text] if field == "allowed_source_ips" else text


# Text that is valid in each of the fields above.
MINE, THEIRS = "203.0.113.1/32", "203.0.113.2/32"
each_form = pytest.mark.parametrize("make", [_endpoint, _source, _account, _event_type])


@each_form
async def test_a_save_keeps_what_someone_else_changed_meanwhile(zajil, user, make):
    page, path, field, theirs = await make(zajil)
    form = await (await user("operator")).open(page)
    changed = await _change(zajil, path, theirs)

    assert "nothing was saved" in text_of(await form.send())
    assert "Saved." in text_of(await form.send(**{field: MINE}))
    assert await zajil.get(path) == changed | {field: _stored(field, MINE)}


@each_form
async def test_a_field_that_both_changed_is_shown_and_replaced_only_by_a_second_save(zajil, user, make):
    page, path, field, theirs = await make(zajil)
    operator = await user("operator")
    form = await operator.open(page)
    changed = await _change(zajil, path, theirs | {field: _stored(field, THEIRS)})

    refused = await form.send(**{field: MINE})
    assert (refused.status_code, marked_fields(refused)) == (409, {field})
    assert f"What they saved {THEIRS}" in text_of(refused)
    assert await zajil.get(path) == changed
    assert "Saved." in text_of(await form.send(**{field: THEIRS}))

    await OpenForm(operator, refused).send()
    assert await zajil.get(path) == changed | {field: _stored(field, MINE)}


async def test_of_two_saves_at_the_same_moment_one_is_told(zajil, user):
    page, path, field, _ = await _endpoint(zajil)
    forms = [await (await user("admin")).open(page) for _ in range(4)]
    replies = await asyncio.gather(*(form.send(description=str(place)) for place, form in enumerate(forms)))
    statuses = [reply.status_code for reply in replies]
    assert sorted(statuses) == [200, 409, 409, 409]
    assert (await zajil.get(path))[field] == str(statuses.index(200))


@on_sqlite
async def test_a_mistake_does_not_make_the_form_forget_what_it_first_showed(zajil, user):
    page, path, _, theirs = await _endpoint(zajil)
    admin = await user("admin")
    form = await admin.open(page)
    changed = await _change(zajil, path, theirs)
    await OpenForm(admin, await form.send(max_concurrency="many")).send(max_concurrency="4")
    assert await zajil.get(path) == changed | {"max_concurrency": 4}


@on_sqlite
async def test_groups_are_split_at_commas_and_those_already_there_stay_as_they_are(zajil, user):
    page, path, _, _ = await _endpoint(zajil)
    form = await (await user("admin")).open(page)
    await form.send(group_ids=form.values["group_ids"][0] + "\r\ng1, g2،g3")
    assert (await zajil.get(path))["group_ids"] == [17, "a, b", "c", "g1", "g2", "g3"]


@on_sqlite
async def test_a_stored_password_goes_only_when_the_user_says_so(zajil, user):
    path = f"/endpoints/{(await zajil.endpoint('https://shop:pw@example.com/in'))['id']}"
    admin = await user("admin")
    for typed, wrong, url, has_password in (
        ({"url": "https://example.com:8443/in"}, {"url"}, "https://example.com/in", True),
        ({"url": "https://example.com/other"}, set(), "https://example.com/other", True),
        ({"url": "https://shop:pw@example.com:8443/in"}, set(), "https://example.com:8443/in", True),
        ({"remove_basic_auth": "on"}, set(), "https://example.com:8443/in", False),
    ):
        assert marked_fields(await (await admin.open(f"{path}/edit")).send(**typed)) == wrong
        stored = await zajil.get(path)
        assert (stored["url"], stored["has_basic_auth"]) == (url, has_password)


@on_sqlite
async def test_an_example_stays_as_it_was_written(zajil, user):
    operator, example = await user("operator"), '{"total": 10.50, "id": 1e3}'
    shown = await operator.post("/new-event-type", name="a.b", example=example)
    assert '"total": 10.50, "id": 1e3' in text_of(shown)
    await (await operator.open("/catalogue/a.b/edit")).send(description="New")
    assert (await operator.open("/catalogue/a.b/edit")).values["example"] == [example]


@on_sqlite
async def test_every_declared_field_has_a_label_and_an_input(start):
    zajil = await start(operator_account="acme")
    await zajil.account()
    await zajil.post("/accounts/acme/sources", adapter="standard", credentials={"secret": SOURCE_SECRET})
    operator, path = User(zajil, "en"), f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}"
    forms = ("/accounts/acme/new-endpoint", f"{path}/transformation", f"{path}/oauth2", f"{path}/tls")
    await operator.get(await link_for(zajil, "operator"))
    pages = "".join([(await operator.get(form)).text for form in (*forms, f"{forms[0]}?kind=sqs")])
    await operator.http.aclose()
    assert set(LABELS) == {field.name for field in SETTINGS}
    lacking = [field.name for field in SETTINGS if not re.search(rf'name="{field.name}[".]|[?]{field.name}=', pages)]
    # An endpoint is moved one type at a time, on a page that shows what would change.
    assert lacking == ["event_versions"]


@on_sqlite
async def test_the_operator_sets_limits_and_others_see_them(zajil, user):
    settings, limits = "/accounts/acme/settings", {"max_endpoints": 0, "max_events_per_second": 2.5}
    operator, owner = await user("operator"), await user("owner")
    await (await operator.open(settings)).send(**{f"limits.{name}": limit for name, limit in limits.items()})
    await (await owner.open(settings)).send(name="Acme", **{"limits.max_endpoints": "9"})
    assert (await zajil.get("/accounts/acme"))["limits"] == limits | {"retention_days": None}
    for reader, path in ((owner, settings), (await user("viewer"), "/accounts/acme/endpoints")):
        assert "Most endpoints 0 Most events a second 2.5" in text_of(await reader.get(path))

    for language, words in (("en", "its limit on endpoints, which is 0"), ("ar", "حدّه من نقاط النهاية، وهو 0")):
        admin = await user("admin", language=language)
        refused = await admin.post("/accounts/acme/new-endpoint", url="https://example.com/")
        assert refused.status_code == 409 and words in text_of(refused)

    await (await operator.open(settings)).send(**{"limits.max_endpoints": ""})
    assert (await zajil.get("/accounts/acme"))["limits"] == limits | {"max_endpoints": None, "retention_days": None}
