"""An error names its cause and its place, in the same words in both languages."""

import pytest

from tests.web.console.site import text_of

pytestmark = pytest.mark.only_on("sqlite")

ENDPOINT, SOURCE, KEY = "/accounts/acme/new-endpoint", "/accounts/acme/new-source?adapter=", "/accounts/acme/new-key"
GENERIC, SIGNED = f"{SOURCE}generic", {"options.verify": "hmac", "options.header": "X-Sign", "hmac.secret": "a"}
CASES = [
    (ENDPOINT, {"max_concurrency": "many"}, "Use a whole number."),
    (ENDPOINT, {"max_concurrency": "1001"}, "Use 1,000 or less."),
    (ENDPOINT, {"max_requests_per_second": "0"}, "Use 0.001 or more."),
    (ENDPOINT, {"max_requests_per_second": "nan"}, "Use a number."),
    (ENDPOINT, {"description": "x" * 2001}, "Use at most 2,000 characters."),
    (ENDPOINT, {"url": "example.com"}, "Write the whole URL, with https first."),
    (ENDPOINT, {"url": "https://example.com/a b"}, "It holds a space"),
    (ENDPOINT, {"url": "https://example.com:port/"}, "Its host or port cannot be read. Check them."),
    (ENDPOINT, {"url": "https://a..b/"}, "Its host is not a valid name."),
    (ENDPOINT, {"url": "https://example.com/" + "x" * 5000}, "Use at most 4,096 characters."),
    (ENDPOINT, {"url": "https://shop:2024#Winter@example.com/"}, "percent-encode signs such as #"),
    (ENDPOINT, {"url": "https://u:p@example.com/", "headers": "Authorization: a"}, "already make this header"),
    (ENDPOINT, {"headers": "A: 1\n\nB"}, "Line 3 has no colon"),
    (ENDPOINT, {"headers": "A: 1\nB b: 2"}, "The name on line 2"),
    (ENDPOINT, {"headers": "A: 1\na: 2"}, "Line 2 repeats a name."),
    (ENDPOINT, {"headers": "Host: a"}, "Host is set for you."),
    (ENDPOINT, {"headers": "A: ********"}, "Type the value of A."),
    (ENDPOINT, {"headers": "A: " + "x" * 5000}, "The value of A must be one line"),
    (ENDPOINT, {"event_types": "a.b, a.*.b"}, "a.*.b Write an event type"),
    (ENDPOINT, {"allowed_source_ips": "203.0.113.1\n\n203.0.113"}, "Line 3: 203.0.113 Write an IP address"),
    (ENDPOINT, {"group_ids": "a\n" + "g" * 256}, "Line 2:"),
    (ENDPOINT, {"secret": "not base64!"}, "must be in base64"),
    (ENDPOINT, {"secret": "whsec_AA=="}, "too short to be safe"),
    (ENDPOINT, {"filter": '{"data": {"total": {"$over": 1}}}'}, "no such operator as the one at data.total.$over"),
    (ENDPOINT, {"filter": '{"total": 1}'}, "An event has no total."),
    (ENDPOINT, {"filter": '{"data": {"a": 1, "a": 2}}'}, "data.a is given twice"),
    (ENDPOINT, {"filter": '{"$or": {}}'}, "in square brackets, at $or"),
    (ENDPOINT, {"filter": '{"data": {"$gt": true}}'}, "Compare with a number"),
    (ENDPOINT, {"filter": '{"type": "' + "x" * 9000 + '"}'}, "at most 8 KiB"),
    (ENDPOINT, {"metadata": '{"a": 1}'}, "Write each value as text"),
    (ENDPOINT, {"metadata": "[1]"}, "Write a JSON object"),
    (ENDPOINT, {"uid": "a b"}, "Use up to 256"),
    (GENERIC, SIGNED | {"options.header": ""}, "the one place that holds it"),
    (GENERIC, SIGNED | {"options.header": "X-A: b"}, "Write the name of a header"),
    (GENERIC, SIGNED | {"options.signed": "{time}"}, "Name the body once"),
    (GENERIC, SIGNED | {"options.timestamp_header": "X-Time"}, "proves nothing"),
    (GENERIC, SIGNED | {"options.type_from": "kind"}, "a path into the body"),
    (GENERIC, SIGNED | {"options.type_prefix": "stripe"}, "start with stripe are reserved"),
    (GENERIC, {"options.verify": "token", "token.secret": "a"}, "the one place that holds it"),
    ("/accounts/acme/settings", {"admin_emails": "ops@example.com\nops"}, "Line 2: ops Write the e-mail address"),
    ("/accounts/acme/settings", {"limits.max_endpoints": "1.5"}, "Use a whole number."),
    ("/new-account", {"id": "acme"}, "This is already in use."),
    ("/new-key", {"role": "operator", "account_id": "acme"}, "covers every account"),
    (KEY, {"role": "plugin"}, "Give its id."),
    (KEY, {"role": "admin", "endpoint_id": "ep_1"}, "Only a plugin key"),
    (f"{SOURCE}stripe", {"credentials.secret": "sk_test_1"}, "This is an API key."),
    (f"{SOURCE}telnyx", {"credentials.public_key": "KEY1"}, "Give the public key"),
    (f"{SOURCE}bandwidth", {"credentials.username": "a:b", "credentials.password": "c"}, "cannot hold a colon"),
    ("/new-event-type", {"name": "a b"}, "Write an event type"),
    ("/new-event-type", {"name": "a", "example": '{\n"a": }'}, "at line 2, character 6"),
    ("/new-event-type", {"name": "a", "example": "NaN"}, "Use finite numbers"),
    ("/new-event-type", {"name": "a", "example": "[" * 70 + "]" * 70}, "at most 64 levels"),
    ("/new-event-type", {"name": "a", "schema": "[]"}, "as a JSON object"),
    ("/new-event-type", {"name": "a", "schema": '{"properties": {"n": {"type": "text"}}}'}, "at properties.n.type"),
]


async def test_each_mistake_is_explained_in_the_consoles_own_words_in_both_languages(zajil, user):
    english, arabic = await user("operator"), await user("operator", language="ar")
    for path, typed, words in CASES:
        fields = {"url": "https://example.com/"} | typed
        assert words in text_of(await english.post(path, **fields)), typed
        refused = await arabic.post(path, **fields)
        assert refused.status_code in (409, 422) and 'class="english"' not in refused.text, typed


async def test_only_the_operator_is_told_of_settings(zajil, user):
    for role, is_told in (("admin", False), ("operator", True)):
        said = text_of(await (await user(role)).post(ENDPOINT, url="https://10.0.0.1/"))
        assert "This address is not public" in said and ("ZAJIL_" in said) == is_told
