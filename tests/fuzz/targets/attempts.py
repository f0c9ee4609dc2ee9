"""An attempt reads back as it was, in both stored formats. An input is its error, its headers and the reply's body."""

from dataclasses import replace

from tests.engine.log.test_packing import DELIVERY_ID, EVENT_ID, USUAL
from tests.fuzz import written_requests
from zajil.core.deliveries import MASK
from zajil.engine.log import packing

WORDS = [DELIVERY_ID, EVENT_ID, MASK, "v1,", "é=", "=", "3999999999", "\ndate: ", " GMT", "-0000", "9999", "\n"]


def seeds():
    others = {"x-mac": "sha256=" + "ab" * 32, "x-copy": "1735689600", "connection": "close", "etag": ""}
    return [written_requests.write("Oh.", USUAL.request_headers | USUAL.response_headers | others, b"ok")]


def check(data):
    # Redaction has replaced any NUL in a text by now, and HTTP has no header without a name.
    error, headers, _ = written_requests.read(data.replace(b"\0", b"?"))
    headers.pop("", None)
    for is_in_envelope in (True, False):
        attempt = replace(
            USUAL,
            error=error,
            request_headers=headers,
            response_headers=headers,
            response_body=data,
            is_in_envelope=is_in_envelope,
        )
        packed, template = packing.pack(attempt, EVENT_ID)
        assert packing.template_hash(packed) == (template and template.hash)
        fields = packing.unpack(packed, template and template.content, EVENT_ID, DELIVERY_ID)
        assert replace(USUAL, **{"is_in_envelope": False} | fields) == attempt
