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
    try:
        return load_documents(file)
    except Invalid as error:
        fail(error.detail)


def load_documents(file: str) -> list[Document]:
    """The same, but a fault raises `Invalid`."""
    name = "standard input" if file == "-" else file
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if len(content) > _LARGEST_BYTES:
        raise Invalid(f"{name} is over 20 MiB. Check the path, or split the file.")
    return parse_documents(content, name)
