"""The API's error codes. The source gives each code and its statuses, and this file what it means."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from tests.support.programs import ROOT
from zajil.core import errors

_MEANINGS = {
    "bad_request": "The request cannot be read.",
    "unauthorized": "The key is missing, unknown or expired.",
    "forbidden": "The key's role may not do this.",
    "not_offered": "The key was made in a portal that leaves this out.",
    "reserved_endpoint shared_source": "Only the operator may do this to an internal endpoint, or a shared source.",
    "not_found": "There is no such route or id, or it is another account's.",
    "method_not_allowed": "`Allow` lists the methods that the route takes.",
    "request_timeout": "The request took too long to arrive.",
    "conflict": "It cannot be done as things stand.",
    "already_exists type_exists being_erased": "The id or name is taken, or what had it is still being erased.",
    "idempotency_conflict": "The idempotency key was used for other content.",
    "request_in_progress": "The first request with that key is still running. Try again.",
    "reply_erased": "The first request with that key sent a test event, which has been erased.",
    "not_polling": "Zajil sends to that endpoint, so it cannot be polled.",
    "payload_expired": "Only the event's record is still kept, so it cannot be sent again.",
    "wrong_status in_flight blocked": "The delivery has another status, is in flight, or is behind its ordering key.",
    "filter_failed": "The filter cannot finish on that event.",
    "account_secret": "The endpoint signs with its account's secret.",
    "too_many_secrets too_many_endpoints": "The endpoint or the account is at its limit.",
    "unverified cannot_echo url_changed": "The URL awaits verification, cannot be challenged, or has since changed.",
    "not_shared": "Only a shared source has assignments.",
    "default_taken": "Another source is that adapter's default.",
    "breaking_change": "A stored version of an event type would break.",
    "replaced_secret": "A configuration would bring back a secret that was revoked or replaced.",
    "unknown_setting": "Only a newer Zajil knows one of the endpoint's settings.",
    "version_in_use version_is_current version_is_deprecated": "The version's state rules this out.",
    "private_type type_is_private": "It concerns a private event type.",
    "too_large headers_too_large": "The body, or the head, is over its limit.",
    "invalid invalid_json": "A field is wrong, or the body is not JSON in UTF-8.",
    "invalid_url https_required tls_required blocked_address": "Zajil will not send there.",
    "invalid_header invalid_filter invalid_transformation invalid_schema invalid_downgrade": "`detail` says where.",
    "invalid_certificate expired_certificate invalid_key encrypted_key mismatched_key": "A part of `tls` is wrong.",
    "transformations_off turned_off kind_not_installed": "This server does not offer that.",
    "same_secret": "The new secret is the current one.",
    "no_example": "The catalogue has no example to test with. Give `data`.",
    "unknown_profile unknown_event_type unknown_event_version": "This server has none of that name.",
    "schema_mismatch downgrade_failed": "The data does not fit its schema, or could not be made into an older version.",
    "too_many_events too_many_deliveries": "Split the batch.",
    "overloaded rate_limited": "Zajil or the account is at a limit, and nothing was stored. Wait for `Retry-After`.",
    "internal": "A fault in Zajil. Its log has the details.",
    "database_unavailable": "Wait for `Retry-After`. A publish may have been stored, so repeat its idempotency key.",
    "helper_unavailable": "A helper process could not start. Try again.",
    "not_ready": "The server is starting, stopping or unwell.",
}
# These answer people, Svix's packages, providers and brokers, each in its own way.
_NOT_THE_API = ("web/console/", "svix", "providers/", "engine/intake/")


def rows() -> Iterator[tuple[str, str, str]]:
    statuses, explained = _statuses(), {code for codes in _MEANINGS for code in codes.split()}
    assert explained == statuses.keys(), f"Add to, or remove from, {__file__}: {explained ^ statuses.keys()}"
    for codes, meaning in _MEANINGS.items():
        theirs = sorted({status for code in codes.split() for status in statuses[code]})
        yield ", ".join(map(str, theirs)), ", ".join(f"`{code}`" for code in codes.split()), meaning


def _statuses() -> dict[str, set[int]]:
    found = defaultdict(set)
    for file in (source := ROOT / "src/zajil").rglob("*.py"):
        if not any(part in file.relative_to(source).as_posix() for part in _NOT_THE_API):
            for status, code in _named_in(ast.parse(file.read_text())):
                found[code].add(status)
    return found


def _named_in(module: ast.Module) -> Iterator[tuple[int, str]]:
    makers = {it.name: ast.unparse(it.returns) for it in module.body if isinstance(it, ast.FunctionDef) and it.returns}
    for node in ast.walk(module):
        match node:
            case ast.Tuple(elts=[ast.Constant(int(status)), ast.Constant(str(code)), *_]) if 400 <= status < 600:
                yield status, code
            case ast.ClassDef(bases=[ast.Name(base)], body=body) if hasattr(errors, base):
                for each in body:
                    match each:
                        case ast.Assign(targets=[ast.Name("code")], value=ast.Constant(code)):
                            yield getattr(errors, base).status, code
            case ast.Call(func=ast.Name(name), keywords=keywords) if hasattr(errors, makers.get(name, name)):
                for each in keywords:
                    match each:
                        case ast.keyword("code", ast.Constant(code)):
                            yield getattr(errors, makers.get(name, name)).status, code
