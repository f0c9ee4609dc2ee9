"""Have helper processes run JavaScript. Transformations and downgrades each have a runner of their own."""

import json
import re
from typing import Any

from zajil.core.renderings import TransformationFailed
from zajil.infra.sandbox.javascript.limits import MAX_CODE, SECONDS, seconds_for_body
from zajil.infra.sandbox.pool import HelperPool
from zajil.infra.sandbox.process import Stopped

_HELPER_MEMORY = 512 * 2**20
# QuickJS interrupts a loop by itself, but not all of its native code. This covers loading the code and one call.
_SECONDS_UNTIL_KILLED = 3 * SECONDS


def require_loadable(code: str) -> None:
    """Raise `TransformationFailed` if the code cannot even be handed to the engine."""
    if len(code.encode(errors="replace")) > MAX_CODE:
        raise TransformationFailed(f"It is over {MAX_CODE // 2**10} KiB. Make it shorter.")
    if unreadable := re.search(r"[\x00\ud800-\udfff]", code):
        line = code.count("\n", 0, unreadable.start()) + 1
        raise TransformationFailed("Write a NUL or half an emoji as an escape.", line)


class CodeRunner:
    def __init__(self) -> None:
        self._helpers = HelperPool("zajil.infra.sandbox.javascript.engine", memory=_HELPER_MEMORY)

    async def ask(
        self,
        task: bytes,
        account_id: str,
        code: str,
        given: dict[str, Any],
        body: bytes,
        *,
        owner: str,
        logs: list[str] | None = None,
    ) -> tuple[dict[str, Any], bytes]:
        """Return the reply's fields and body. If the code threw, the fields are `error` and `line`.

        It takes the turn of `account_id`. Only calls with the same `owner` share one loaded copy of the code.
        """
        request = b"\0".join((task, owner.encode(), json.dumps(code).encode(), json.dumps(given).encode(), body))
        seconds = _SECONDS_UNTIL_KILLED + 2 * seconds_for_body(body)
        try:
            reply = await self._helpers.run(account_id, request, seconds=seconds)
        except Stopped as stop:
            raise TransformationFailed(f"It ran {stop}.") from None
        logged, head, body = reply.split(b"\0", 2)
        if logs is not None:
            logs.extend(line.encode(errors="replace").decode() for line in json.loads(logged))
        try:
            return dict(json.loads(head.decode())), body
        except RecursionError:
            raise TransformationFailed("What it returned is nested too deeply.") from None

    async def close(self) -> None:
        await self._helpers.close()
