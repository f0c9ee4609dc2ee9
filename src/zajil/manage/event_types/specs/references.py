"""Follow the `$ref`s of a document. Nothing is fetched, and a file is read only through the caller's function."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias
from urllib.parse import unquote, urljoin

from zajil.core.documents import Document, Steps
from zajil.core.errors import Invalid

ReadFile: TypeAlias = Callable[[str], Document]
"""It is given a path within the first document's folder, and raises `Invalid` if it cannot read that."""

_MOST_HOPS = 100


@dataclass(frozen=True, eq=False)
class Node:
    """A value with its place. One that is absent holds `None`, so a lookup needs no check at each step."""

    document: Document
    path: str
    steps: Steps
    value: Any

    @property
    def key(self) -> tuple[str, Steps]:
        return self.path, self.steps

    def __getitem__(self, step: str | int) -> "Node":
        value = None
        if isinstance(self.value, dict):
            value = self.value.get(step)
        elif isinstance(self.value, list) and isinstance(step, int) and step < len(self.value):
            value = self.value[step]
        return Node(self.document, self.path, (*self.steps, step), value)

    def members(self) -> dict[str, "Node"]:
        return {name: self[name] for name in self.value} if isinstance(self.value, dict) else {}

    def items(self) -> list["Node"]:
        return [self[at] for at in range(len(self.value))] if isinstance(self.value, list) else []

    @property
    def text(self) -> str:
        return self.value.strip() if isinstance(self.value, str) else ""

    @property
    def place(self) -> str:
        return self.document.place(*self.steps)

    def refuse(self, reason: str) -> NoReturn:
        raise Invalid(f"{self.place}: {reason}") from None

    def lineage(self) -> list["Node"]:
        """From the top of its file down to itself."""
        nodes = [Node(self.document, self.path, (), self.document.value)]
        for step in self.steps:
            nodes.append(nodes[-1][step])
        return nodes


class References:
    def __init__(self, document: Document, *, path: str = "", read_file: ReadFile | None = None) -> None:
        """`path` is the document's name in its folder, by which other files may refer back to it."""
        self.root = Node(document, path, (), document.value)
        self._read_file = read_file
        self._files = {path: self.root}
        self._named: dict[str, dict[str, Node]] = {}

    def follow(self, node: Node) -> Node:
        return self.chain(node)[-1]

    def chain(self, node: Node) -> list[Node]:
        """Return the node, and each that its `$ref` leads through."""
        nodes = [node]
        while isinstance(nodes[-1]["$ref"].value, str):
            if len(nodes) > _MOST_HOPS:
                node["$ref"].refuse("This $ref leads only to other $refs, and never ends.")
            nodes.append(self.target(nodes[-1]))
        return nodes

    def target(self, node: Node) -> Node:
        """Return what the node's `$ref` names."""
        ref = node["$ref"]
        address, _, fragment = ref.value.partition("#")
        lineage = node.lineage()
        if address:
            starts = [self._by_id(lineage, address) or self._file(ref, address)]
        else:
            # A schema with an `$id` is its own document. One that was pasted in without it still expects to be.
            starts = [*(outer for outer in reversed(lineage) if _id_of(outer)), lineage[0], *reversed(lineage)]
        found = next(filter(None, (self._within(start, unquote(fragment)) for start in starts)), None)
        if found is None:
            ref.refuse(f"The $ref {ref.value[:200]!r} leads to nothing. Check its spelling.")
        return found

    def _within(self, start: Node, fragment: str) -> Node | None:
        if fragment and not fragment.startswith("/"):
            return self._names_in(start).get(f"{_base_of(start.lineage())}#{fragment}")
        for step in fragment.split("/")[1:]:
            is_index = isinstance(start.value, list) and step.isascii() and step.isdigit() and len(step) < 10
            start = start[int(step) if is_index else step.replace("~1", "/").replace("~0", "~")]
        return None if start.value is None else start

    def _by_id(self, lineage: list[Node], address: str) -> Node | None:
        return self._names_in(lineage[0]).get(_joined(_base_of(lineage), address))

    def _names_in(self, node: Node) -> dict[str, Node]:
        """Return the schemas of the node's file that have an `$id` or an anchor, by their whole address."""
        if node.path not in self._named:
            self._named[node.path] = dict(_named(self._files[node.path], ""))
        return self._named[node.path]

    def _file(self, ref: Node, address: str) -> Node:
        said = f"The $ref {ref.value[:200]!r}"
        name = unquote(address).replace("\\", "/")
        if name.startswith("//") or ":" in name.partition("/")[0]:
            ref.refuse(f"{said} is a URL, and none is ever fetched. Put what it names in or beside this document.")
        if self._read_file is None:
            ref.refuse(f"{said} names a file, but this document came alone. Put what it names under components.")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(ref.path), name))
        if path.partition("/")[0] in ("", ".."):
            ref.refuse(f"{said} leads out of the document's folder. Move that file inside, or the document up.")
        if path not in self._files:
            try:
                document = self._read_file(path)
            except Invalid as error:
                ref.refuse(f"{said} cannot be followed. {error.detail}")
            self._files[path] = Node(document, path, (), document.value)
        return self._files[path]


def _id_of(node: Node) -> str:
    return node["$id"].text.partition("#")[0]


def _joined(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address)
    return address


def _base_of(lineage: list[Node]) -> str:
    base = ""
    for node in lineage:
        base = _joined(base, _id_of(node))
    return base


def _named(node: Node, base: str) -> Iterator[tuple[str, Node]]:
    if isinstance(node.value, dict) and not {"$id", "$anchor"}.isdisjoint(node.value):
        if _id_of(node):
            yield (base := _joined(base, _id_of(node))), node
        if anchor := node["$anchor"].text or node["$id"].text.partition("#")[2]:
            yield f"{base}#{anchor}", node
    for inner in (*node.members().values(), *node.items()):
        yield from _named(inner, base)
