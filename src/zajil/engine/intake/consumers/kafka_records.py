"""Read past a header whose name is not UTF-8. aiokafka has no option for that, so its parser is wrapped."""

from collections.abc import Iterator
from typing import Any

from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

from zajil.engine.intake.consumers.lenient import LenientBytes

# A batch begins with its offset, in eight bytes, and the length of the rest, in four.
_LENGTH_AT, _REST_AT = 8, 12


class LenientRecords:
    """What one partition gave to one fetch."""

    def __init__(self, fetched: bytes) -> None:
        self._records, self._unread = MemoryRecords(fetched), memoryview(fetched)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._records, name)

    def next_batch(self) -> Any:
        batch, end = self._records.next_batch(), _REST_AT + int.from_bytes(self._unread[_LENGTH_AT:_REST_AT])
        written, self._unread = self._unread[:end], self._unread[end:]
        return batch if batch is None or batch.is_control_batch else _LenientBatch(batch, written)


class _LenientBatch:
    def __init__(self, batch: Any, written: memoryview) -> None:
        self._batch, self._written = batch, written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._batch
        except UnicodeDecodeError:
            # Only the slow parser can be made lenient. It starts again, and aiokafka skips the offsets that it has had.
            again = iter(_DefaultRecordBatchPy(self._written))
            again._buffer = LenientBytes(again._buffer)
            yield from again
