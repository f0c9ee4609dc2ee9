"""Take JSON apart without changing it: values are checked, and kept as the text that was written.

Parsing and dumping again would round long numbers, rewrite escapes and refuse half an emoji.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import msgspec


@dataclass(frozen=True, slots=True)
class Raw:
    """The text of one valid JSON value."""

    text: str


Node: TypeAlias = Raw | list["Node"] | dict[str, "Node"]


class JsonError(ValueError):
    """The text is not JSON that Zajil can take. `position` counts characters."""

    def __init__(self, reason: str, position: int) -> None:
        super().__init__(f"{reason} at character {position}")
        self.reason = reason
        self.position = position


class TooManyItems(JsonError):
    pass


def refuse_constant(name: str) -> NoReturn:
    """As `parse_constant`, this stops the standard library from taking NaN and Infinity."""
    raise ValueError(f"{name} is not a JSON value")


# `len` stands in for building each number and object, which would only be thrown away.
_skim = json.JSONDecoder(
    parse_int=len, parse_float=len, object_pairs_hook=len, parse_constant=refuse_constant
).raw_decode
_container = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode
# It builds every member before they can be counted.
_LONGEST_SPLIT_AT_ONCE = 256 * 2**10

_SPACE = re.compile(r"[ \t\r\n]*")
_NAME = re.compile(r'("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")[ \t\r\n]*:[ \t\r\n]*')
# Outside strings, only NaN and Infinity have these capitals.
_UP_TO_A_CONSTANT = re.compile(r'(?:[^"NI]++|"(?:[^"\\]++|\\.)*+")*+')
_AFTER_ITEM = re.compile(r"[ \t\r\n]*([,\]}])[ \t\r\n]*")


def split(text: str, *, depth: int, max_items: int = 10_000, wanted: str | None = None) -> Node:
    """Open objects and arrays `depth` levels down, and leave everything else as `Raw`.

    `max_items` bounds the items of all opened containers together. No name in them may appear twice, unless the caller
    reads only the `wanted` member of the outermost: its other names then may. Raises `JsonError`.
    """
    if depth and len(text) <= _LONGEST_SPLIT_AT_ONCE:
        try:
            node, count = _split_at_once(text, depth)
            if count <= max_items:
                return node
        except (ValueError, RecursionError, msgspec.MsgspecError):
            pass
    node, end = _read(text, _skip(_SPACE, text, 0), depth, iter(range(max_items)), wanted)
    if (end := _skip(_SPACE, text, end)) != len(text):
        raise JsonError("Unexpected text after the value", end)
    return node


def join(value: Any) -> str:
    """Write compact JSON in which every `Raw` stands exactly as it was read."""
    if isinstance(value, Raw):
        return value.text
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{join(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(join, value)) + "]"
    return json.dumps(value, allow_nan=False)


def _split_at_once(text: str, depth: int) -> tuple[Node, int]:
    """Open an object or an array, and count the items opened. Any doubt raises, and the text is then read slowly.

    msgspec is many times as quick, but it refuses half an emoji, and its errors say less.
    """
    container = _container(text)
    values = [str(value, "utf-8") for value in (container.values() if isinstance(container, dict) else container)]
    # It also keeps only the last of two members with one name, which leaves a comma unaccounted for.
    if isinstance(container, dict) and text.count(",") != sum([it.count(",") for it in values]) + len(values) - 1:
        raise ValueError("A name may appear twice")
    nodes, count = [], len(values)
    for value in values:
        node, inner = _split_at_once(value, depth - 1) if depth > 1 and value[0] in "{[" else (Raw(value), 0)
        nodes.append(node)
        count += inner
    return dict(zip(container, nodes, strict=True)) if isinstance(container, dict) else nodes, count


def _skip(passed: re.Pattern[str], text: str, at: int) -> int:
    match = passed.match(text, at)
    return match.end() if match else at


def _read(text: str, at: int, depth: int, allowance: Iterator[int], wanted: str | None = None) -> tuple[Node, int]:
    if depth and text.startswith(("{", "["), at):
        return _open(text, at, depth, allowance, wanted)
    try:
        _, end = _skim(text, at)
    except json.JSONDecodeError as error:
        raise JsonError(error.msg.removesuffix(" at"), error.pos) from None
    except ValueError as error:
        raise JsonError(str(error), _skip(_UP_TO_A_CONSTANT, text, at)) from None
    except RecursionError:
        raise JsonError("Nesting too deep in the value", at) from None
    return Raw(text[at:end]), end


def _open(text: str, at: int, depth: int, allowance: Iterator[int], wanted: str | None) -> tuple[Node, int]:
    closer = "}" if text[at] == "{" else "]"
    container: dict[str, Node] | list[Node] = {} if closer == "}" else []
    at = _skip(_SPACE, text, at + 1)
    if text.startswith(closer, at):
        return container, at + 1
    for _ in allowance:
        if isinstance(container, dict):
            name, at = _read_name(text, at, container, wanted)
            container[name], at = _read(text, at, depth - 1, allowance)
        else:
            item, at = _read(text, at, depth - 1, allowance)
            container.append(item)
        after = _AFTER_ITEM.match(text, at)
        if after is None or after[1] not in (",", closer):
            raise JsonError(f"Expecting ',' or '{closer}'", at)
        if after[1] == closer:
            return container, after.end(1)
        at = after.end()
    raise TooManyItems("Too many items", at)


def _read_name(text: str, at: int, siblings: dict[str, Node], wanted: str | None) -> tuple[str, int]:
    match = _NAME.match(text, at)
    if match is None:
        raise JsonError("Expecting a name in double quotes and ':'", at)
    name: str = json.loads(match[1]) if "\\" in match[1] else match[1][1:-1]
    if name in siblings and wanted in (None, name):
        raise JsonError(f"The name {match[1][:80]} appears twice", at)
    return name, match.end()
