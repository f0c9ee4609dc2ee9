"""Make what a receiver said fit to store: bounded, valid text, and with no secret echoed in it."""

from collections.abc import Iterable, Mapping

from zajil.domain.deliveries import MASK

KEPT_BYTES = 4 * 2**10

# Masking a value such as "1" or "true" wherever it appears would garble replies and hide nothing.
_SHORTEST_SECRET = 6


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        # "Bearer abc" may come back as "abc" alone.
        parts = {part for secret in secrets for part in (secret, secret.rpartition(" ")[2])}
        self._secrets = sorted((part for part in parts if len(part) >= _SHORTEST_SECRET), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text if text.isprintable() else text.encode(errors="replace").decode().replace("\x00", "?")

    def body(self, body: bytes) -> bytes:
        for secret in self._secrets:
            body = body.replace(secret.encode(), MASK.encode())
        return body[:KEPT_BYTES]

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        kept: dict[str, str] = {}
        room = KEPT_BYTES
        for name, value in headers.items():
            if (size := len(name) + len(value)) <= room:
                room -= size
                name = name.lower()
                # A session cookie is the receiver's own secret.
                value = MASK if name == "set-cookie" else self.text(value)
                kept[name] = f"{kept[name]}, {value}" if name in kept else value
        return kept
