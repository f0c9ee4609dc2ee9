"""Give each recipient an event in its own version. This is part of routing, so downgrades commit with the event."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from zajil.core.errors import Invalid
from zajil.core.events import Event
from zajil.core.matching import Subscription
from zajil.core.renderings import TransformationFailed
from zajil.core.tagging import INCOMPLETE, mentions, stands_in, tags_in
from zajil.core.versions import FIRST_VERSION, SentVersion, title_of
from zajil.engine.log import payloads
from zajil.engine.publish.catalogue import Catalogue
from zajil.engine.publish.downgrader import Downgrader
from zajil.engine.publish.filter_runner import FilterRunner
from zajil.engine.publish.requests import NewEvent
from zajil.engine.publish.subscription_cache import SubscriptionCache


class Versioned(NamedTuple):
    """An event of a type that has several versions, as its recipients get it."""

    numbers: Mapping[Subscription, int]
    downgrades: Mapping[int, bytes]
    """Its data in each older version that a recipient is on."""
    packed: bytes | None
    """The same, as it is stored."""

    def sent_to(self, recipient: Subscription) -> SentVersion:
        data = self.downgrades.get(number := self.numbers[recipient])
        return SentVersion(number, None if data is None else len(data))

    def split(self, event: Event, recipients: Iterable[Subscription]) -> Iterator[tuple[Event, list[Subscription]]]:
        """Yield the event in each version, with those of the recipients that get that one."""
        by_number = defaultdict(list)
        for it in recipients:
            by_number[self.numbers[it]].append(it)
        for number, some in by_number.items():
            yield event.in_version(self.sent_to(some[0]), self.downgrades.get(number, event.data)), some


@dataclass(frozen=True)
class Versioner:
    """Its methods raise `Invalid` if a downgrade fails, and `Overloaded` or `Unavailable` for what will pass."""

    downgrader: Downgrader
    filters: FilterRunner
    subscriptions: SubscriptionCache

    async def sort(
        self, catalogue: Catalogue, account_id: str, event: NewEvent, candidates: Iterable[Subscription]
    ) -> tuple[list[Subscription], frozenset[Subscription], Versioned]:
        """Return what `FilterRunner.sort` does, where each filter has seen its own version, and those versions."""
        type, newest = catalogue.versioned[event.type], event.version
        numbers = {it: min(newest, type.history.of_endpoint(it.key, it.chosen(event.type))) for it in candidates}
        # An event is routed again when the cache was outdated. Its downgrades are not, unless they have changed.
        if event.in_versions is None or event.in_versions[0] != type.versions:
            event.in_versions = type.versions, {newest: event.data}
        data = event.in_versions[1]
        await self._downgrade(catalogue, account_id, event.type, data, min(numbers.values(), default=newest))
        if paths := catalogue.tags_from.get(event.type):
            await self._tag_by_older_versions(catalogue, account_id, event, data, paths)

        recipients, failed = list(numbers), frozenset[Subscription]()
        if event.endpoint_ids is None and any(it.filter for it in recipients):
            kept: set[Subscription] = set()
            for number in set(numbers.values()):
                subject = event.subject(account_id).with_data(data[number])
                passed, failing = await self.filters.sort(
                    account_id, [it for it in numbers if numbers[it] == number], subject
                )
                kept.update(passed)
                failed |= failing
            recipients = [it for it in recipients if it in kept]
        needed = {number: data[number] for number in {numbers[it] for it in recipients} if number < newest}
        return recipients, failed, Versioned(numbers, needed, payloads.pack_downgrades(needed) if needed else None)

    async def downgrade(self, account_id: str, type: str, known: Mapping[int, bytes], number: int) -> bytes:
        """Return data in an older version, under the catalogue as it is now. `known` has it in a later one."""
        await self.subscriptions.fresh(account_id)
        await self._downgrade(self.subscriptions.catalogue, account_id, type, data := dict(known), number)
        return data[number]

    async def mentions_when_downgraded(
        self, account_id: str, type: str, version: int, data: bytes, paths: Sequence[str], tag: str
    ) -> bool:
        """Whether a path leads to the tag in an older version. If a downgrade fails, the data is searched as text."""
        await self.subscriptions.fresh(account_id)
        versions = self._follow_paths(self.subscriptions.catalogue, account_id, type, {version: data}, paths)
        try:
            return any([mentions(older, unfound, tag) async for older, unfound in versions])
        except Invalid:
            return stands_in(data.decode(errors="replace"), tag)

    async def _tag_by_older_versions(
        self, catalogue: Catalogue, account_id: str, event: NewEvent, data: dict[int, bytes], paths: Sequence[str]
    ) -> None:
        tags = dict.fromkeys(event.found_tags)
        try:
            async for older, unfound in self._follow_paths(catalogue, account_id, event.type, data, paths):
                tags |= dict.fromkeys(tags_in(older, unfound))
        except Invalid:
            tags[INCOMPLETE] = None
        event.found_tags = list(tags)

    async def _follow_paths(
        self, catalogue: Catalogue, account_id: str, type: str, data: dict[int, bytes], paths: Sequence[str]
    ) -> AsyncIterator[tuple[bytes, Sequence[str]]]:
        """Yield the data in each older version, with the paths that have found nothing in the later ones.

        A new version may have moved the field that a path names. Erasing must still find the event by it.
        """
        for number in range(max(data), FIRST_VERSION, -1):
            paths = [path for path in paths if not tags_in(data[number], [path])]
            if not (paths and catalogue.downgrade_of(type, number)):
                return
            await self._downgrade(catalogue, account_id, type, data, number - 1)
            yield data[number - 1], paths

    async def _downgrade(
        self, catalogue: Catalogue, account_id: str, type: str, data: dict[int, bytes], oldest: int
    ) -> None:
        """Add to `data` each version from the nearest that it has, down to `oldest`."""
        for number in range(min(it for it in data if it >= oldest), oldest, -1):
            if (code := catalogue.downgrade_of(type, number)) is None:
                raise _failed(type, number, f"There is none, and an endpoint is on version {oldest}")
            try:
                older = await self.downgrader.run(account_id, code, data[number])
                await catalogue.check(account_id, title_of(type, number - 1), older, strict=False)
            except TransformationFailed as failure:
                raise _failed(type, number, failure.message) from None
            except Invalid as misfit:
                raise _failed(type, number, f"It returned {misfit.field}: {misfit.reason}") from None
            data[number - 1] = older


def _failed(type: str, number: int, why: str) -> Invalid:
    reason = f"The downgrade of {title_of(type, number)} failed. {why.rstrip('.')}."
    return Invalid(reason, field="version", code="downgrade_failed")
