"""Find the messages that an OpenAPI or an AsyncAPI document describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from zajil.manage.event_types.specs.references import Node, References

_Listed: TypeAlias = tuple[Node, Node, str]
"""A message of AsyncAPI, the operation or channel that lists it, and the name of that."""

_METHODS = ("post", "put", "patch", "get", "delete")
_JSON_SCHEMA_FORMAT = re.compile(r"application/(schema|vnd\.aai\.asyncapi|vnd\.oai\.openapi)|$")


@dataclass
class Message:
    node: Node
    """The operation or the message, with its extensions."""
    names: list[str]
    """What its type could be called, best first."""
    description: str
    schema: Node | None = None
    examples: list[Node] = field(default_factory=list)
    other_format: str = ""
    """The format of a body that no JSON Schema describes."""


def in_openapi(references: References) -> Iterator[Message]:
    root, follow = references.root, references.follow
    for name, item in (follow(root["x-webhooks"]).members() | follow(root["webhooks"]).members()).items():
        path = follow(item)
        for method in (method for method in _METHODS if path[method].members()):
            operation = follow(path[method])
            description = _description(operation, path)
            message = Message(operation, [name, operation["operationId"].text, f"{name}.{method}"], description)
            bodies = follow(operation["requestBody"])["content"].members()
            if body := next((body for media, body in bodies.items() if re.search(r"json|\*", media.lower())), None):
                message.schema = None if body["schema"].value is None else body["schema"]
                listed = (follow(example)["value"] for example in body["examples"].members().values())
                message.examples = [body["example"], *listed]
            else:
                message.other_format = next(iter(bodies), "")
            yield message


def in_asyncapi(references: References) -> tuple[list[Message], int]:
    """Return the messages that the application sends, and how many others there are.

    A document in which it sends none is written from the receiver's side, or is a library. All of those count.
    """
    root, follow = references.root, references.follow
    sent: list[_Listed] = []
    others: list[_Listed] = []
    for name, channel in follow(root["channels"]).members().items():
        channel = follow(channel)
        # In version 2, the verb is what others may do, so they subscribe to what the application sends.
        for verb, found in (("subscribe", sent), ("publish", others)):
            operation = follow(channel[verb])
            given = follow(operation["message"])["oneOf"].items() or [operation["message"]]
            found += [(each, operation, name) for each in given if each.value is not None]
        others += [(each, channel, name) for each in channel["messages"].members().values()]
    for name, operation in follow(root["operations"]).members().items():
        operation = follow(operation)
        sending = operation if operation["action"].text == "send" else follow(operation["reply"])
        given = sending["messages"].items() or [*follow(sending["channel"])["messages"].members().values()]
        sent += [(each, operation, name) for each in given]
    library = [(each, each, "") for each in follow(root["components"]["messages"]).members().values()]
    # One message may travel on several channels.
    chosen: dict[object, _Listed] = {}
    for each, around, name in sent or others or library:
        chosen.setdefault(follow(each).key, (each, around, name))
    left_out = {follow(each).key for each, _, _ in others} - chosen.keys()
    return [_asyncapi_message(references, *found) for found in chosen.values()], len(left_out)


def _asyncapi_message(references: References, given: Node, around: Node, outer_name: str) -> Message:
    chain = references.chain(given)
    node, traits = chain[-1], [references.follow(trait) for trait in reversed(chain[-1]["traits"].items())]

    def member(name: str) -> Node:
        return next((each[name] for each in (node, *traits) if each[name].value is not None), node[name])

    keys = [str(each.steps[-1]) for each in reversed(chain) if each.steps[-2:-1] == ("messages",)]
    files = [] if node.steps else [node.path.rpartition("/")[2].rpartition(".")[0]]
    names = [member("name").text, member("messageId").text, *(key for key in keys if not key.isdigit()), *files]
    schema, format = member("payload"), member("schemaFormat").text
    names += [outer_name, f"{outer_name}.{schema['$ref'].text.rpartition('/')[2] or given.steps[-1]}"]
    message = Message(node, names, _description(node, *traits, around))
    # Another format's schema may be in a file that is not JSON, so the format is looked at first.
    if _JSON_SCHEMA_FORMAT.match(format) and (wrapped := references.follow(schema))["schemaFormat"].text:
        schema, format = wrapped["schema"], wrapped["schemaFormat"].text
    if not _JSON_SCHEMA_FORMAT.match(format):
        message.other_format = format
    elif schema.value is not None:
        message.schema = schema
    message.examples = [references.follow(example)["payload"] for example in member("examples").items()]
    return message


def _description(*nodes: Node) -> str:
    return next(
        (text for node in nodes for name in ("description", "summary", "title") if (text := node[name].text)), ""
    )
