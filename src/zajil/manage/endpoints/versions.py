"""An endpoint's `event_versions`. It stores only the versions that were chosen, and reads as those in effect."""

from collections.abc import Mapping

from zajil.core.errors import Invalid
from zajil.core.matching import subscribes_to
from zajil.core.versions import FIRST_VERSION, no_such_version
from zajil.db import event_versions, privacy
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.event_types import queries as event_types
from zajil.manage.transactions import Transaction


class VersionsInEffect:
    """Reads the catalogue once, for any number of endpoints."""

    def __init__(self, tx: Transaction) -> None:
        self._histories = event_versions.histories(tx.conn)
        self._private, self._hidden = privacy.types(tx.conn), event_types.hidden_from(tx.conn, tx.actor.scope)

    def of(self, row: EndpointRow) -> dict[str, int]:
        """For the types that have several versions and that it subscribes to, and those whose version was chosen."""
        found = dict.fromkeys(row.event_versions, FIRST_VERSION)
        for type, history in self._histories.items():
            if type in found or subscribes_to(
                type, row.event_types, row.private_types, is_private=type in self._private
            ):
                found[type] = history.of_endpoint(row.key, row.event_versions.get(type))
        return {type: found[type] for type in sorted(found) if type not in self._hidden}


def after_change(tx: Transaction, row: EndpointRow, given: Mapping[str, int]) -> dict[str, int]:
    """Return what is to be stored. A type that is left out, or written back as it was read, stays as it is."""
    in_effect = VersionsInEffect(tx).of(row)
    moved = {type: number for type, number in given.items() if number != in_effect.get(type)}
    require_known(tx, moved)
    return row.event_versions | moved


def require_known(tx: Transaction, chosen: Mapping[str, int]) -> None:
    for type, number in chosen.items():
        if (listed := event_types.get(tx.conn, tx.actor.scope, type)) is None:
            reason = f"{type} is not in the catalogue. Check its spelling."
            raise Invalid(reason, field="event_versions", code="unknown_event_type")
        if number > listed.newest_version:
            raise no_such_version(type, number, field="event_versions")
