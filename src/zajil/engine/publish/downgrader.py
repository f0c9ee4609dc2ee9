"""Run the operator's `downgrade` functions, in the same kind of sandbox as transformations.

They have helper processes of their own, so that no customer's slow transformation holds up a publish.
"""

import json

from zajil.core.renderings import TransformationFailed
from zajil.infra.sandbox.javascript.runner import CodeRunner, require_loadable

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
        self._runner = CodeRunner()

    async def check(self, code: str) -> None:
        require_loadable(code)
        await self._ask(b"check", "", code, _REQUIRE_FUNCTION + _HANDLER, b"")

    async def run(self, account_id: str, code: str, data: bytes) -> bytes:
        """`account_id` is whose turn at the helpers this takes."""
        return await self._ask(b"run", account_id, code, _HANDLER, data)

    async def close(self) -> None:
        await self._runner.close()

    async def _ask(self, task: bytes, account_id: str, code: str, suffix: str, data: bytes) -> bytes:
        # The code is the operator's, so all accounts share one loaded copy of it.
        fields, result = await self._runner.ask(task, account_id, code + suffix, {}, data, owner="")
        if "error" in fields:
            is_in_the_code = fields["line"] and fields["line"] <= code.count("\n") + 1
            raise TransformationFailed(fields["error"], fields["line"] if is_in_the_code else None)
        return json.dumps(result.decode(), ensure_ascii=False).encode() if fields.get("isText") else result
