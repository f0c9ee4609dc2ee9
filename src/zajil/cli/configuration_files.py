"""Gather what the files of a configuration declare, with secrets from the environment, and write such a file."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from zajil.cli.document_file import read_documents
from zajil.cli.output import fail
from zajil.core.documents import Document, Steps, to_json

SECTIONS = ("event_types", "accounts")

_SUFFIXES = (".yaml", ".yml", ".json")
_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?")
# JavaScript has a ${...} of its own.
_CODE = "transformation"
# Any other text is quoted, so that neither YAML 1.1 nor 1.2 could read it as something else.
_PLAIN_TEXT = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[^\W\d_].*", re.IGNORECASE)


class Entry(NamedTuple):
    """One event type or account."""

    fields: Any
    place: Callable[..., str]
    """Given the steps to one of its fields, it names the file and the line."""


class Declared(NamedTuple):
    sections: dict[str, list[Entry]]
    variables: dict[str, str]
    """Those of the environment that the files use."""


def read_configuration(paths: Sequence[str]) -> Declared:
    declared = Declared({}, {})
    for file in dict.fromkeys(file for path in paths for file in _files_at(path)):
        for document in read_documents(file):
            for section, entries in _sections_of(document):
                found = declared.sections.setdefault(section, [])
                for index, fields in enumerate(entries):
                    place = partial(document.place, section, index)
                    if section == "accounts":
                        fields = _with_each_text(fields, partial(_filled_in, place, declared.variables))
                    found.append(Entry(fields, place))
    if not declared.sections:
        fail(f"There are no event_types and no accounts in {', '.join(paths)}. zajil export prints an example.")
    return declared


def escaped(configuration: dict[str, Any]) -> dict[str, Any]:
    """Return what must be in a file for it to be read back as this."""
    return {
        section: _with_each_text(entries, lambda text, _: text.replace("${", "$${"))
        if section == "accounts"
        else entries
        for section, entries in configuration.items()
    }


def as_yaml(configuration: dict[str, Any]) -> str:
    from ruamel.yaml import YAML

    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30
    yaml.serialize(_node(configuration), text)
    return text.getvalue()


def _files_at(path: str) -> list[str]:
    if path == "-" or not Path(path).is_dir():
        return [path if path == "-" else os.path.normpath(path)]

    def refuse(error: OSError) -> None:
        fail(f"Cannot read {error.filename}: {error.strerror}.")

    files = []
    # A folder that was skipped would have its contents pruned, so links are followed and faults are not ignored.
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        folders[:] = (name for name in folders if not name.startswith("."))
        files += [Path(folder, name) for name in names if name.lower().endswith(_SUFFIXES) and not name.startswith(".")]
    return sorted(map(os.path.normpath, files))


def _sections_of(document: Document) -> Iterator[tuple[str, list[Any]]]:
    if not isinstance(document.value, dict):
        fail(f"{document.place()}: A file holds event_types, accounts or both, each with a list under it.")
    for section, entries in document.value.items():
        if section.startswith("x-"):
            continue
        if section not in SECTIONS:
            fail(f"{document.place(section)}: {section[:80]}: A file holds only event_types and accounts.")
        if entries is None:
            continue
        if not isinstance(entries, list):
            fail(f"{document.place(section)}: {section}: Give a list, with a dash before each item.")
        yield section, entries


def _with_each_text(value: Any, change: Callable[[str, Steps], str], steps: Steps = ()) -> Any:
    if isinstance(value, dict):
        is_endpoint = steps[-2:-1] == ("endpoints",)
        return {
            name: item if is_endpoint and name == _CODE else _with_each_text(item, change, (*steps, name))
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_with_each_text(item, change, (*steps, index)) for index, item in enumerate(value)]
    return change(value, steps) if isinstance(value, str) and "${" in value else value


def _filled_in(place: Callable[..., str], used: dict[str, str], text: str, steps: Steps) -> str:
    def value_of(match: re.Match[str]) -> str:
        if match[0] == "$${":
            return "${"
        if not (name := match[1]):
            fail(f"{place(*steps)}: Write a variable like ${{NAME}}. For the characters ${{ themselves, write $${{.")
        # CI gives a secret that it does not have as an empty variable.
        if not (value := os.environ.get(name, "").rstrip("\r\n")):
            fail(f"{place(*steps)}: The environment variable {name} is not set, or is empty.")
        used[name] = value
        return value

    return _VARIABLE.sub(value_of, text)


def _node(value: Any) -> Any:
    from ruamel.yaml import nodes

    tag = "tag:yaml.org,2002:{}".format
    match value:
        case dict():
            members = [(_node(name), _node(item)) for name, item in value.items()]
            return nodes.MappingNode(tag("map"), members, flow_style=False)
        case list():
            is_short = not any(isinstance(item, dict | list) for item in value) and len(str(value)) < 80
            return nodes.SequenceNode(tag("seq"), list(map(_node, value)), flow_style=is_short)
        case str():
            is_block = "\n" in value and value.replace("\n", "").isprintable() and value[0] not in " \n"
            is_plain = value.isprintable() and _PLAIN_TEXT.fullmatch(value)
            return nodes.ScalarNode(tag("str"), value, style="|" if is_block else None if is_plain else '"')
        case bool() | None:
            return nodes.ScalarNode(tag("null" if value is None else "bool"), to_json(value))
        case _:
            return nodes.ScalarNode(tag("int" if isinstance(value, int) else "float"), repr(value))
