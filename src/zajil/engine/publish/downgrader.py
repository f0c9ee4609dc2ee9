"""Run the operator's `downgrade` functions, in the same kind of sandbox as transformations.

They have helper processes of their own, so that no customer's slow transformation holds up a publish.
"""

import json
import re

from zajil.core.renderings import TransformationFailed
from zajil.infra.sandbox.javascript.limits import MAX_CODE, SECONDS, seconds_for_body
from zajil.infra.sandbox.pool import HelperPool
from zajil.infra.sandbox.process import Stopped

_HELPER_MEMORY = 512 * 2**20
# QuickJS interrupts a loop by itself, but not all of its native code. This covers loading the code and one call.
_SECONDS_UNTIL_KILLED = 3 * SECONDS
# The sandbox calls `handler`. These follow the operator's code, so that its lines keep their numbers.
_HANDLER = """
function handler(webhook) {
  const payload = downgrade(webhook.payload);
  if (payload === undefined || payload instanceof Promise) throw "downgrade must return the data, and not be async";
  return { payload };
}"""
_REQUIRE_FUNCTION = '\n;if (typeof downgrade !== "function") throw "Define function downgrade(data)";'


class Downgrader:
    """It starts no process until one is needed. Its methods raise `TransformationFailed` where the code is at fault,
    and `Overloaded` or `Unavailable` for a condition that will pass.
    """

    def __init__(self) -> None:
        self._helpers = HelperPool("zajil.infra.sandbox.javascript.engine", memory=_HELPER_MEMORY)

    async def check(self, code: str) -> None:
        if len(code.encode(errors="replace")) > MAX_CODE:
            raise TransformationFailed(f"It is over {MAX_CODE // 2**10} KiB. Make it shorter.")
        if unreadable := re.search(r"[\x00\ud800-\udfff]", code):
            line = code.count("\n", 0, unreadable.start()) + 1
            raise TransformationFailed("Write a NUL or half an emoji as an escape.", line)
        await self._ask(b"check", "", code, _REQUIRE_FUNCTION + _HANDLER, b"")

    async def run(self, account_id: str, code: str, data: bytes) -> bytes:
        """`account_id` is whose turn at the helpers this takes."""
        return await self._ask(b"run", account_id, code, _HANDLER, data)

    async def close(self) -> None:
        await self._helpers.close()

    async def _ask(self, task: bytes, account_id: str, code: str, suffix: str, data: bytes) -> bytes:
        # The code is the operator's, so all accounts share one loaded copy of it.
        request = b"\0".join((task, b"", json.dumps(code + suffix).encode(), b"{}", data))
        seconds = _SECONDS_UNTIL_KILLED + 2 * seconds_for_body(data)
        try:
            _, head, result = (await self._helpers.run(account_id, request, seconds=seconds)).split(b"\0", 2)
        except Stopped as stop:
            raise TransformationFailed(f"It ran {stop}.") from None
        fields = json.loads(head)
        if "error" in fields:
            is_in_the_code = fields["line"] and fields["line"] <= code.count("\n") + 1
            raise TransformationFailed(fields["error"], fields["line"] if is_in_the_code else None)
        return json.dumps(result.decode(), ensure_ascii=False).encode() if fields.get("isText") else result
