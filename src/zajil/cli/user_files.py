"""Options whose value is a small file: code, PEM, or JSON that may also be typed in place."""

import json
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from zajil.cli.output import fail
from zajil.core.json_advice import advice_at

_LARGEST_BYTES = 5 * 2**20
# A key or a secret may have been typed in place of its file's path, and errors end up in logs.
_LOOKS_LIKE_CONTENT = re.compile(r'[\n{="]|-----|.{256}')


def read_text(option: str, file: str) -> str:
    """`-` is standard input. Line ends are read as LF."""
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(_LARGEST_BYTES + 1)
    except OSError as error:
        if _LOOKS_LIKE_CONTENT.search(file):
            fail(f"{option}: Cannot read this as a file's path: {error.strerror}. Save it in a file, and name that.")
        fail(f"{option}: Cannot read the file {file}: {error.strerror}. Check the path.")
    if len(content) > _LARGEST_BYTES:
        fail(f"{option}: {file} is over 5 MiB. Check the path.")
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        fail(f"{option}: {file} is not UTF-8 text. Save it as UTF-8.")
    if not text.strip():
        fail(f"{option}: {file} is empty.")
    return text


def read_json(option: str, typed: str, *, names_checked_to: int = 0) -> bytes:
    """Return the JSON text that was typed, or that of the file which was named, with its numbers as written.

    A name that is given twice is refused, down to the depth `names_checked_to`.
    """
    from zajil.core import rawjson

    in_place = typed.lstrip().startswith(("{", "[", '"'))
    text = typed if in_place else read_text(option, typed)
    try:
        rawjson.split(text, depth=names_checked_to)
        return text.strip().encode()
    except rawjson.JsonError as error:
        where = f"line {text.count(chr(10), 0, error.position) + 1}" + ("" if in_place else f" of {typed}")
        fail(
            f"{option}: This is not valid JSON: {error.reason}, on {where}. {advice_at(text, error.position)}".rstrip()
        )
    except UnicodeEncodeError:
        fail(f"{option}: This is not UTF-8 text. Check the terminal's encoding.")


def read_object(option: str, typed: str) -> dict[str, Any]:
    try:
        fields = json.loads(read_json(option, typed, names_checked_to=1))
    except (ValueError, RecursionError):
        fail(f"{option}: It holds a number that is too long, or is nested too deeply.")
    if not isinstance(fields, dict):
        fail(f"{option}: Give a JSON object, in curly brackets.")
    return fields
