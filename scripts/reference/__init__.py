"""Write the tables of the manual's reference from the code. `make reference` runs this."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from scripts.reference import errors, settings
from tests.support.programs import ROOT
from zajil.cli import app

_GENERATED = re.compile(r"(<!-- `make reference` writes this part\. -->\n).*?(<!-- It ends here\. -->)", re.S)


def pages(document: dict[str, Any]) -> dict[Path, str]:
    """Return each page as it should be. `document` is the API's OpenAPI document."""
    parts = {
        "settings": _table(("variable", "default", "meaning"), settings.rows()),
        "commands": _table(("command", "does"), _commands(typer.main.get_command(app))),
        "routes": "\n".join(_routes(document)),
        "errors": _table(("status", "code", "meaning"), errors.rows()),
    }
    return {(page := ROOT / f"docs/{name}.md"): _filled(page.read_text(), part) for name, part in parts.items()}


def _filled(page: str, part: str) -> str:
    filled, count = _GENERATED.subn(lambda markers: f"{markers[1]}\n{part}\n{markers[2]}", page)
    assert count == 1, "The page has lost its markers."
    return filled


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (headings, ("---",) * len(headings), *rows)
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def _commands(group: Any, *above: str) -> Iterator[tuple[str, str]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, *above, name)
        else:
            yield f"`{' '.join((*above, name))}`", command.get_short_help_str(200)


def _routes(document: dict[str, Any]) -> Iterator[str]:
    by_tag: dict[str, list[tuple[str, str]]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"`{method.upper()} {path.removeprefix('/api/v1')}`"
            remark = "".join(" ".join(operation.get("description", "").split()).partition(". ")[:2]).strip()
            does = f"{operation['summary'].capitalize()}. {remark}".strip()
            by_tag.setdefault(operation["tags"][0], []).append((route, does))
    for tag, rows in sorted(by_tag.items(), key=lambda item: item[0].lower()):
        yield f"## {tag[0].upper()}{tag[1:]}\n\n{_table(('route', 'does'), rows)}"
