"""Tokens in the body, signatures of chosen fields, JWTs and lists of events."""

import json

import jwt
import pytest

from tests.providers.calls import SECONDS, assert_event, keys
from tests.providers.test_generic import HMAC, OPEN, RECIPES, b64, mac, refused, request_of, set_up, take
from tests.support.providers import SECRET, as_json
from zajil.providers.forwarding import forward

pytestmark = pytest.mark.filterwarnings("ignore:The HMAC key is")

HANDLER = "https://shop.example/hook"
TAMARA_CLAIMS = {"exp": SECONDS + 900, "iat": SECONDS, "iss": "Tamara"}


def test_moyasars_token_is_checked_and_is_in_nothing_that_is_kept():
    body = b'{"id": "e1", "type": "payment_paid", "secret_token": "%s", "data": {"amount": 1.50}}' % SECRET.encode()
    accepted = set_up(RECIPES["Moyasar"]).receive(request_of(body), [{"secret": SECRET}], source_id="s", now=0)
    [event] = accepted.events
    assert accepted.request.body == b'{"id":"e1","type":"payment_paid","data":{"amount": 1.50}}'
    assert (event.type, SECRET.encode() in event.data) == ("moyasar.payment_paid", False)
    assert refused(RECIPES["Moyasar"], body, credentials={"secret": "another"}).code == "bad_credentials"


@pytest.mark.parametrize("body", [b"", b"\xff", b"[]", b'{"a":1}', b'{"a":{"t":"x","t":"%s"}}' % SECRET.encode()])
def test_a_body_without_one_clear_token_is_refused(body):
    options = {"verify": "token", "field": "a.t"}
    assert refused(options, body).code == "missing_signature"
    [event] = take(options, as_json({"a": {"t": SECRET, "u": 1}}))
    assert_event(event, "generic.event", {"raw": {"a": {"u": 1}}})


def test_paymobs_documented_example_is_signed_as_its_page_shows_and_passed_on_with_its_query():
    documented = (
        b"1000002024-06-13T11:33:44.592345EGPfalsefalse1920364654097558truefalsefalsefalsetruefalse"
        b"217503754302852false2346MasterCardcardtrue"
    )
    transaction = {
        "id": 192036465,
        "amount_cents": 100000,
        "created_at": "2024-06-13T11:33:44.592345",
        "currency": "EGP",
        "integration_id": 4097558,
        "order": {"id": 217503754},
        "owner": 302852,
        "source_data": {"pan": "2346", "sub_type": "MasterCard", "type": "card"},
        **dict.fromkeys(("success", "is_3d_secure", "is_standalone_payment"), True),
        **dict.fromkeys(("error_occured", "has_parent_transaction", "is_auth", "is_capture"), False),
        **dict.fromkeys(("is_refunded", "is_voided", "pending"), False),
    }
    options, query = RECIPES["Paymob"], f"?hmac={mac(documented, 'sha512').hex()}"
    body = as_json({"type": "TRANSACTION", "obj": transaction})
    assert [event.type for event in take(options, body, query=query)] == ["paymob.TRANSACTION"]
    assert refused(options, as_json({"obj": transaction | {"amount_cents": 1}}), query=query).code == "bad_signature"
    assert refused(options, b'{"obj":{"amount_cents":1},' + body[1:], query=query).code == "malformed_body"
    assert refused(options, body).code == "missing_signature"
    sent = forward(set_up(options), request_of(body, query=query), [{"secret": SECRET}], url=HANDLER, now=0)
    assert sent.url == HANDLER + query


@pytest.mark.parametrize(
    ("amount", "currency", "signed"),
    [("1", "SAR", "1.00"), ("1.000", "AED", "1.00"), ("2.5", "bhd", "2.500"), ("1e2", "JPY", "100"), ("null", "", "")],
)
def test_an_amount_is_signed_with_its_currencys_decimals(amount, currency, signed):
    body = f'{{"a":{amount},"c":"{currency}"}}'.encode()
    assert take({**HMAC, "signed": "={amount:a,c}"}, body, {"x-proof": mac(f"={signed}".encode()).hex()})


