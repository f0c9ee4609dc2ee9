"""The operator adds and deprecates a version, and a customer moves an endpoint to it."""

import json

import pytest

from tests.support.versions import PATH, TO_FIRST, TYPE, by_path, shaped
from tests.web.console.site import marked_fields, text_of

pytestmark = pytest.mark.only_on("sqlite")
PAGE = f"/catalogue/{TYPE}"


async def test_a_version_is_added_and_deprecated_and_a_customer_sees_what_changes_and_moves(zajil, receiver, user):
    first = {"description": "Paid", "schema": {"required": ["amount"]}, "example": shaped(1, paid="yes")}
    await zajil.call("PUT", PATH, first)
    await zajil.endpoint(receiver.url, id="orders")
    operator, admin = await user("operator"), await user("admin")
    assert "Event versions" not in text_of(await admin.get("/endpoints/orders"))

    form, late = await operator.open(f"{PAGE}/new-version"), await operator.open(f"{PAGE}/new-version")
    second = {"schema": '{"required": ["total"]}', "example": json.dumps(shaped(2, paid=True))}
    refused = await form.send(**second)
    assert marked_fields(refused) == {"downgrade"} and "schema of version 1" in text_of(refused)
    assert "Endpoints: 1" in text_of(await form.send(**second, downgrade=TO_FIRST))
    assert (await late.send()).status_code == 409
    await operator.post(f"{PAGE}/versions/2/current")
    assert marked_fields(await operator.post(f"{PAGE}/versions/1/deprecate", sunset_date="soon")) == {"sunset_date"}
    await operator.post(f"{PAGE}/versions/1/deprecate", sunset_date="2040-06-30")
    assert "orders" in text_of(await operator.get(f"{PAGE}/versions/1/accounts"))
    await zajil.run_jobs()

    assert "orders. Move them to version 2 by 2040-06-30" in text_of(await admin.get("/accounts/acme"))
    assert "Move from this version by 2040-06-30" in text_of(await admin.get("/endpoints/orders"))
    assert "downgrade" not in text_of(await admin.get(PAGE)).lower()
    move = await admin.open(f"/endpoints/orders/version?type={TYPE}&to=2")
    for line in ("Removed data.amount number", "Added data.total object", "Another type data.paid string → boolean"):
        assert line in text_of(move.page)
    assert "deprecated" not in text_of(await move.send()).lower()
    await zajil.publish(TYPE, shaped(2), version=2)
    await zajil.settle()
    assert by_path(receiver) == {"hook": [("2", shaped(2))]}


async def test_a_schema_that_came_through_svix_says_that_it_is_not_enforced_until_it_is(zajil, user):
    svix = "/event-type"
    body = {"name": TYPE, "description": "Paid", "schemas": {"1": {"required": ["amount"]}, "2": {"type": "money"}}}
    assert (await zajil.http.post(svix, json=body)).is_success
    operator = await user("operator")
    assert "This schema is not enforced" in text_of(await operator.get(PAGE))
    assert "not enforced now" in text_of(await operator.get(f"{PAGE}/edit"))
    await zajil.publish(TYPE, {})

    assert (await operator.post(f"{PAGE}/enforce")).status_code == 422
    await zajil.http.patch(f"{svix}/{TYPE}", json={"schemas": body["schemas"] | {"2": {"type": "object"}}})
    assert "not enforced" not in text_of(await operator.post(f"{PAGE}/enforce"))
    assert (await zajil.http.post("/accounts/acme/events", json={"type": TYPE, "data": {}})).status_code == 422
    assert not (await zajil.patch(PATH, enforced=False))["enforced"]
    await zajil.publish(TYPE, {})
