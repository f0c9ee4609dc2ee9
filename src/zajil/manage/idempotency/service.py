"""Run a request once, however often it is sent under one `Idempotency-Key`. Publishing stores its keys with its events.

The reply to a single change is stored in that change's transaction, so no crash can separate the two. Longer work
claims the key in its first transaction and stores the reply after its last. If the process dies in between, the claim
expires, and a repeat then runs the work again.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from secrets import token_hex
from typing import Any, TypeAlias

from zajil.core.clock import HOUR, MINUTE, Micros
from zajil.core.errors import Conflict, Invalid, Overloaded, Unavailable, ZajilError
from zajil.infra.crypto import fingerprint
from zajil.infra.logs import log
from zajil.manage.idempotency import queries
from zajil.manage.transactions import Caller, Transaction

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
KEPT_FOR: Micros = 12 * HOUR
CLAIM_LASTS: Micros = 2 * MINUTE
_SECONDS_BETWEEN_LOOKS = (0.01, 0.02, 0.05, 0.1, 0.2, *[0.5] * 19)

Reply: TypeAlias = tuple[int, bytes]
"""A status, and a body in UTF-8."""


@dataclass(frozen=True, kw_only=True)
class KeyedRequest:
    route: str
    key: str
    run: Callable[[Caller], Awaitable[Reply]]
    """Runs the route, which must write only through the caller that it is given."""
    reply_for: Callable[[Any], Reply]
    """Renders the result of `Caller.change` exactly as the route will."""
    account_id: str | None
    """The stored reply is erased with this account."""
    account_in: Callable[[bytes], str] | None = None
    """Where the request creates the account, this reads its id from the reply."""
    content_hash: str = ""
    """A repeat with a different one is refused."""


class _InProgress(Conflict):
    code = "request_in_progress"

    def __init__(self) -> None:
        reason = "The first request with this key has not finished. Send this one again shortly."
        super().__init__(reason, field=HEADER)


async def once(caller: Caller, request: KeyedRequest) -> Reply:
    """Return what the route answers, or what it answered this caller before. Only a 2xx is stored."""
    if not 0 < len(request.key) <= LONGEST_KEY:
        raise Invalid(f"Use 1 to {LONGEST_KEY} characters.", field=HEADER)
    for pause in _SECONDS_BETWEEN_LOOKS:
        key = _Key(caller, request)
        with suppress(_InProgress):
            # A caller who hangs up is the one who will repeat, so cancelling must not stop the work half way.
            return await caller.read(key.earlier_reply) or await asyncio.shield(key.run())
        await asyncio.sleep(pause)
    raise _InProgress


class _Key:
    """One request's use of its key. It is the `IdempotencyKey` of the caller that the route is given."""

    def __init__(self, caller: Caller, request: KeyedRequest) -> None:
        self._caller, self._request = caller, request
        self._hash = fingerprint(json.dumps([caller.actor.name, caller.actor.key_hash, request.route, request.key]))
        self._account_id = caller.actor.scope.account_id or request.account_id
        self._claim = token_hex()
        self._is_claimed = self._is_lost = self._is_answered = False
        self.event_id: str | None = None

    def earlier_reply(self, tx: Transaction) -> Reply | None:
        if (kept := queries.get(tx.conn, self._hash, now=tx.now)) is None:
            return None
        if kept.status is None:
            raise _InProgress
        if kept.sealed is None:
            reason = "The request with this key was carried out. Its reply has since been erased with its event."
            raise Conflict(reason, field=HEADER, code="reply_erased")
        # The request's hash is sealed too: in the clear, it would confirm a guess at a password in that request.
        content_hash, _, body = tx.vault.open(kept.sealed).partition(" ")
        if content_hash != self._request.content_hash:
            reason = "This key was used for another request. Give each new request a new key."
            raise Conflict(reason, field=HEADER, code="idempotency_conflict")
        return kept.status, body.encode()

    async def run(self) -> Reply:
        reply = None
        try:
            reply = await self._request.run(replace(self._caller, key=self))
        except ZajilError:
            await self._check_not_overtaken()
            raise
        finally:
            await self._finish(reply)
        if not _is_success(reply):
            await self._check_not_overtaken()
        return reply

    def claim(self, tx: Transaction) -> None:
        if self._is_answered:
            return
        is_ours = queries.claim_or_renew(
            tx.conn,
            self._hash,
            self._claim,
            account_id=self._account_id,
            event_id=self.event_id,
            now=tx.now,
            until=tx.now + CLAIM_LASTS,
        )
        if not is_ours:
            self._is_lost = True
            raise _InProgress
        tx.after_commit(partial(setattr, self, "_is_claimed", True))

    def keep(self, tx: Transaction, result: object) -> None:
        if _is_success(reply := self._request.reply_for(result)):
            self._store(tx, reply)

    def _store(self, tx: Transaction, reply: Reply) -> None:
        request, (status, body) = self._request, reply
        queries.keep_if_held(
            tx.conn,
            self._hash,
            self._claim,
            account_id=request.account_in(body) if request.account_in else self._account_id,
            status=status,
            sealed=tx.vault.seal(f"{request.content_hash} {body.decode()}"),
            until=tx.now + KEPT_FOR,
        )
        tx.after_commit(partial(setattr, self, "_is_answered", True))

    async def _check_not_overtaken(self) -> None:
        """A request may have failed only because another with its key got there first. It then gets that reply."""
        kept = await self._caller.read(lambda tx: queries.get(tx.conn, self._hash, now=tx.now))
        if self._is_lost or (kept and (kept.status or not self._is_claimed)):
            raise _InProgress

    async def _finish(self, reply: Reply | None) -> None:
        """Store the reply of work that has not stored its own. After a failure, free the key for another try."""

        def store(tx: Transaction, reply: Reply) -> None:
            # Work that found nothing to change has not claimed the key yet.
            with suppress(_InProgress):
                if not self._is_claimed:
                    self.claim(tx)
                self._store(tx, reply)

        try:
            if self._is_answered:
                return
            if reply and _is_success(reply):
                await self._caller.write(store, reply)
            elif self._is_claimed:
                await self._caller.write(lambda tx: queries.release_if_held(tx.conn, self._hash, self._claim))
        except (Overloaded, Unavailable) as error:
            # The caller must still get the reply, since the work has been done.
            log.warning("an idempotency key was not settled", reason=error.code)


def _is_success(reply: Reply) -> bool:
    return 200 <= reply[0] < 300
