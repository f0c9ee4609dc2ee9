"""HTTP as a kind of destination: one request for each message, and what its reply means under the profile."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from zajil.core.clock import Micros
from zajil.core.deliveries import ACCEPTED, Answer
from zajil.core.profiles import Profile
from zajil.destinations import handshakes
from zajil.destinations.base import Message, Outcome, Resources, Target
from zajil.destinations.http.reply import ASKS_TO_WAIT, TOO_MANY_REQUESTS, describe_status, header, retry_after

_CONTENT_TOO_LARGE = 413
_OVERWHELMED = (TOO_MANY_REQUESTS, 502, 503, 504)
# nginx ends the handshake whatever the client's certificate, and refuses it with a page of its own.
_NGINX_REFUSAL = re.compile(rb"<title>400 (No required SSL certificate was sent|The SSL certificate error)<")
_DISCORDS_UNKNOWN_WEBHOOK = re.compile(rb'"code":\s*10015\b')


class Http:
    def __init__(self, resources: Resources) -> None:
        self._client, self._clock = resources.http, resources.clock

    async def send(self, target: Target[Any, Any], messages: Sequence[Message]) -> Sequence[Outcome]:
        if len(messages) == 1:
            outcomes = [await self._client.send(messages[0])]
        else:
            outcomes = await asyncio.gather(*map(self._client.send, messages))
        for outcome in outcomes:
            if (status := outcome.status_code) is None:
                continue
            if not 200 <= status < 300:
                outcome.cause = "http_status"
                outcome.error = f"{describe_status(status)} {outcome.error or ''}".rstrip()
                if status == 400 and (said := _NGINX_REFUSAL.search(outcome.body)):
                    has_certificate = bool(messages[0].tls and messages[0].tls.certificate)
                    found = handshakes.unwelcome_client(said[1].decode(), has_certificate=has_certificate)
                    outcome.cause, outcome.error = found
            if outcome.cause or target.profile.reads_delivery_header:
                outcome.answer = _interpret(status, outcome, target.profile, now=self._clock.wall())
            else:
                outcome.answer = ACCEPTED
        return outcomes

    async def close(self) -> None:
        await self._client.close()


def _interpret(status: int, reply: Outcome, profile: Profile, *, now: Micros) -> Answer:
    asked = header(reply, "webhook-delivery").lower() if profile.reads_delivery_header else ""
    if reply.cause is None:
        return Answer(replied=True, gone=asked == "disable")
    # Discord restricts a sender that goes on calling a deleted webhook, which would hurt every account here.
    deleted = status == 404 and _DISCORDS_UNKNOWN_WEBHOOK.search(reply.body) is not None
    return Answer(
        replied=True,
        refused=deleted or status in profile.dead_on or asked == "abort-message",
        gone=deleted or status in profile.disable_on or asked == "disable",
        throttled=status == TOO_MANY_REQUESTS,
        overwhelmed=status in _OVERWHELMED,
        wrong_secret=status in profile.fall_back_on,
        retry_after=retry_after(header(reply, "retry-after"), now=now),
        pauses=status in ASKS_TO_WAIT,
        too_large=status == _CONTENT_TOO_LARGE,
    )
