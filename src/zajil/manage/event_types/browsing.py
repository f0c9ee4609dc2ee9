"""Find types: in the catalogue by name or description, and among stored events those that it lacks."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from pydantic import Field

from zajil.core.events import RESERVED_PREFIXES
from zajil.core.folding import fold
from zajil.core.forms import StoredTime, View
from zajil.engine import types_in_use
from zajil.manage.event_types import queries
from zajil.manage.event_types.queries import Summary
from zajil.manage.transactions import Caller, Transaction

_PAGE = 250
_ACCOUNTS_AT_ONCE = 25
# A publisher that puts ids into its types makes any number of them.
_MOST_TYPES_OF_AN_ACCOUNT, _MOST_UNKNOWN = 10_000, 500


class Matches(NamedTuple):
    shown: list[Summary]
    next_after: str | None


def matching(summaries: Iterable[Summary], search: str, after: str) -> Matches:
    """Return one page, by name, of the types that hold every word of `search`."""
    words = fold(search).split()
    start = (after.lower(), after)
    in_order = sorted(summaries, key=lambda type: (type.name.lower(), type.name))
    later = (type for type in in_order if (type.name.lower(), type.name) > start)
    found = list(islice((type for type in later if not words or _holds(type, words)), _PAGE + 1))
    return Matches(found[:_PAGE], found[_PAGE - 1].name if len(found) > _PAGE else None)


def _holds(type: Summary, words: list[str]) -> bool:
    text = fold(f"{type.name} {type.description}")
    return all(word in text for word in words)


def search_event_types(tx: Transaction, search: str, after: str) -> Matches:
    return matching(queries.summaries(tx.conn, tx.actor.scope), search, after)


class UnknownEventType(View):
    name: str
    similar_to: str | None = Field(description="A type in the catalogue that it may be a misspelling of.")
    accounts: int = Field(description="How many accounts have events of it.")
    last_account_id: str
    last_published_at: StoredTime


class UnknownEventTypes(View):
    data: list[UnknownEventType]


async def list_unknown_types(caller: Caller) -> UnknownEventTypes:
    """Return the types of stored events that the catalogue lacks, the most recently published first.

    They are read from the index of events, so publishing records nothing for this.
    """
    caller.actor.require_staff()
    accounts, newest = Counter[str](), dict[str, tuple[int, str]]()
    after: str | None = ""
    while after is not None:
        found, after = await caller.read(_outside_the_catalogue, after)
        for account_id, name, at in found:
            # A test is a `ping` unless it is given a type.
            if at is not None and name != "ping" and not name.startswith(RESERVED_PREFIXES):
                accounts[name] += 1
                newest[name] = max(newest.get(name, (0, "")), (at, account_id))
    names = sorted(newest, key=lambda name: (-newest[name][0], name))[:_MOST_UNKNOWN]
    known = {name.lower(): name for name in sorted(await caller.read(lambda tx: queries.names(tx.conn)))}

    def view(name: str) -> UnknownEventType:
        similar = next((known[it] for it in get_close_matches(name.lower(), known, n=1, cutoff=0.85)), None)
        at, account_id = newest[name]
        shown = {"name": name, "similar_to": similar, "accounts": accounts[name]}
        return UnknownEventType.model_validate(shown | {"last_account_id": account_id, "last_published_at": at})

    return UnknownEventTypes(data=await asyncio.to_thread(lambda: list(map(view, names))))


def _outside_the_catalogue(tx: Transaction, after: str) -> tuple[list[types_in_use.TypeInUse], str | None]:
    return types_in_use.outside_the_catalogue(
        tx.conn, after=after, most_accounts=_ACCOUNTS_AT_ONCE, most_types=_MOST_TYPES_OF_AN_ACCOUNT
    )
