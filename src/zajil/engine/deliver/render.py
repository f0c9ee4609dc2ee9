"""Make the message for one attempt: its body, the endpoint's own headers, and last the signature.

Deliveries, pollers, tests and previews all come through `render`.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import msgspec

from zajil.core.clock import SECOND, Clock
from zajil.core.deliveries import AttemptCause, Delivery
from zajil.core.events import build_body, key_among_accounts, message_id
from zajil.core.ids import Ids
from zajil.core.renderings import Rendering
from zajil.core.secrets import Secret
from zajil.core.urls import origin
from zajil.core.versions import VERSION_HEADER
from zajil.destinations.base import JSON_LINES, Message
from zajil.destinations.kinds import KINDS
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.passing import Passed
from zajil.providers.forwarding import names_a_credential

# An endpoint's own headers may replace these.
_USUAL_HEADERS = {"Content-Type": "application/json", "Accept": "*/*"}

Content: TypeAlias = Rendering | Passed | None
"""What is sent in place of the profile's envelope, if anything. `Contents` provides it."""


class Unsendable(Exception):
    """Zajil's own refusal to make a request."""

    def __init__(self, cause: AttemptCause, words: str) -> None:
        super().__init__(words)
        self.cause: AttemptCause = cause


def check_size(endpoint: Endpoint, body: bytes) -> None:
    if len(body) > endpoint.max_body_bytes:
        raise Unsendable(
            "body_too_large",
            f"The body is {len(body):,} bytes, and the endpoint's max_body_bytes is {endpoint.max_body_bytes:,}.",
        )


def envelope(endpoint: Endpoint, delivery: Delivery) -> bytes:
    """Return the body that a delivery has unless code changes it. Batches and some queues have no headers for it."""
    event = delivery.event
    with_version = event.version is not None and (endpoint.has_batches or endpoint.kind in KINDS)
    return build_body(endpoint.profile, event, delivery.id, endpoint.all_accounts, with_version)


