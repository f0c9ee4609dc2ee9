"""Brokers pass on names that are not UTF-8. Their client libraries raise at one, and so would never get past it."""

from typing import Any

from zajil.engine.intake.message import as_text


class LenientBytes(bytes):
    """Give these to a library's parser, and whatever it slices and decodes has surrogate escapes in place of errors."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return LenientBytes(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return as_text(bytes(self))
