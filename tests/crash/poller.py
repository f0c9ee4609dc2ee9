"""A consumer that polls. It shares the receiver's troubles: it says that it failed or, hanging, says nothing."""

import asyncio
from contextlib import suppress

import aiohttp

from tests.crash.ledger import POLLED

_RETRY_SECONDS = 0.1


async def keep_polling(http, urls, receiver, ledger, chance, *, lease_seconds):
    async def ask(action, **fields):
        while True:
            url = f"{chance.choice(urls)}/api/v1/endpoints/{POLLED}/{action}"
            with suppress(aiohttp.ClientError, TimeoutError):
                # aiohttp's own timeout swallows a cancellation that comes as it expires, and the run would never end.
                async with asyncio.timeout(lease_seconds + 1), http.post(url, json=fields, timeout=None) as response:
                    answer = await response.json(content_type=None)
                    if response.status == 200:
                        return answer
                    if response.status not in (408, 429, 503):
                        ledger.errors[f"a {action} was answered {response.status}: {answer}"] += 1
            await asyncio.sleep(_RETRY_SECONDS)

    while True:
        items = (await ask("poll", wait_seconds=1, lease_seconds=lease_seconds))["data"]
        troubles = {item["receipt"]: receiver.note(POLLED, item["body"].encode()) for item in items}
        if troubles:
            delivered = [receipt for receipt, trouble in troubles.items() if not trouble]
            failed = [receipt for receipt, trouble in troubles.items() if trouble in ("500", "reset")]
            await ask("ack", delivered=delivered, failed=failed)
