"""The events of a file, each checked as the server will check it, and ready to be sent in batches."""

import json
import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, cast

from zajil.cli.json_file import Item, Place, read_items
from zajil.cli.output import fail
from zajil.cli.queries import EventSpool, temporary_database
from zajil.client import NewEvent, Zajil
from zajil.core import rawjson
from zajil.core.errors import Invalid
from zajil.core.versions import FIRST_VERSION, no_such_version, title_of
from zajil.engine.publish.catalogue import Catalogue
from zajil.engine.publish.models import MAX_BATCH
from zajil.engine.publish.parsing import read_event
from zajil.web.server.limits import MAX_BODY

# Room for what goes around an event's own text: its idempotency key, and the batch's brackets.
_WRAPPING_BYTES = 200


class FileEvent(NamedTuple):
    place: Place
    fields: NewEvent
    size: int

    @property
    def version(self) -> int:
        fields: Mapping[str, Any] = self.fields
        return int(float(fields.get("eventversion" if "specversion" in fields else "version") or FIRST_VERSION))


class CheckedEvents:
    """Kept in a temporary database, so that a file of any size takes little memory, and what is sent is what was
    checked even if the file changes meanwhile.
    """

    def __init__(self, spool: EventSpool, run: str) -> None:
        self._spool, self._run = spool, run
        self.count = 0
        self.with_own_key = 0

    def __iter__(self) -> Iterator[FileEvent]:
        return map(pickle.loads, self._spool)

    def add(self, item: Item) -> None:
        size = len(item.text.encode()) + _WRAPPING_BYTES
        if size > MAX_BODY:
            fail(f"{item.place}: This event does not fit in a request of 5 MiB. Send a link in place of its payload.")
        fields, content = _check(item)
        if own_key := fields.get("idempotency_key"):
            self._note_own_key(own_key, content, item.place)
        else:
            fields["idempotency_key"] = self._make_key(content)
        self._spool.append(pickle.dumps(FileEvent(item.place, fields, size)))
        self.count += 1

    def _note_own_key(self, key: str, content: bytes, place: Place) -> None:
        first_content, line = self._spool.first_use_of_key(key, content, place.line)
        if first_content != content:
            fail(f"{place}: idempotency_key: Line {line} has it too. Give each event its own.")
        self.with_own_key += 1

    def _make_key(self, content: bytes) -> str:
        """An event's idempotency key is the run, its content, and how many identical events came before it.

        Its position plays no part, so a file can be corrected, and lines added or removed, before the run is resumed.
        """
        return f"publish:{self._run}:{content.hex()}:{self._spool.count_copy(content)}"


@contextmanager
def read_events(file: str, run: str) -> Iterator[CheckedEvents]:
    with temporary_database() as db:
        try:
            events = CheckedEvents(EventSpool(db), run)
            for item in read_items(file):
                events.add(item)
        except sqlite3.OperationalError as error:
            fail(f"Cannot keep a temporary copy of the events: {error}. Set TMPDIR to a folder with room for them.")
        yield events


def _check(item: Item) -> tuple[NewEvent, bytes]:
    """Return the event's fields, with `data` as it was written, and a hash of its content."""
    try:
        members = rawjson.split(item.text, depth=1)
        event = read_event(members)
    except rawjson.JsonError as error:
        fail(f"{item.place}: This is not valid JSON: {error.reason}.")
    except Invalid as error:
        fail(f"{item.place}: {error.detail}")
    others = {name: value for name, value in cast(dict[str, rawjson.Node], members).items() if name != "data"}
    return cast(NewEvent, {**json.loads(rawjson.join(others)), "data": event.data}), event.content_hash()


def check_schemas(events: Iterable[FileEvent], zajil: Zajil) -> None:
    types = {it.name: it for it in zajil.list_event_types()}

    @cache
    def schema_of(name: str, version: int) -> tuple[str, Catalogue]:
        listed = types.get(name)
        if version > (listed.newest_version if listed else FIRST_VERSION):
            raise no_such_version(name, version, field="version")
        has_several = listed is not None and listed.newest_version > FIRST_VERSION
        title, shape = (
            (title_of(name, version), zajil.get_event_type_version(name, version)) if has_several else (name, listed)
        )
        schema = json.dumps(shape.json_schema) if shape and shape.enforced and shape.json_schema is not None else None
        return title, Catalogue({title: schema}, version=None)

    for event in events:
        try:
            title, catalogue = schema_of(event.fields["type"], event.version)
            catalogue.check_now(title, event.fields["data"], strict=False)
        except Invalid as error:
            fail(f"{event.place}: {error.detail}")


def in_batches(events: Iterable[FileEvent]) -> Iterator[list[FileEvent]]:
    batch: list[FileEvent] = []
    size = 0
    for event in events:
        if len(batch) == MAX_BATCH or size + event.size > MAX_BODY:
            yield batch
            batch, size = [], 0
        batch.append(event)
        size += event.size
    yield batch