def batch_element(endpoint: Endpoint, delivery: Delivery, content: Content) -> bytes:
    """Return what a delivery adds to its batch's body. Raises `Unsendable`."""
    if content is None:
        return envelope(endpoint, delivery)
    try:
        msgspec.json.decode(content.body, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        words = "The endpoint takes batches, so the body that its code returns must be JSON."
        raise Unsendable("transformation_failed", words) from None
    return content.body


def batch_body(endpoint: Endpoint, elements: Sequence[bytes]) -> bytes:
    if endpoint.kind not in KINDS:
        return b"[%b]" % b",".join(elements)
    # In JSON, a line break can only stand between tokens.
    return b"".join(element.translate(None, b"\r\n") + b"\n" for element in elements)


def render(
    endpoint: Endpoint,
    delivery: Delivery,
    secrets: Sequence[Secret],
    content: Content = None,
    *,
    clock: Clock,
    ids: Ids,
    trace_headers: Mapping[str, str] | None = None,
    batch: bytes | None = None,
) -> Message:
    """The first of `secrets` makes the signature. Raises `Unsendable`.

    `batch` is the body of the batch that this delivery leads. Without it, a test or a preview is a batch of one.
    """
    profile, event = endpoint.profile, delivery.event
    if endpoint.has_batches:
        delivery.batch_id = delivery.batch_id or ids.new("bat")
        body = batch or batch_body(endpoint, [batch_element(endpoint, delivery, content)])
    else:
        body = content.body if content else envelope(endpoint, delivery)
    check_size(endpoint, body)
    if not secrets:
        # Its profile used to sign with the account's secret, or a row was lost. Nothing is ever sent unsigned.
        raise Unsendable("internal", "The endpoint has no secret to sign with. Rotate its secret to give it one.")

    method, url, usual = "POST", delivery.run_url or endpoint.url, _USUAL_HEADERS
    agent = {"User-Agent": profile.user_agent}
    if endpoint.kind in KINDS:
        # A service takes few attributes, and its consumers route by the type.
        usual, agent = {"Content-Type": "application/json", "webhook-type": event.type}, {}
        if delivery.batch_id:
            usual = {"Content-Type": JSON_LINES}
    if isinstance(content, Rendering) and content.url:
        if endpoint.kind in KINDS:
            raise Unsendable("transformation_failed", "The url of a queue or a bucket cannot be changed by code.")
        url = content.url
    own_origin = url == endpoint.url or origin(url) == origin(endpoint.url)
    private = endpoint.private_headers if own_origin else {}
    oauth2 = endpoint.oauth2 if own_origin and not delivery.run_basic_auth else None
    if delivery.run_basic_auth and origin(url) == origin(delivery.run_url or ""):
        private = _over(private, {"Authorization": endpoint.vault.open(delivery.run_basic_auth)})
    if isinstance(content, Passed):
        method, url, usual, credential_headers = _forwarded(content, url, clock)
        private = _over(credential_headers, private)
    elif content:
        method, usual = content.method, _over(usual, content.headers)
        if profile.code_overrides_headers:
            private = _without(private, content.headers)
            oauth2 = None if "authorization" in map(str.lower, content.headers) else oauth2
        private = _over(_secret_headers(content), private)
        if delivery.batch_id and endpoint.kind in KINDS:
            usual = _over(usual, {"Content-Type": JSON_LINES})
    ordering_key = event.ordering_key
    if endpoint.all_accounts:
        ordering_key = ordering_key and key_among_accounts(event.account_id, ordering_key)
        # A batch may hold the events of several accounts.
        usual = usual if endpoint.has_batches else _over(usual, {"webhook-account-id": event.account_id})
    if event.version and not (endpoint.has_batches or isinstance(content, Passed)):
        usual = {**usual, VERSION_HEADER: str(event.version)}
    if trace_headers is not None and endpoint.internal and own_origin:
        usual = _over(usual, trace_headers)
    if private:
        usual = _without(usual, private)
    keys = [endpoint.keys[secret.number] for secret in secrets]

    def sign() -> dict[str, str]:
        if isinstance(content, Passed):
            # It has been signed as its provider signs, and has no header of the profile's.
            return usual
        signed = profile.scheme.headers(
            keys,
            body,
            id=delivery.batch_id or message_id(profile, event, delivery.id),
            timestamp=clock.wall() // SECOND,
            type=event.type,
            nonce=ids.new("nonce") if profile.scheme.nonce_header else "",
            attempt=delivery.attempt_count + 1,
        )
        return {**usual, **agent, **signed}

    return Message(
        id=delivery.batch_id or delivery.id,
        type=event.type,
        ordering_key=ordering_key,
        method=method,
        url=url,
        headers=sign(),
        private_headers=private,
        body=body,
        sign_again=sign,
        internal=endpoint.internal and own_origin,
        oauth2=oauth2,
        tls=endpoint.tls if own_origin else None,
        deadline=profile.deadline,
    )


def _forwarded(passed: Passed, url: str, clock: Clock) -> tuple[str, str, dict[str, str], dict[str, str]]:
    """Return the method, the URL, all the headers, and those of them that are credentials."""
    made = passed.addressed_to(url, now=clock.wall())
    credentials = {name: value for name, value in made.headers.items() if name in made.credential_headers}
    return made.method, made.url, dict(made.headers), credentials


def _secret_headers(made: Rendering) -> dict[str, str]:
    """Code that has variables may have worked one into any header."""
    return {
        name: value
        for name, value in made.headers.items()
        if names_a_credential(name) or (made.variables and name.lower() != "content-type")
    }


def _over(headers: Mapping[str, str], replacing: Mapping[str, str]) -> dict[str, str]:
    return _without(headers, replacing) | dict(replacing)


def _without(headers: Mapping[str, str], replacing: Mapping[str, str]) -> dict[str, str]:
    replaced = {name.lower() for name in replacing}
    return {name: value for name, value in headers.items() if name.lower() not in replaced}
