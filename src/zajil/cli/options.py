"""Arguments and options that several commands take."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from zajil.cli.output import fail

Account = Annotated[str, typer.Argument(metavar="ACCOUNT", help="The account's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=0, max=10**9, help="List at most this many; 0 lists all.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count them.")]
AllowBreaking = Annotated[
    bool, typer.Option("--allow-breaking", help="Change a stored schema even if that breaks publishers or receivers.")
]
NewSecret = Annotated[str | None, typer.Option("--secret", help="A secret of your own, in place of a generated one.")]
AllowedIps = Annotated[
    list[str] | None, typer.Option("--allow-ip", help="An address or CIDR range that may send in. Repeat for more.")
]
TagsFrom = Annotated[
    list[str] | None, typer.Option(help="A path whose values become tags, like data.customer.id. Repeat for more.")
]


def _lowered(text: str | None) -> str | None:
    return text and text.lower()


def keyword(help: str) -> Any:
    """An option whose value is one of the API's words, typed in any case."""
    return typer.Option(help=help, callback=_lowered)


def _day_as_time(text: str | None) -> str | None:
    return f"{text}T00:00:00Z" if text and re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) else text


def moment(help: str) -> Any:
    """An option whose value is a time. A bare date is the start of that day in UTC."""
    return typer.Option(help=help, callback=_day_as_time)


def group(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True)


def given(**fields: Any) -> dict[str, Any]:
    """Leave out the options that were not given, so that the server's default, or the stored value, stands."""
    return {name: value for name, value in fields.items() if value is not None}


def listed(values: Iterable[str] | None) -> list[str] | None:
    """Read a repeated option whose values may also be comma-separated. An empty one gives an empty list."""
    if values is None:
        return None
    return [item for value in values for part in value.split(",") if (item := part.strip())]


def paired(option: str, texts: Iterable[str]) -> dict[str, str]:
    """Read a repeated option whose values are like `Name: value`. An empty one gives no pairs."""
    pairs = [text.partition(":") for text in texts if text]
    if not all(colon for _, colon, _ in pairs):
        fail(f"{option}: Write a name, a colon and a value, like 'X-Team: billing'.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def with_option_sets(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of each dataclass parameter as options, so that commands can share a set of them."""
    parameters = inspect.signature(command).parameters
    sets: dict[str, Any] = {name: it.annotation for name, it in parameters.items() if is_dataclass(it.annotation)}
    members = {name: inspect.signature(kind).parameters for name, kind in sets.items()}
    spread = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in members.get(name, {name: parameter}).values()
    ]

    @wraps(command)
    def run(**options: Any) -> None:
        gathered = {name: kind(**{field: options.pop(field) for field in members[name]}) for name, kind in sets.items()}
        command(**options, **gathered)

    run.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return run
