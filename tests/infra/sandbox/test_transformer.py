"""Customers' JavaScript, in real helper processes."""

import asyncio
import json
from pathlib import Path

import pytest

from zajil.core.addresses import Reach
from zajil.core.errors import Invalid
from zajil.engine.deliver.transformer import TransformationFailed, Transformer
from zajil.infra.settings.profiles import load_profiles

URL = "https://example.com/in?key=a%2Fb"
PROFILE = load_profiles(Path("no-such-file.toml"))["standard"]


@pytest.fixture
async def transformer():
    transformer = Transformer()
    yield transformer
    await transformer.close()


def run(transformer, statements, *, account="acme", body=b'{"data": {"order": 17}}'):
    code = f"function handler(w) {{\n{statements};\nreturn w }}"
    return transformer.run(
        account, code, url=URL, event_type="order.paid", body=body, profile=PROFILE, variables={}, reach=Reach()
    )


async def test_the_code_changes_the_request(transformer):
    made = await run(
        transformer,
        "w.payload = {...w, n: w.payload.data.order}; w.method = 'PUT'; w.url += '&q=ع x'; w.headers = {'X-A': 'b'}",
    )
    given = {"method": "POST", "url": URL, "eventType": "order.paid", "headers": {}, "cancel": False, "env": {}}
    given |= {"eventVersion": 1}
    assert json.loads(made.body) == given | {"payload": {"data": {"order": 17}}, "n": 17}
    assert (made.method, made.headers) == ("PUT", {"X-A": "b"})
    assert made.url == "https://example.com/in?key=a%2Fb&q=%D8%B9%20x"
    assert await run(transformer, "w.cancel = true") is None


@pytest.mark.parametrize("body", [b"a=1&b=2\n", "ع\0😀".encode(), b""])
async def test_text_comes_and_goes_as_it_is(transformer, body):
    made = await run(transformer, "", body=body)
    assert (made.body, made.url) == (body, None)


async def test_a_large_payload_comes_back_whole(transformer):
    body = json.dumps({"lines": ["ع" * 100] * 2000}, ensure_ascii=False, separators=(",", ":")).encode()
    assert (await run(transformer, "", body=body)).body == body
    assert (await run(transformer, "w.payload = 'a'.repeat(9000) + 'b'.repeat(9000)")).body == b"a" * 9000 + b"b" * 9000


async def test_each_fault_is_named_and_spoils_no_other_call(transformer):
    for statements, words in {
        "null.x": "Line 2: TypeError",
        "throw 'no\\0\\ud83d'": "no  ",
        "for (;;) try { for (;;); } catch {}": "over 100 ms",
        "throw {toString() { for (;;); }}": "over 100 ms",
        "Error.prototype.toString = () => { for (;;); }; for (;;);": "out of time",
        "new ArrayBuffer(7e7)": "over 64 MB",
        "handler(w)": "call stack",
        "return": "return the webhook",
        "return Promise.resolve(w)": "async",
        "delete w.payload": "payload must",
        "w.payload = w": "circular",
        "w.method = 'GET'": "method must",
        "w.cancel = 1": "cancel must",
        "w.url = 'https://example.com@127.0.0.1/'": "not a public address",
        "w.url = 'http://example.com/in'": "Use https",
        "w.url += '\\r\\n'": "control character",
        "w.url += 'x'.repeat(5000)": "over 4,096",
        "w.headers['Webhook-Signature'] = 'x'": "Remove it",
        "w.headers.a = 'x\\ny'": "one line",
        "w.headers.a = 1": "strings",
        "w.headers.a = 'x'.repeat(3e5)": "too large",
        "Object.prototype.toJSON = () => 5": "cannot be read",
    }.items():
        failed, fine = await asyncio.gather(run(transformer, statements), run(transformer, ""), return_exceptions=True)
        assert isinstance(failed, TransformationFailed) and words in failed.message, statements
        assert fine.body == b'{"data":{"order":17}}'


async def test_nothing_is_carried_between_accounts_and_nothing_leads_out(transformer):
    code = "w.payload = [Object.seen, typeof std, typeof os, typeof fetch, typeof require]; Object.seen = 1"
    for account in "ab":
        assert json.loads((await run(transformer, code, account=account)).body) == [None, *["undefined"] * 4]


async def test_endless_loops_in_one_account_do_not_hold_up_another(transformer):
    loops = [asyncio.create_task(run(transformer, "for (;;);", account="bad")) for _ in range(200)]
    await asyncio.sleep(0)
    for _ in range(100):
        await run(transformer, "")
    assert sum(loop.done() for loop in loops) < 50
    await transformer.close()
    await asyncio.gather(*loops, return_exceptions=True)


async def test_code_is_checked_when_saved(transformer):
    await transformer.check("acme", "const handler = w => w")
    for code, words in {
        "function handler(w) {\n\n  let x = ;\n}": "Line 3: SyntaxError",
        "function other() {}": "Define function handler",
        "for (;;);": "over 100 ms",
        "\n'\0'": "Line 2",
        " " * 70_000: "over 64 KiB",
    }.items():
        with pytest.raises(Invalid, match=words):
            await transformer.check("acme", code)
