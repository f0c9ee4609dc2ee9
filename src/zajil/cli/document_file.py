"""Read a file of YAML or JSON."""

import sys
from contextlib import nullcontext
from pathlib import Path

from zajil.cli.output import fail
from zajil.core.documents import Document, parse_documents
from zajil.core.errors import Invalid

_LARGEST_BYTES = 20 * 2**20


def read_documents(file: str) -> list[Document]:
    """`-` is standard input. A fault ends the command, naming its line."""
    name = "standard input" if file == "-" else file
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(_LARGEST_BYTES + 1)
    except OSError as error:
        fail(f"Cannot read {name}: {error.strerror}. Check the path.")
    if len(content) > _LARGEST_BYTES:
        fail(f"{name} is over 20 MiB. Check the path, or split the file.")
    try:
        return parse_documents(content, name)
    except Invalid as error:
        fail(error.detail)
