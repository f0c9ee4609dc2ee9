"""Have a customer's code change a request, and hold what it returns to the endpoint's rules."""

import json
import string
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from zajil.core.addresses import Reach
from zajil.core.errors import Invalid
from zajil.core.headers import check_custom_headers
from zajil.core.profiles import Profile
from zajil.core.renderings import UNPRINTABLE, Rendering, TransformationFailed
from zajil.core.urls import MAX_URL_LENGTH, origin, parse, trim
from zajil.core.versions import FIRST_VERSION
from zajil.infra.crypto import fingerprint
from zajil.infra.sandbox.javascript.limits import MAX_HEADERS
from zajil.infra.sandbox.javascript.runner import CodeRunner, require_loadable

METHODS = ("POST", "PUT", "PATCH")

_URL_TOO_LONG = f"url is over {MAX_URL_LENGTH:,} characters long."


class Transformer:
    """One for each server. Its methods raise `Overloaded` or `Unavailable` for a condition that will pass."""

    def __init__(self) -> None:
        self._runner = CodeRunner()

    async def check(self, account_id: str, code: str) -> None:
        """Raise `Invalid` unless the code loads and defines `handler`."""
        try:
            require_loadable(code)
            await self._ask(b"check", account_id, code, {}, b"")
        except TransformationFailed as failure:
            raise Invalid(
                f"{failure.message.rstrip('.')}.", field="transformation", code="invalid_transformation"
            ) from failure

    async def run(
        self,
        account_id: str,
        code: str,
        *,
        url: str,
        event_type: str,
        body: bytes,
        profile: Profile,
        variables: Mapping[str, str],
        reach: Reach,
        event_version: int = FIRST_VERSION,
        logs: list[str] | None = None,
    ) -> Rendering | None:
        """Return None if the code cancels the delivery. Raise `TransformationFailed` if it is at fault.

        A preview gives `logs`, to which the lines of `console.log` are added, even if the code then fails.
        `reach` is for a URL of another origin than `url`'s.
        """
        given = {
            "method": "POST",
            "url": url,
            "eventType": event_type,
            "eventVersion": event_version,
            "headers": {},
            "cancel": False,
            "env": variables,
        }
        # The binding cannot pass a NUL, and a body that holds one is not JSON: it goes as a string.
        readable = json.dumps(body.decode(errors="replace")).encode() if b"\0" in body else body
        fields, body = await self._ask(b"run" if logs is None else b"preview", account_id, code, given, readable, logs)
        if (cancel := fields.get("cancel")) is True:
            return None
        if cancel is not False and cancel is not None:
            raise TransformationFailed("cancel must be true or false.")
        if (method := str(fields.get("method", "POST")).upper()) not in METHODS:
            raise TransformationFailed("method must be POST, PUT or PATCH.")
        changed_url, credentials = _checked_url(url, fields.get("url", url), reach)
        headers = _checked_headers(fields.get("headers", {}), profile)
        if credentials and "authorization" not in map(str.lower, headers):
            headers["Authorization"] = credentials
        return Rendering(method, changed_url, headers, body)

    async def close(self) -> None:
        await self._runner.close()

    async def _ask(
        self, task: bytes, account_id: str, code: str, given: dict[str, Any], body: bytes, logs: list[str] | None = None
    ) -> tuple[dict[str, Any], bytes]:
        # Code can keep a variable in a global, so only calls that have the same ones may share its state.
        owner = f"{account_id} {fingerprint(json.dumps(given['env']))}" if given.get("env") else account_id
        fields, body = await self._runner.ask(task, account_id, code, given, body, owner=owner, logs=logs)
        if "error" in fields:
            raise TransformationFailed(fields["error"], fields["line"])
        return fields, body


def _checked_url(url: str, returned: Any, reach: Reach) -> tuple[str | None, str | None]:
    """Return the URL if it has changed, and the Authorization header that its user and password make."""
    if returned == url:
        return None, None
    if not isinstance(returned, str):
        raise TransformationFailed("url must be a string.")
    if UNPRINTABLE.search(returned) or "\\" in returned:
        raise TransformationFailed("url holds a backslash or a control character. Use encodeURIComponent.")
    if len(returned) > MAX_URL_LENGTH:
        raise TransformationFailed(_URL_TOO_LONG)
    if not returned.startswith(origin(url) + "/"):
        try:
            return parse(trim(returned).replace(" ", "%20"), reach)
        except Invalid as error:
            raise TransformationFailed(error.detail) from None
    # The origin was checked when it was saved, and may be one that only an internal endpoint can have.
    if len(returned := quote(returned.partition("#")[0], safe=string.punctuation)) > MAX_URL_LENGTH:
        raise TransformationFailed(_URL_TOO_LONG)
    return returned, None


def _checked_headers(headers: Any, profile: Profile) -> dict[str, str]:
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise TransformationFailed("headers must be an object whose values are strings.")
    if len(headers) > MAX_HEADERS:
        raise TransformationFailed(f"headers may hold at most {MAX_HEADERS}.")
    if headers:
        try:
            check_custom_headers(headers, profile)
        except Invalid as error:
            raise TransformationFailed(error.detail) from None
    return headers
