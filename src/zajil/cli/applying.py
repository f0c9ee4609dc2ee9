"""Send declared things to the server, and say what it did, or which line it refused."""

import re
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import typer

from zajil.cli.configuration_files import Declared, Entry
from zajil.cli.connection import connect
from zajil.cli.output import counted, fail, note, printable
from zajil.core.documents import to_json
from zajil.core.errors import Invalid

if TYPE_CHECKING:
    from zajil.client import Plan, PlannedChange, ZajilError

_FIELD = re.compile(r"(event_types|accounts)\[(\d+)\]\.?(.*)", re.DOTALL)
_STEP = re.compile(r"\[(\d+)\]|([^.\[]+)")
_SIGNS = {"create": "+", "change": "~", "delete": "-"}
_SHORTEST_SECRET = 4
# The server takes 5 MiB, with the members around the list.
_LARGEST_REQUEST = 5 * 2**20 - 1024
_IN_A_FILES_WORDS = {
    "Input should be a valid string.": "This must be text. Put it in quotes.",
    "Send a JSON object.": "Give names with values, like id: acme.",
}


def send(declared: Declared, *, check: bool = False, prune: bool = False, allow_breaking: bool = False) -> "Plan":
    """Return the plan. It was applied, unless this is a check or it has breaking changes that are not allowed."""
    from zajil.client import ZajilError

    try:
        lists = {name: to_json([it.fields for it in entries]).encode() for name, entries in declared.sections.items()}
    except Invalid as error:
        fail(error.detail)
    with connect() as zajil:
        apply = partial(
            zajil.apply_configuration,
            event_types=lists.get("event_types"),
            accounts=lists.get("accounts"),
            prune=prune,
            allow_breaking=allow_breaking,
        )
        try:
            try:
                return apply(dry_run=check)
            except ZajilError as error:
                if error.code != "breaking_change" or not (plan := apply(dry_run=True)).breaking:
                    raise
                return plan
        except ZajilError as error:
            if error.status not in (403, 404, 409, 413, 422):
                raise
            _explain(error, declared)


def apply_event_types(entries: list[Entry], *, allow_breaking: bool) -> None:
    """Save them all, or end the command. Where they need several requests, all are checked before any is saved."""
    parts = [Declared({"event_types": part}, {}) for part in _in_requests(entries)]
    for part in parts:
        plan = send(part, check=len(parts) > 1, allow_breaking=allow_breaking)
        for line in breaking_lines(plan):
            note(line)
        require_no_breaks(plan, allow_breaking=allow_breaking)
    for saved, part in enumerate(parts if len(parts) > 1 else ()):
        try:
            require_no_breaks(send(part, allow_breaking=allow_breaking), allow_breaking=allow_breaking)
        except typer.Exit:
            note(f"That was request {saved + 1} of {len(parts)}. Any before it were saved. Importing again is safe.")
            raise


def _in_requests(entries: list[Entry]) -> list[list[Entry]]:
    """Each type of a document carries its own copy of what they share, so together they can be very large."""
    parts: list[list[Entry]] = []
    room = 0
    for entry in entries:
        if (size := len(to_json(entry.fields).encode()) + 1) > room:
            parts.append([])
            room = _LARGEST_REQUEST
        parts[-1].append(entry)
        room -= size
    return parts


def print_plan(plan: "Plan") -> None:
    for line in (*map(_line_of, plan.changes), *breaking_lines(plan)):
        typer.echo(printable(line))


def breaking_lines(plan: "Plan") -> list[str]:
    return [
        f"{'Breaking' if it.certain else 'Cannot tell'}: {it.event_type} version {it.version}, {it.path}: {it.reason}"
        for it in plan.breaking
    ]


def summary(plan: "Plan", *, check: bool) -> str:
    if not plan.changes:
        return "Nothing to change."
    counts = Counter(change.action for change in plan.changes)
    if check:
        return f"Would {', '.join(f'{action} {counts[action]:,}' for action in _SIGNS)}. Nothing was changed."
    return f"Applied: {', '.join(f'{counts[action]:,} {action}d' for action in _SIGNS)}."


def require_no_breaks(plan: "Plan", *, allow_breaking: bool) -> None:
    if plan.breaking and not allow_breaking:
        verb = "would" if all(it.certain for it in plan.breaking) else "could"
        fail(
            f"{counted(len(plan.breaking), 'change')} {verb} break publishers or receivers. Nothing was changed.",
            "Leave that version as it is and add a new version, or go ahead with --allow-breaking.",
        )


def _line_of(change: "PlannedChange") -> str:
    within = f" of {change.within}" if change.within else ""
    fields = f": {', '.join(change.fields)}" if change.fields else ""
    return f"{_SIGNS[change.action]} {change.kind.replace('_', ' ')} {change.name}{within}{fields}"


def _explain(error: "ZajilError", declared: Declared) -> NoReturn:
    said = error.detail
    if found := _FIELD.fullmatch(error.field or ""):
        steps = (int(index) if index else name for index, name in _STEP.findall(found[3]))
        place, reason = declared.sections[found[1]][int(found[2])].place(*steps), said.removeprefix(f"{found[0]}: ")
        said = ": ".join(filter(None, (place, found[3], _IN_A_FILES_WORDS.get(reason, reason))))
    # The server quotes no credential, but it may quote an id or a name that came from the environment.
    for name, value in sorted(declared.variables.items(), key=lambda pair: -len(pair[1])):
        if len(value) >= _SHORTEST_SECRET:
            said = said.replace(value, f"${{{name}}}")
    fail(said, "Nothing was changed.")