def test_tamaras_jwt_must_be_hs256_under_the_secret_and_in_date():
    options, body = RECIPES["Tamara"], b'{"order_id":"8c5e","event_type":"order_approved"}'

    def query(claims=TAMARA_CLAIMS, key=SECRET, algorithm="HS256"):
        return f"?tamaraToken={jwt.encode(claims, key, algorithm)}"

    assert take(options, body, query=query(), seconds=SECONDS + 1200)[0].type == "tamara.order_approved"
    assert refused(options, body, query=query(), seconds=SECONDS + 1201).code == "stale_timestamp"
    assert refused(options, body, query=query({"nbf": SECONDS + 301})).code == "stale_timestamp"
    assert refused(options, body, query=query({"exp": "soon"})).code == "bad_timestamp"
    for wrong in (query(key="another"), query(key=None, algorithm="none"), query(algorithm="HS512"), "?tamaraToken=é"):
        assert refused(options, body, query=wrong).code == "bad_signature"


def test_a_jwt_is_passed_on_afresh_wherever_it_was():
    token, later = jwt.encode(TAMARA_CLAIMS, SECRET), SECONDS + 86_400
    request = request_of(b"{}", {"authorization": f"Bearer {token}"}, f"?x=1&tamaraToken={token}")
    sent = forward(set_up(RECIPES["Tamara"]), request, [{"secret": SECRET}], url=HANDLER, now=later * 10**6)
    new = sent.url.removeprefix(f"{HANDLER}?tamaraToken=")
    claims = jwt.decode(new, SECRET, ["HS256"], options={"verify_exp": False, "verify_iat": False})
    assert claims == {"exp": later + 900, "iat": later, "iss": "Tamara"}
    assert sent.headers == {"authorization": f"Bearer {new}"}


def test_zids_type_is_in_the_url_that_it_was_given():
    headers, credentials = {"authorization": f"Basic {b64(b'u:p')}"}, {"username": "u", "password": "p"}
    [event] = take(RECIPES["Zid"], b'{"id":4}', headers, query="?event=order.create", credentials=credentials)
    assert event.type == "zid.order.create"


def test_each_item_of_a_list_is_an_event_as_it_was_written():
    options = {**OPEN, "items_from": "body:a.0.events", "type_from": "item:t", "id_from": "item:id"}
    first, second = b'{"t": "paid", "id": 1, "sum": 1.10}', b'{"t":"sent","id":2}'
    events = take(options, b'{"a":[{"events":[%s, %s]}]}' % (first, second))
    assert [event.type for event in events] == ["generic.paid", "generic.sent"]
    assert events[0].data.endswith(b'"raw":%s}' % first)
    assert keys(take(options, b'{"a":[{"events":[%s]}]}' % second)) == keys(take(options, second)) == keys(events[1:])
    assert not take(options, b'{"a":[{"events":[]}]}')


def test_items_that_share_their_requests_id_are_not_repeats_of_each_other():
    options = {**OPEN, "items_from": "body", "id_from": "header:X-Id", "repeat_by": "id"}
    assert len(set(keys(take(options, b"[1,1,2]", {"x-id": "7"})))) == 3


def test_a_repeated_name_keeps_the_body_whole_only_if_it_is_the_lists():
    options = {**OPEN, "items_from": "body:a"}
    assert len(take(options, b'{"b": 1, "b": 2, "a": [1, 2, 3]}')) == 3
    assert len(take(options, b'{"a": [1, 2], "a": [1, 2, 3]}')) == 1


def test_a_list_too_long_to_take_apart_is_one_event():
    [event] = take({**OPEN, "items_from": "body"}, as_json([0] * 10_001))
    assert len(json.loads(event.data)["raw"]) == 10_001
