"""Compress bodies with zstd, wherever that makes them shorter."""

import threading

import zstandard

_SMALLEST_WORTH_TRYING = 256
# Level 1 is 16 µs faster on a typical payload, but fewer of its results fit two to a page of SQLite: 6% more room.
_LEVEL = 4
# Up to this size, level 1 does as well in little over half of the time.
_LARGEST_AT_LEVEL_1 = 2 * 2**10


class _Contexts(threading.local):
    """A context is costly to make, and cannot be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True)
        self.quick_compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compress(body: bytes) -> bytes:
    """Return something shorter than the body, or else the body itself."""
    if len(body) < _SMALLEST_WORTH_TRYING:
        return body
    compressor = _contexts.quick_compressor if len(body) <= _LARGEST_AT_LEVEL_1 else _contexts.compressor
    # The library's result keeps the worst case's memory, unless it is copied.
    compressed = bytes(memoryview(compressor.compress(body)))
    return compressed if len(compressed) < len(body) else body


def decompress(compressed: bytes) -> bytes:
    """Raise `ValueError` if it is damaged."""
    try:
        return _contexts.decompressor.decompress(compressed)
    except zstandard.ZstdError as error:
        raise ValueError(f"A stored body is damaged: {error}.") from error


def decompress_json(stored: bytes) -> bytes:
    """JSON never begins as a zstd frame does, so it shows whether `compress` changed it."""
    return decompress(stored) if stored.startswith(zstandard.FRAME_HEADER) else stored
