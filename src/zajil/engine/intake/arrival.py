"""What sources and plugins share: a request as it arrives, and the steps that every one goes through."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import ip_network
from typing import TypeVar

from zajil.core.addresses import Address
from zajil.engine.publish.original import Original
from zajil.engine.publish.publisher import Publisher
from zajil.engine.publish.requests import NewEvent, PublishRequest
from zajil.providers.adapter import InboundEvent, Refusal, Request

T = TypeVar("T")

# Checking and reading more than this could hold up the event loop, and so every delivery.
_INLINE_BYTES = 16 * 1024

_network = lru_cache(maxsize=4096)(ip_network)


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    method: str
    url: str
    headers: Mapping[str, str]
    address: Address | None
    """The sender's, or `None` if a trusted proxy gave one that cannot be read."""
    body: Callable[[str], AbstractAsyncContextManager[bytes]]
    """It takes the account whose memory allowance the body counts against, and reads nothing until entered."""

    @asynccontextmanager
    async def admit(self, account_id: str, allowed_source_ips: Sequence[str]) -> AsyncIterator[Request]:
        """Check the sender's address, and only then read the body."""
        check_address(self.address, allowed_source_ips)
        async with self.body(account_id) as body:
            yield Request(self.method, self.url, self.headers, body)

    @asynccontextmanager
    async def rereadable(self) -> AsyncIterator["Arrival"]:
        """Give an arrival that can be admitted twice. Its body is read once, and held until this block ends."""
        read: bytes | Exception | None = None

        @asynccontextmanager
        async def body(account_id: str) -> AsyncIterator[bytes]:
            nonlocal read
            if read is None:
                try:
                    read = await held.enter_async_context(self.body(account_id))
                except Exception as error:
                    read = error
            if isinstance(read, Exception):
                raise read
            yield read

        async with AsyncExitStack() as held:
            yield replace(self, body=body)


def check_address(address: Address | None, allowed_source_ips: Sequence[str]) -> None:
    if allowed_source_ips and not (address and any(address in _network(cidr) for cidr in allowed_source_ips)):
        raise Refusal(
            403,
            "address_not_allowed",
            f"{address or 'The address in X-Forwarded-For'} is not in allowed_source_ips. Add it there or, "
            "if it is your own proxy's, to ZAJIL_TRUSTED_PROXIES.",
        )


async def work_on(request: Request, work: Callable[[], T]) -> T:
    """Run work whose cost grows with the request's body, on a thread if the body is large."""
    return work() if len(request.body) <= _INLINE_BYTES else await asyncio.to_thread(work)


async def publish_if_new(
    publisher: Publisher,
    account_id: str,
    events: Sequence[InboundEvent],
    *,
    seen_by: str,
    sender_id: str | None = None,
    source_id: str | None = None,
    tags_from: Sequence[str] = (),
    original: Original | None = None,
    account_version: int | None = None,
) -> list[str]:
    """Commit the events that `seen_by` has not had before, and return their ids."""
    new_events = [
        NewEvent(
            type=event.type,
            data=event.data,
            group_id=event.group_id,
            occurred_at=event.occurred_at,
            dedupe_key=event.dedupe_key and f"{seen_by}:{event.dedupe_key}",
            sender_id=sender_id,
            source_id=source_id,
        )
        for event in events
    ]
    receipts = await publisher.accept_in_parts(
        PublishRequest(
            account_id,
            new_events,
            source="inbound",
            original=original,
            account_version=account_version,
            tags_from=tags_from,
        )
    )
    return [receipt.id for receipt in receipts if receipt]
