"""Long addresses and reasons stay within a narrow screen."""

import pytest

from tests.support.rejects import add_reject
from tests.web.console.browser import chromium
from tests.web.console.site import link_for

pytestmark = pytest.mark.only_on("sqlite")

LONG = "0123456789abcdef" * 6
CUT_OFF = """[...document.querySelectorAll("main *")]
  .filter((each) => each.clientWidth > 1 && each.scrollWidth > each.clientWidth + 1)
  .map((each) => each.outerHTML.slice(0, 60))"""


async def test_nothing_of_an_attempt_or_a_reject_is_cut_off(zajil, receiver):
    receiver.answer = lambda got: 404
    await zajil.endpoint(f"{receiver.url}/{LONG}?key={LONG}")
    await zajil.endpoint(receiver.url, transformation=f"function handler() {{ throw Error('{receiver.url}/{LONG}') }}")
    await zajil.publish()
    await zajil.settle()
    paths = [f"/deliveries/{each['id']}" for each in await zajil.deliveries()]
    paths += ["/rejects", f"/rejects/{await add_reject(zajil, 'acme', LONG)}"]

    found = {}
    async with chromium() as browser:
        for language in ("en", "ar"):
            page = await browser.new_page(locale=language, viewport={"width": 375, "height": 800})
            await page.goto(await link_for(zajil, "operator"))
            for path in paths:
                await page.goto(zajil.url + path)
                found[language, path] = await page.evaluate(CUT_OFF)
    assert {where: cut for where, cut in found.items() if cut} == {}
