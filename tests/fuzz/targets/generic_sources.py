"""A generic source takes a JWT only if PyJWT does, signed fields only unchanged, and each item of a list as it was.

An input is a request whose first line is the claims of a JWT, which is signed here to reach what lies behind the check.
"""

import hmac
import json
from contextlib import suppress
from decimal import Decimal
from random import Random

import jwt

from tests.fuzz import written_requests
from tests.fuzz.changed_json import change_one_value
from tests.fuzz.exact_json import Members, may_be_too_deep, parse
from tests.providers.calls import SECONDS, URL
from zajil.providers.adapter import Refusal, Request
from zajil.providers.generic import GENERIC
from zajil.verify.signatures import TOLERANCE_SECONDS

SECRET = "s" * 32
CREDENTIALS, NOW = [{"secret": SECRET}], SECONDS * 10**6
BY_JWT = GENERIC.with_options({"verify": "jwt", "header": "X-Jwt"})
BY_FIELDS = GENERIC.with_options({"verify": "hmac", "header": "X-Mac", "signed": "{body:id}|{amount:total,currency}"})
BY_TOKEN = GENERIC.with_options({"verify": "token", "field": "auth.token"})
BY_ITEMS = GENERIC.with_options(
    {"verify": "none", "items_from": "body:items", "type_from": "item:type", "id_from": "item:id"}
)
WORDS = [*'{}[],:".', "null", "true", "NaN", "1e400", "1e-400", "-0", r"\ud83d", r"\u0069", '"id":2,', '"items":[],']


def seeds():
    body = {"id": "o1", "total": 10.5, "currency": "KWD", "auth": {"token": SECRET}}
    body["items"] = [{"type": "paid", "id": 1}, [1.5], "é"]
    claims = {"iat": SECONDS, "nbf": SECONDS, "exp": SECONDS + 60}
    headers = {"x-jwt": jwt.encode(claims, SECRET), "x-mac": hmac.digest(SECRET.encode(), b"o1|10.500", "sha256").hex()}
    return [written_requests.write(json.dumps(claims), headers, json.dumps(body).encode())]


def check(data):
    claims, headers, body = written_requests.read(data)
    if may_be_too_deep(data.decode(errors="replace")):
        return
    for token in (headers.get("x-jwt", ""), jwt.api_jws.encode(claims.encode("latin-1"), SECRET)):
        check_jwt(token)
    check_body(headers, body)
    with suppress(json.JSONDecodeError):
        changed = change_one_value(json.loads(body.decode(errors="replace")), Random(data))
        check_body(headers, json.dumps(changed).encode())


def check_jwt(token):
    request = Request("POST", URL, {"x-jwt": token}, b"{}")
    if receive(BY_JWT, request):
        # PyJWT would compare the times with the real clock.
        claims = json.loads(jwt.api_jws.decode(token, SECRET, ["HS256"]))
        assert claims.get("nbf", SECONDS) - TOLERANCE_SECONDS <= SECONDS
        assert claims.get("exp", SECONDS) + TOLERANCE_SECONDS >= SECONDS
        jwt.api_jws.decode(BY_JWT.sign_afresh(request, CREDENTIALS, URL, NOW).headers["x-jwt"], SECRET, ["HS256"])


def check_body(headers, body):
    request = Request("POST", URL, headers, body)
    text = body.decode("utf-8-sig", errors="replace")
    if receive(BY_FIELDS, request):
        fields = json.loads(text, parse_float=Decimal)
        assert fields["id"] == "o1"
        assert abs(Decimal(fields["total"]) - Decimal("10.5")) <= Decimal("0.0005")
    if accepted := receive(BY_TOKEN, request):
        assert accepted.request.body.count(SECRET.encode()) < max(1, body.count(SECRET.encode()))
    if accepted := receive(BY_ITEMS, request):
        raws = [dict(parse(event.data.decode()).pairs)["raw"] for event in accepted.events]
        try:
            whole = parse(body.decode("utf-8-sig"))
        except ValueError:
            assert len(raws) == 1
            return
        lists = [value for name, value in whole.pairs if name == "items"] if isinstance(whole, Members) else []
        if len(lists) == 1 and isinstance(lists[0], list):
            assert raws == lists[0]


def receive(source, request):
    try:
        return source.receive(request, CREDENTIALS, source_id="src_1", now=NOW)
    except Refusal as refusal:
        assert refusal.status in (400, 401, 413)
        assert SECRET not in refusal.reason
        return None
